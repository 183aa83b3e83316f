"""GameWorld's rules for progress, success and resets: a judge for each schema of task."""

from collections.abc import Mapping
from enum import Enum, auto
from statistics import fmean
from typing import Any

from framekeep.env_adapters.browser.page import is_number
from framekeep.env_adapters.gameworld.catalog import Objective, Span, TaskEntry

type GameState = Mapping[str, Any]
"""What the page's `gameAPI.getState()` returned."""


class TaskStatus(Enum):
    GO_ON = auto()
    RESET = auto()
    SUCCESS = auto()
    FAILURE = auto()


def value_at(state: GameState, path: str) -> Any:
    """The value at a dotted path, or None."""
    value: Any = state
    for key in path.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def judge_for(task: TaskEntry) -> "ObjectiveJudge | ScoreJudge":
    objective = task.evaluator_config.objective
    return ObjectiveJudge(objective) if objective else ScoreJudge(task)


class ObjectiveJudge:
    """The current schema: values to reach within one episode, and values to hold at that time."""

    def __init__(self, objective: Objective) -> None:
        self.progress = 0.0
        self._objective = objective
        self._episode = dict.fromkeys(objective.reach, 0.0)

    def judge(self, state: GameState, *, steps_left: bool) -> TaskStatus:
        for path, span in self._objective.reach.items():
            if is_number(value := value_at(state, path)):
                self._episode[path] = max(self._episode[path], _share(value, span))
        self.progress = max(self.progress, fmean(self._episode.values()))
        outcome = _outcome(state)
        if outcome == "fail" and steps_left:
            self._episode = dict.fromkeys(self._episode, 0.0)
            return TaskStatus.RESET
        if outcome in ("fail", "aborted"):
            return TaskStatus.FAILURE
        if min(self._episode.values()) == 1 and self._requirements_hold(state):
            return TaskStatus.SUCCESS
        return TaskStatus.FAILURE if outcome else TaskStatus.GO_ON

    def _requirements_hold(self, state: GameState) -> bool:
        pairs = ((value_at(state, path), want) for path, want in self._objective.require.items())
        return all(a == b and isinstance(a, bool) == isinstance(b, bool) for a, b in pairs)


class ScoreJudge:
    """The older schema: one score with a target. Reaching the target counts even in death."""

    def __init__(self, task: TaskEntry) -> None:
        self.progress = 0.0
        self._task = task
        self._config = task.evaluator_config
        self._previous = task.task_start_score_field
        self._gained = 0.0
        self._last_improvement: float | None = None
        self._steps_since_improvement = 0

    def judge(self, state: GameState, *, steps_left: bool) -> TaskStatus:
        self._count(self._read_score(state))
        if self.progress == 1:
            return TaskStatus.SUCCESS
        config = self._config
        outcome = _outcome(state)
        ended = bool(config.end_field) and value_at(state, config.end_field) == config.end_value
        ends_task = ended and config.end_field != "terminal.isTerminal"
        if outcome == "fail" and self._task.continue_on_fail and steps_left and not ends_task:
            self._previous = self._task.task_start_score_field
            return TaskStatus.RESET
        if 0 < config.no_progress_patience <= self._steps_since_improvement:
            return TaskStatus.FAILURE
        if not (outcome or ended):
            return TaskStatus.GO_ON
        status = outcome if outcome in ("success", "fail") else config.terminal_status
        return TaskStatus.SUCCESS if status == "success" and steps_left else TaskStatus.FAILURE

    def _read_score(self, state: GameState) -> float | None:
        config = self._config
        if parts := [value_at(state, path) for path in config.aggregate_score_fields]:
            return sum(parts) if all(map(is_number, parts)) else None
        paths = [config.score_field, *config.score_fallback_fields]
        return next(filter(is_number, (value_at(state, path) for path in paths)), None)

    def _count(self, score: float | None) -> None:
        if self._last_improvement is not None:
            self._steps_since_improvement += 1
        if score is None:
            return
        if self._config.score_accumulation:
            self._gained += max(0, score - self._previous)
            self._previous, score = score, self._gained
        last = self._last_improvement
        if last is None or score > last + self._config.no_progress_min_delta:
            self._last_improvement, self._steps_since_improvement = score, 0
        if (target := self._task.task_target_score_field) is not None:
            span = Span(start=self._task.task_start_score_field, target=target)
            self.progress = max(self.progress, _share(score, span))


def _share(value: float, span: Span) -> float:
    if span.target <= span.start:
        return float(value >= span.target)
    return min(1.0, max(0.0, (value - span.start) / (span.target - span.start)))


def _outcome(state: GameState) -> str | None:
    """How the episode ended, or None if it has not."""
    if value_at(state, "terminal.isTerminal") is not True:
        return None
    return str(value_at(state, "terminal.outcome") or "unknown")
