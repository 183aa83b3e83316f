"""A run's change reports, worked out from its record as far as they are asked for."""

from framekeep.inspect_tools.changes import Change, Tracker, Wording, describe, describe_counters
from framekeep.inspect_tools.changes.tracker import MEMORY_TURNS
from framekeep.inspect_tools.render.screens import Screens
from framekeep.shared.game import Action, Frame, restart_names
from framekeep.shared.progress import counted

LEAD_IN = 16
"""Turns read before the objects are followed, in which counters are recognised."""


class Reports:
    _change: Change
    _next: int
    _level: int | None

    def __init__(self, screens: Screens, first: int = 0, *, follow: bool = True) -> None:
        """Counters and earlier pictures need be known only from the turn `first`.

        Without `follow`, each turn is read alone: that is enough for `Change.effective`.
        """
        self._screens = screens
        self._record = screens.record
        self._follow = follow
        self._first = first
        spec = self._record.header.spec
        self._restarting = restart_names(spec)
        self._kinds = {p.name: p.kind for action in spec.actions for p in action.params}
        self._start_over()

    def change(self, number: int) -> Change:
        """What a turn changed. Asking in order is quick; going back reads the record again."""
        if number < self._next - 1:
            self._start_over()
        if number < self._next:
            return self._change
        start = self._memory_start(number)
        if self._level is None:
            self._next = max(min(self._first, start - LEAD_IN), 0)
        turns = self._record.turns(self._next, number)
        if number == self._next:  # The record keeps this one, so it is read only once.
            turns = iter([self._record.turn(number)])
        elif number - self._next > MEMORY_TURNS:
            turns = counted("Reading", turns, number)
        for turn in turns:
            # The turns before the memory's start need neither their animations nor their objects.
            followed = turn.number >= start
            action, point = self._played(turn.action)
            self._change = self._tracker.observe(
                turn.number,
                self._record.frames(turn.number) if followed else [self._record.frame(turn.number)],
                new_level=turn.levels_completed != self._level,
                restarted=turn.action is not None and turn.action.name in self._restarting,
                action=action,
                point=point,
                forget=turn.number <= start,
            )
            self._next, self._level = turn.number + 1, turn.levels_completed
        return self._change

    def text(self, number: int, *, brief: bool = False) -> str:
        return describe(self.change(number), self.wording(number), brief=brief)

    def counters(self, number: int) -> str:
        return describe_counters(self.change(number), self.wording(number))

    def same(self, number: int, first: Frame, second: Frame) -> bool:
        """Whether two frames are equal apart from the counters known at a turn."""
        self.change(number)
        return self._tracker.same_picture(first, second)

    def wording(self, number: int) -> Wording:
        screen = self._screens.get(number)
        coordinates = screen.coordinates
        colour = self._screens.legend(screen).name
        return Wording(coordinates.box, colour, coordinates.shift, self._screens.grid(screen))

    def _memory_start(self, number: int) -> int:
        """The earliest turn whose objects bear on this turn's report."""
        if not self._follow:
            return number
        start = number - number % MEMORY_TURNS
        if number == self._next:
            return start  # The tracker itself forgets at a new level.
        return max(start, self._record.level_start(self._record.turn(number)))

    def _played(self, action: Action | None) -> tuple[str, tuple[int, int] | None]:
        """The action without its coordinates, and the point that those give."""
        if action is None:
            return "", None
        words, point = [action.name], {}
        for name, value in sorted(action.args.items()):
            if (kind := self._kinds.get(name)) not in ("x", "y"):
                words.append(str(value))
            elif isinstance(value, int):
                point[kind] = value
        return " ".join(words), (point["x"], point["y"]) if len(point) == 2 else None

    def _start_over(self) -> None:
        self._tracker = Tracker(arcade=self._record.header.settings["arcade"])
        self._next = 0
        self._level = None
