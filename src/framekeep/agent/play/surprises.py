"""What stops a plan that was played with `stop_on_surprise`."""

from collections.abc import Iterator

from framekeep.inspect_tools.changes import Change
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.screens import Screens
from framekeep.shared.game import Turn

REMEMBERED_TURNS = 256
"""What happened within this many turns, in any level, is no surprise."""

type Happening = tuple[str, int]
"""What befell a colour, such as "moved" or "vanished", and that colour."""


class Surprises:
    """Judges from the record alone, so a call that is made again after a crash stops alike."""

    def __init__(self, screens: Screens) -> None:
        self._reports = Reports(screens)
        """Its own, since it also reads the turns between calls, and follows objects even where
        the player gets no reports."""
        self._seen: dict[int, frozenset[Happening]] = {}

    def find(self, turn: Turn, *, points_follow: bool) -> str | None:
        """What was surprising in a turn. `points_follow` says that the plan has clicks to come."""
        known = self._known_before(turn.number)
        change, name = self._reports.change(turn.number), self._reports.wording(turn.number).colour
        if change.restarted:
            return None
        if change.scroll and points_follow:
            return "the scene shifted, and points in the rest of the plan may be off"
        if returned := [move for move in change.back_at_start if move.answers]:
            return f"{name(returned[0].colours[0])} jumped back to its start"
        if change.departs:
            return f"{turn.label} did not move things as it did before"
        for what, colour in _happenings(change):
            if (what, colour) not in known:
                return f"{name(colour)} {what} for the first time"
        return None

    def _known_before(self, number: int) -> frozenset[Happening]:
        earlier = range(max(number - REMEMBERED_TURNS, 1), number)
        self._seen = {turn: self._seen[turn] for turn in earlier if turn in self._seen}
        for turn in earlier:
            if turn not in self._seen:
                self._seen[turn] = frozenset(_happenings(self._reports.change(turn)))
        return frozenset().union(*self._seen.values())


def _happenings(change: Change) -> Iterator[Happening]:
    """By each fact's main colour. A change with no better account counts by its new colours."""
    for colour in change.new_colours:
        yield "showed", colour
    for move in change.moves:
        yield from (("moved", colour) for colour in move.colours[:1])
        yield from (("was covered", colour) for colour in move.covers[:1])
    for patch in change.account.patches:
        if patch.kind != "changed":
            what = f"was {patch.kind}" if patch.kind in ("hidden", "recoloured") else patch.kind
            brought = patch.kind in ("appeared", "emerged", "grew")
            yield from ((what, colour) for colour in (patch.new if brought else patch.old)[:1])
    if change.transient and change.transient.worth_showing:
        yield from (("showed in an animation", colour) for colour in change.transient.colours[:1])
