"""A run's change reports, worked out from its record as far as they are asked for."""

from framekeep.inspect_tools.changes import Change, Tracker, Wording, describe, describe_counters
from framekeep.inspect_tools.render.screens import Screens
from framekeep.shared.game import Frame, restart_names


class Reports:
    _next: int
    _level: int | None

    def __init__(self, screens: Screens, first: int = 0) -> None:
        """The reports draw on no turn before `first`."""
        self._first = first
        self._screens = screens
        self._record = screens.record
        self._restarting = restart_names(self._record.header.spec)
        self._start_over()

    def change(self, number: int) -> Change:
        """What a turn changed. Asking in order is quick; going back reads the record again."""
        if number < self._next - 1:
            self._start_over()
        for turn in self._record.turns(self._next, number):
            # Only the turn asked for needs its animation.
            animated = turn.number == number
            self._change = self._tracker.observe(
                turn.number,
                self._record.frames(number) if animated else [self._record.frame(turn.number)],
                new_level=turn.levels_completed != self._level,
                restarted=turn.action is not None and turn.action.name in self._restarting,
            )
            self._next, self._level = turn.number + 1, turn.levels_completed
        return self._change

    def text(self, number: int, *, brief: bool = False) -> str:
        return describe(self.change(number), self._wording(number), brief=brief)

    def counters(self, number: int) -> str:
        return describe_counters(self.change(number), self._wording(number))

    def same(self, number: int, first: Frame, second: Frame) -> bool:
        """Whether two frames are equal apart from the counters known at a turn."""
        self.change(number)
        return self._tracker.same_picture(first, second)

    def _wording(self, number: int) -> Wording:
        screen = self._screens.get(number)
        return Wording(screen.geometry.to_picture, self._screens.legend(screen).name)

    def _start_over(self) -> None:
        self._tracker = Tracker()
        self._next = self._first
        self._level = None
