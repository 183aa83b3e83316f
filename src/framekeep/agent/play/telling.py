"""The lines on the steps of one call of `play`, gathered as they are played."""

from framekeep.agent.play.folding import Folder
from framekeep.agent.play.whereabouts import Whereabouts
from framekeep.inspect_tools import history
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.shared.game import EnvSpec, State, Turn
from framekeep.shared.settings import Settings

MIN_FOLDED = 3
"""A plan with fewer steps gets a line for each."""
MAX_PASSING = 2
"""Frames of new animations that one call shows."""


class Telling:
    def __init__(self, reports: Reports, spec: EnvSpec, settings: Settings, steps: int) -> None:
        """`steps` is the length of the plan. Those of several steps get brief reports."""
        self._reports = reports
        self._spec = spec
        self._reporting = settings.reports
        self._brief = brief = steps > 1
        self.folds = steps >= MIN_FOLDED and settings.reports and settings.fold_plans
        self._shows_passing = settings.reports and settings.key_frames
        self._shows_passing &= settings.fold_plans or not brief
        self._lines: list[str] = []
        self._folder: Folder | None = None
        self._whereabouts = Whereabouts()
        self.passing: list[tuple[int, tuple[int, ...]]] = []
        """The turn and frames of each animation that showed something new."""

    def add(self, turn: Turn, before: Turn) -> None:
        if not self._reporting:
            self._lines.append(self._line(turn, before))
            return
        change = self._reports.change(turn.number)
        transient = change.transient if self._shows_passing else None
        if transient and transient.worth_showing and len(self.passing) < MAX_PASSING:
            self.passing.append((turn.number, transient.frames))
        if self.folds:
            self._whereabouts.add(change)
        ordinary = turn.state == State.PLAYING and change.before is not None
        if not (self.folds and ordinary) or change.restarted:
            self._end_fold(level_over=turn.levels_completed > before.levels_completed)
            self._lines.append(self._line(turn, before))
            return
        self._folder = self._folder or Folder(self._reports.wording(turn.number))
        self._folder.add(turn.number, history.short_label(turn, self._spec), change, turn.text)

    def lines(self) -> list[str]:
        self._end_fold()
        return list(self._lines)

    def now(self, turn: Turn) -> str:
        """Where the things that moved are after the last step, and where the counters stand."""
        change = self._reports.change(turn.number)
        things = self._whereabouts.describe(change, self._reports.wording(turn.number))
        return "; ".join(filter(None, (things, self._reports.counters(turn.number))))

    def _end_fold(self, *, level_over: bool = False) -> None:
        if self._folder:
            self._lines += self._folder.lines(level_over=level_over)
        self._folder = None

    def _line(self, turn: Turn, before: Turn) -> str:
        """One line on an action and what it changed. A brief report takes the action's place."""
        report = self._reports.text(turn.number, brief=self._brief) if self._reporting else ""
        line = history.headline(turn, before, brief=self.folds or (self._brief and bool(report)))
        if report:
            line += f": {report}"
        return f"{line}\n{turn.text}" if turn.text else line
