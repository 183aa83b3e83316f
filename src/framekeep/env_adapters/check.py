"""Try an environment with random actions, and name what is likely wrong with it."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real

from framekeep.env_adapters.contract import allowed_actions
from framekeep.env_adapters.protocol import Environment
from framekeep.env_adapters.trials import Mistake, RandomPlayer, Trial, call_game, play
from framekeep.shared.game import Action, EnvSpec, Observation, State

SHORT_STEPS = 20
LONG_SECONDS = 4.0
_MIN_PLAYS = 2
_MAX_PLAYS = 6
_MAX_LONG_PLAYS = 10
_MAX_LONG_ACTIONS = 2_000
"""As many as a run has by default."""


@dataclass
class CheckReport:
    problems: list[str] = field(default_factory=list)
    """Mistakes that would end a run or spoil its record."""
    warnings: list[str] = field(default_factory=list)
    """What may be meant, or could not be checked."""
    actions_played: int = 0
    longest_play: int = 0
    """How far into the game the check looked, in actions."""
    levels: int | None = None
    levels_completed: int = 0
    """The most that any play completed. What lies beyond the next level is unchecked."""
    won: bool = False

    @property
    def ok(self) -> bool:
        return not self.problems


def check_environment(
    make: Callable[[], Environment],
    *,
    seed: int = 0,
    steps: int = SHORT_STEPS,
    seconds: float | None = None,
) -> CheckReport:
    """Play fresh environments from `make` (a class will do) with random actions.

    First come two or more plays of up to `steps` actions, and then longer ones for about `seconds`:
    by default 4, or none where `steps` is changed. Each play is repeated, to see that the seed and
    the actions decide what happens.
    """
    if seconds is None:
        seconds = LONG_SECONDS if steps == SHORT_STEPS else 0
    report = CheckReport()
    player = RandomPlayer(seed)
    trials: list[Trial] = []

    def try_once(steps: int, seconds: float = math.inf) -> None:
        trial = play(make(), seed, player.chooser(steps, seconds), _TURN_CHECKS)
        trials.append(trial)
        report.actions_played += len(trial.actions)
        report.longest_play = max(report.longest_play, len(trial.actions))
        call_game("Reading `spec`", lambda: check_spec(trial.spec))
        report.levels = trial.spec.levels and int(trial.spec.levels)
        for seen in trial.seen:
            report.levels_completed = max(report.levels_completed, seen.levels_completed)
            report.won |= seen.state is State.WIN
        if trial.spec.replayable:
            check_replay(make(), seed, trial)

    try:
        while len(trials) < _MIN_PLAYS or (len(trials) < _MAX_PLAYS and _untried(trials)):
            try_once(steps)
        deadline = time.monotonic() + seconds
        most = min(_MAX_LONG_ACTIONS, trials[0].spec.max_actions or _MAX_LONG_ACTIONS)
        for _ in range(_MAX_LONG_PLAYS):
            left = deadline - time.monotonic()
            if trials[0].spec.still or left <= 0 or report.actions_played >= _MAX_LONG_ACTIONS:
                break
            try_once(most, left / 2)  # The other half is for the repeat.
    except Mistake as mistake:
        report.problems.append(str(mistake))
        return report
    for check in _WARNING_CHECKS:
        report.warnings += check(trials)
    return report


# Problems


def check_spec(spec: EnvSpec) -> None:
    if not isinstance(spec.objective, str) or not spec.objective.strip():
        raise Mistake("`spec.objective` is empty. Tell the player in a sentence what to aim for.")
    if spec.refusal_action not in (None, *(action.name for action in spec.actions)):
        raise Mistake(f"`spec.actions` does not declare the refusal_action {spec.refusal_action}.")
    for action in spec.actions:
        if action.name == spec.refusal_action and any(param.required for param in action.params):
            raise Mistake(f"The refusal_action {action.name} needs arguments. Give them defaults.")
    if not isinstance(spec.levels, Integral | None):
        raise Mistake(f"`spec.levels` is {spec.levels!r}, not a whole number.")
    if not all(isinstance(count, Real) and count > 0 for count in spec.baselines):
        raise Mistake("`spec.baselines` must hold a positive number of actions for each level.")


def check_can_move(spec: EnvSpec, observation: Observation) -> None:
    if observation.state is State.PLAYING and not allowed_actions(spec, observation):
        raise Mistake(
            "The state is PLAYING, yet `available` is empty. "
            "Leave it as None to allow every action, or end the game."
        )


def check_text(spec: EnvSpec, observation: Observation) -> None:
    if not isinstance(observation.text, str):
        raise Mistake(f"`text` is {type(observation.text).__name__}, not a string.")


def check_replay(env: Environment, seed: int, first: Trial) -> None:
    def same_action(_env: Environment, _last: Observation, again: Trial) -> Action | None:
        turn = len(again.actions)
        if again.seen[turn] != first.seen[turn]:
            what = "frames" if again.seen[turn].frames != first.seen[turn].frames else "outcome"
            raise Mistake(
                f"The same seed and actions gave different {what} at turn {turn}. Draw all "
                "randomness from the seed, read no clock and keep no state between games; "
                "or declare replayable=False."
            )
        return first.actions[turn] if turn < len(first.actions) else None

    play(env, seed, same_action, ())


_TURN_CHECKS = (check_can_move, check_text)


# Warnings


def check_all_tried(trials: Sequence[Trial]) -> Iterator[str]:
    if names := _untried(trials):
        yield f"These declared actions were never played, so are unchecked: {', '.join(names)}."


def check_actions_matter(trials: Sequence[Trial]) -> Iterator[str]:
    first = trials[0]
    if first.spec.still:
        return
    if any(trial.actions != first.actions for trial in trials) and all(
        trial.seen == first.seen for trial in trials
    ):
        yield (
            "Different actions led to the very same frames. "
            "Does step compare `action.name` with the names that `spec.actions` declares?"
        )


def check_scored(trials: Sequence[Trial]) -> Iterator[str]:
    if len(trials[0].spec.baselines) == 0 and all(trial.seen[-1].score is None for trial in trials):
        yield "No play ended with a score, so runs may have none."


def check_replayable(trials: Sequence[Trial]) -> Iterator[str]:
    if not trials[0].spec.replayable:
        yield "It is declared not replayable, so a run cannot be rebuilt, verified or forked."


def check_levels(trials: Sequence[Trial]) -> Iterator[str]:
    levels, baselines = trials[0].spec.levels, len(trials[0].spec.baselines)
    if 0 < baselines < (levels or 0):
        yield (
            f"`spec.baselines` covers {baselines} of {levels} levels, so those levels will be "
            "scored and the game will not. Give a baseline for each level."
        )
    elif baselines and levels != baselines:
        yield (
            f"`spec.baselines` covers {baselines} levels, and `spec.levels` is {levels}. The score "
            f"follows the baselines; declare levels={baselines} to tell the player the same."
        )


def check_level_count(trials: Sequence[Trial]) -> Iterator[str]:
    levels = trials[0].spec.levels or len(trials[0].spec.baselines)
    steps = [pair for trial in trials for pair in itertools.pairwise(trial.seen)]
    hint = "Give it in every Observation, since it defaults to 0."
    if any(now.state is State.WIN and now.levels_completed < levels for _, now in steps):
        yield f"The game was won with `levels_completed` below its {levels} levels. {hint}"
    elif any(now.levels_completed < before.levels_completed for before, now in steps):
        yield f"`levels_completed` went down during a play. {hint}"


_WARNING_CHECKS = (
    check_all_tried,
    check_actions_matter,
    check_scored,
    check_levels,
    check_level_count,
    check_replayable,
)


def _untried(trials: Sequence[Trial]) -> list[str]:
    played = {action.name for trial in trials for action in trial.actions}
    return [action.name for action in trials[0].spec.actions if action.name not in played]
