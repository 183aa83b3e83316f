"""Puts a change into words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from framekeep.inspect_tools.changes.change import Change
from framekeep.inspect_tools.changes.counter import Counter
from framekeep.inspect_tools.changes.diff import shortened
from framekeep.inspect_tools.changes.facts import (
    Colours,
    Diff,
    Fact,
    Move,
    Patch,
    Scroll,
    Transient,
    hull,
)
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.tiles import TileGrid

MAX_PLACES = 3
"""More places than these are counted, not listed."""
MAX_NAMES = 3
BRIEF_NAMES = 2
BRIEF_FACTS = 2


@dataclass(frozen=True)
class Wording:
    """How places and colours are put to the player."""

    box: Callable[[int, int, int, int], tuple[int, int, int, int]]
    """From (x, y, width, height) in the frame to the same in the picture."""
    colour: Callable[[int], str]
    """Names a palette index, or 0xRRGGBB."""
    shift: Callable[[int, int], tuple[int, int]] | None = None
    """From (dx, dy) in the frame to the same in the picture. By default `box` gives it."""
    tiles: TileGrid | None = None
    """The player's grid. Places on it, and moves by whole tiles, are told in tiles."""


def describe(change: Change, wording: Wording, *, brief: bool = False) -> str:
    """The report on one line. It is empty for a new level, which gets no comparison."""
    if change.before is None:
        return "the picture changed size" if change.resized else ""
    writer = Writer(wording, brief)
    parts = writer.parts(shortened(change.account, BRIEF_FACTS) if brief else change.account)
    if parts and change.stayed:
        parts.insert(0, writer.stayed(change.stayed))
    if change.transient:
        parts.append(writer.transient(change.transient, alone=not parts and change.same_as is None))
    counters = ", ".join(dict.fromkeys(writer.counter(each, change) for each in change.ticked))
    if not parts and change.same_as is None:
        if change.effective and not change.refilled:
            return "; ".join(filter(None, ("no lasting change", "" if brief else counters)))
        return f"no change except {counters}" if counters else "no change"
    if brief and not (change.newly or change.refilled):
        counters = ""
    if change.same_as is None:
        parts.append(counters)
    elif change.exactly:
        parts += [f"same as t{change.same_as}", counters]
    else:
        parts.append(f"same as t{change.same_as} except {counters or 'counter'}")
    return "; ".join(filter(None, parts))


def describe_counters(change: Change, wording: Wording) -> str:
    """Where the counters stand, which brief reports leave to be said once at the end."""
    writer = Writer(wording, brief=False)
    readings = dict.fromkeys(writer.reading(counter, change.after) for counter in change.counters)
    return ", ".join(f"counter {reading}" for reading in readings)


