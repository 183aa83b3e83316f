"""Puts a change into words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from framekeep.inspect_tools.changes.account import shortened
from framekeep.inspect_tools.changes.change import Change
from framekeep.inspect_tools.changes.counter import Counter
from framekeep.inspect_tools.changes.facts import Box, Colours, Move, Patch, Scroll, hull

MOST_PLACES = 3
"""More places than these are counted, not listed."""
MOST_NAMES = 3
BRIEF_FACTS = 2


@dataclass(frozen=True)
class Wording:
    """How places and colours are put to the player."""

    box: Callable[[int, int, int, int], tuple[int, int, int, int]]
    """From (x, y, width, height) in the frame to the same in the picture."""
    colour: Callable[[int], str]
    """Names a palette index, or 0xRRGGBB."""


def describe(change: Change, wording: Wording, *, brief: bool = False) -> str:
    """The report on one line. It is empty for a new level, which gets no comparison."""
    if change.before is None:
        return "the picture changed size" if change.resized else ""
    writer = _Writer(wording, brief)
    account = shortened(change.account, BRIEF_FACTS) if brief else change.account
    parts = [writer.scroll(account.scroll)] if account.scroll else []
    parts += [writer.moves(group) for group in account.moves]
    parts += [writer.patch(patch) for patch in account.patches]
    if account.left_out:
        parts.append(writer.left_out(account.left_out))
    if change.same_as is not None:
        parts.append(f"same as t{change.same_as}" + ("" if change.exactly else " but for counter"))
    if not parts:
        parts.append("no lasting change" if change.effective else "no change")
    if glimpse := change.glimpse:
        where = f": {writer.names(glimpse.colours)} in {writer.place(glimpse.box)}"
        parts.append(f"see f{glimpse.frame}" + ("" if brief else where))
    parts += [writer.counter(counter, counter.left(change.after)) for counter in change.ticked]
    return "; ".join(parts)


@dataclass(frozen=True)
class _Writer:
    wording: Wording
    brief: bool

    def names(self, colours: Colours) -> str:
        most = 2 if self.brief else MOST_NAMES
        named = "/".join(self.wording.colour(colour) for colour in colours[:most])
        return named + ("/etc" if len(colours) > most else "")

    def corner(self, box: Box) -> str:
        return "{},{}".format(*self.wording.box(*box)[:2])

    def size(self, box: Box) -> str:
        return "{}x{}".format(*self.wording.box(*box)[2:])

    def place(self, box: Box) -> str:
        return f"{self.size(box)} at {self.corner(box)}"

    def places(self, boxes: Sequence[Box]) -> str:
        if len(boxes) > MOST_PLACES or (self.brief and len(boxes) > 1):
            return f"x{len(boxes)}" + ("" if self.brief else f" within {self.place(hull(boxes))}")
        if self.brief:
            return f"at {self.corner(boxes[0])}"
        return " and ".join(map(self.place, boxes))

    def shift(self, source: Box, target: Box) -> str:
        (x, y), (to_x, to_y) = self.wording.box(*source)[:2], self.wording.box(*target)[:2]
        words = [f"{'right' if to_x > x else 'left'} {abs(to_x - x)}"] if to_x != x else []
        words += [f"{'down' if to_y > y else 'up'} {abs(to_y - y)}"] if to_y != y else []
        return " ".join(words)

    def scroll(self, scroll: Scroll) -> str:
        source = Box(max(-scroll.dx, 0), max(-scroll.dy, 0), 1, 1)
        target = Box(max(scroll.dx, 0), max(scroll.dy, 0), 1, 1)
        return f"scene scrolled {self.shift(source, target)}"

    def moves(self, group: Sequence[Move]) -> str:
        move = group[0]
        colours = tuple(dict.fromkeys(c for each in group for c in each.colours))
        how = f"{move.spin} {self.shift(move.source, move.target)}"
        return f"{self.names(colours)} moved {how} to {self.places([m.target for m in group])}"

    def patch(self, patch: Patch) -> str:
        where = self.places(patch.boxes)
        if patch.kind == "appeared":
            return f"{self.names(patch.new)} {where} appeared"
        if patch.kind == "vanished":
            return f"{self.names(patch.old)} {where} vanished"
        if patch.kind == "recoloured":
            return f"{self.names(patch.old)} {where} became {self.names(patch.new)}"
        return f"{where} changed"

    def left_out(self, boxes: Sequence[Box]) -> str:
        return f"{len(boxes)} more" + ("" if self.brief else f" within {self.place(hull(boxes))}")

    def counter(self, counter: Counter, left: int) -> str:
        return f"counter {left}"