@dataclass(frozen=True)
class Writer:
    """Words facts. Every place, size and shift goes through `corners`, `size` and `shift`."""

    wording: Wording
    brief: bool

    def parts(self, diff: Diff) -> list[str]:
        parts = [self.scroll(diff.scroll)] if diff.scroll else []
        facts = diff.facts
        while facts:
            fact = facts.pop(0)
            patches = (each for each in facts if isinstance(each, Patch))
            if isinstance(fact, Patch) and (
                other := next((each for each in patches if _is_swap(fact, each)), None)
            ):
                facts.remove(other)
                parts.append(self.swap(fact, other))
            else:
                parts.append(self.fact(fact))
        if diff.left_out:
            where = self.place(hull(diff.left_out))
            parts.append(f"{len(diff.left_out)} more within {where}")
        if (diff.pulsing or diff.faint) and not (self.brief and parts):
            parts.append(self.set_aside(diff))
        return parts

    def fact(self, fact: Fact) -> str:
        return self.patch(fact) if isinstance(fact, Patch) else self.moves(fact)

    def stayed(self, colours: Colours) -> str:
        return f"{self.names(colours)} did not move"

    def scroll(self, scroll: Scroll) -> str:
        return f"scene shifted {self.shift(scroll.dx, scroll.dy)}"

    def set_aside(self, diff: Diff) -> str:
        pulsing = f"pulsing {self.places(diff.pulsing)}" if diff.pulsing else ""
        faint = "faint changes" if diff.faint else ""
        return f"set aside: {', '.join(filter(None, (pulsing, faint)))}"

    def moves(self, group: Sequence[Move]) -> str:
        move, targets = group[0], [each.target for each in group]
        what = self.names(_merged(each.colours for each in group))
        shift = self.shift(move.dx, move.dy)
        went = f"moved {shift}" if shift and not self.brief else shift
        if move.back_at_start:
            went = f"jumped {shift}, back to {'its start' if len(group) == 1 else 'their starts'}"
        how = ", ".join(filter(None, (move.spin, went)))
        if move.count > 1:
            what = f"row of {move.count} {what}"
        if move.partly_hidden:
            what = f"partly hidden {what}"
        if not self.can_list(targets):
            return f"{len(group)} {what} pieces {how} now within {self.place(hull(targets))}"
        size = self.size(move.target)
        where = f"{'to' if shift and not move.back_at_start else 'at'} {self.corners(targets)}"
        return _words(what, size, how, where, self.ground(move) if len(group) == 1 else "")

    def ground(self, move: Move) -> str:
        covers = move.covers and f"covering {self.names(move.covers)}"
        uncovers = move.uncovers and not self.brief and f"uncovering {self.names(move.uncovers)}"
        return _words(covers or "", uncovers or "")

    def patch(self, patch: Patch) -> str:
        where = self.places(patch.boxes)
        old, new = self.names(patch.old), self.names(patch.new)
        if patch.sizes:
            return self.resized(patch, *patch.sizes)
        if patch.other and patch.cover:
            cover = f"{self.names(patch.cover)} at {self.corners([patch.other])}"
            if patch.kind == "hidden":
                return f"{old} {where} probably hidden under {cover}"
            return f"{new} {where} came out from under {cover}"
        if patch.kind == "appeared":
            return f"{new} {where} appeared" + (f" over {old}" if len(patch.old) > 1 else "")
        if patch.kind == "vanished":
            return f"{old} {where} vanished"
        if patch.kind == "recoloured":
            return f"{old} {where} became {new}"
        if patch.is_replacement:
            return f"{old} {where} changed to {new}"
        like = f"to match the one at {self.corners([patch.other])}" if patch.other else ""
        return _words(self.names(patch.new + patch.old), where, "changed", like)

    def resized(self, patch: Patch, old: Box, new: Box) -> str:
        colours, ground = (patch.new, patch.old) if patch.kind == "grew" else (patch.old, patch.new)
        what = self.names(tuple(colour for colour in colours if colour != ground[0]) or colours)
        was = self.size(old) if self.brief else self.place(old)
        return f"{what} {was} {patch.kind} to {self.place(new)}"

    def swap(self, *patches: Patch) -> str:
        places = (f"{self.names(patch.old)} {self.places(patch.boxes)}" for patch in patches)
        return f"{' and '.join(places)} swapped colours"

    def transient(self, transient: Transient, alone: bool) -> str:
        """`alone` is for a turn whose last frame shows nothing new."""
        animation = f"animation f{','.join(map(str, transient.frames))}"
        if self.brief:
            return f"only {animation}" if alone else animation
        boxes = transient.boxes
        where = f"in {self.place(hull(boxes))}"
        if len(boxes) > 1:
            where = f"at {' then '.join(self.corners([box]) for box in boxes)}"
        lead = "no lasting change; " if alone else ""
        return f"{lead}{animation} showed {self.names(transient.colours)} {where}"

    def counter(self, counter: Counter, change: Change) -> str:
        reading = self.reading(counter, change.after)
        if counter in change.newly:
            fresh, spent = map(self.wording.colour, (counter.fresh, counter.spent))
            strip = f"the {fresh} strip {self.place(counter.box)} that turns {spent}"
            return f"counter {reading} ({strip})"
        return f"counter {'refilled to ' if counter in change.refilled else ''}{reading}"

    def reading(self, counter: Counter, grid: Grid) -> str:
        side = 3 if counter.upright else 2
        whole = self.wording.box(*counter.box)[side]
        left = round(whole * counter.left(grid) / counter.box[side])
        return str(left) if self.brief else f"{left}/{whole}"

    def names(self, colours: Colours) -> str:
        names = list(dict.fromkeys(map(self.wording.colour, colours)))
        most = BRIEF_NAMES if self.brief else MAX_NAMES
        return "/".join(names[:most]) + ("+" if len(names) > most else "")

    def corners(self, boxes: Sequence[Box]) -> str:
        return " and ".join(map(self._corner, boxes))

    def _corner(self, box: Box) -> str:
        tiles = self.wording.tiles.name(box) if self.wording.tiles else None
        return tiles or "{},{}".format(*self.wording.box(*box)[:2])

    def size(self, box: Box) -> str:
        return "{}x{}".format(*self.wording.box(*box)[2:])

    def place(self, box: Box) -> str:
        return f"{self.size(box)} at {self.corners([box])}"

    def can_list(self, boxes: Sequence[Box]) -> bool:
        return len(boxes) <= MAX_PLACES and len({box[2:] for box in boxes}) == 1

    def places(self, boxes: Sequence[Box]) -> str:
        if self.can_list(boxes):
            return f"{self.size(boxes[0])} at {self.corners(boxes)}"
        if len(boxes) == 2:
            return " and ".join(map(self.place, boxes))
        return f"in {len(boxes)} places within {self.place(hull(boxes))}"

    def shift(self, dx: int, dy: int) -> str:
        steps = self.wording.tiles.steps(dx, dy) if self.wording.tiles else None
        if steps:
            across, down = steps
        elif self.wording.shift:
            across, down = self.wording.shift(dx, dy)
        else:
            across, down = self.wording.box(abs(dx), abs(dy), 1, 1)[:2]
        return _words(
            f"{'right' if dx > 0 else 'left'} {abs(across)}" if dx else "",
            f"{'down' if dy > 0 else 'up'} {abs(down)}" if dy else "",
            ("tile" if abs(across) + abs(down) == 1 else "tiles") if steps and (dx or dy) else "",
        )


def _is_swap(one: Patch, other: Patch) -> bool:
    """Whether two places of one size each took the other's colour."""
    return (
        one.kind == other.kind == "recoloured"
        and (one.old, one.new) == (other.new, other.old)
        and len(one.boxes) == len(other.boxes) == 1
        and one.boxes[0][2:] == other.boxes[0][2:]
    )


def _words(*words: str) -> str:
    return " ".join(filter(None, words))


def _merged(groups: Iterable[Colours]) -> Colours:
    return tuple(colour for colours in groups for colour in colours)
