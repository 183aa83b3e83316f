"""Recognises a strip that advances as actions are spent.

A tick is a small rectangle that turns from one colour to another, touching no other change. Ticks
that continue one another make a streak, and a long enough streak along a thin strip is a counter.
"""

import collections
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask, hull
from framekeep.inspect_tools.changes.pixels import canvas_of
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

TICKS_NEEDED = 3
MAX_BLOBS = 60
BUSIEST = 0.1
"""Where more of the frame than this changes, what looks like a new counter may be scenery."""
MAX_STREAKS = 32
MAX_COUNTERS = 2

# As shares of the frame's side:
THICKEST = 1 / 24
FINE = 1 / 32
MAX_TICK = 1 / 6
SHORTEST = 1 / 4
NEAR_EDGE = 1 / 12


@dataclass(frozen=True)
class Counter:
    """A strip whose pixels turn from `fresh` to `spent`, from one end to the other."""

    box: Box
    fresh: int
    spent: int

    @property
    def upright(self) -> bool:
        return self.box.height > self.box.width

    def left(self, grid: Grid) -> float:
        """How many pixels of its length are still fresh. One whose rows differ counts in part."""
        strip = grid[self.box.slices]
        columns = collections.Counter(map(tuple, (strip if self.upright else strip.T).tolist()))
        return sum(
            count * fresh / (fresh + column.count(self.spent))
            for column, count in columns.items()
            if (fresh := column.count(self.fresh))
        )

    def ticked(self, before: Grid, after: Grid, others: Mask) -> bool:
        """Whether it changed, other than at the pixels of `others`."""
        strip = self.box.slices
        changed = np.count_nonzero(before[strip] != after[strip])
        return bool(changed > np.count_nonzero(others[strip]))

    def refilled(self, before: Grid, after: Grid) -> bool:
        """Whether any of it went backwards."""
        strip = self.box.slices
        return bool(np.count_nonzero((before[strip] == self.spent) & (after[strip] == self.fresh)))


def without_counters(grid: Grid, counters: tuple[Counter, ...]) -> Grid:
    """The grid, or a stack of them, as if the counters had run out. All else on a strip stays."""
    if counters:
        grid = grid.copy()
    for counter in counters:
        strip = grid[..., *counter.box.slices]
        strip[strip == counter.fresh] = counter.spent
    return grid


def changed_but_for(counters: tuple[Counter, ...], before: Grid, after: Grid) -> Mask:
    """Where two grids differ, other than by a counter's advance or refill."""
    changed: Mask = before != after
    if any(np.count_nonzero(changed[counter.box.slices]) for counter in counters):
        changed = without_counters(before, counters) != without_counters(after, counters)
    return changed


@dataclass(frozen=True)
class Streak:
    """Ticks in a row. For an upright streak, `box` has x and y swapped, so that all lie flat."""

    upright: bool
    box: Box
    fresh: int
    spent: int
    ticks: int = 1
    heading: int = 0
    """1 towards the right, -1 towards the left, 0 while unknown."""

    def joined(self, tick: "Streak") -> "Streak | None":
        """This streak with the tick added, if the tick continues it."""
        if (tick.lane, tick.fresh, tick.spent) != (self.lane, self.fresh, self.spent):
            return None
        heading = (tick.box.x == self.box.right) - (tick.box.right == self.box.x)
        if heading == 0 or heading == -self.heading:
            return None
        return replace(self, box=hull((self.box, tick.box)), ticks=self.ticks + 1, heading=heading)

    def runs_beside(self, other: "Streak") -> bool:
        """Whether the other is a like streak in the next lane, along a part of this one."""
        (x, y, width, height), own = other.box, self.box
        return (
            (other.upright, other.fresh, other.spent) == (self.upright, self.fresh, self.spent)
            and (y == own.bottom or y + height == own.y)
            and own.x <= x <= own.right - width
        )

    @property
    def lane(self) -> tuple[bool, int, int]:
        return self.upright, self.box.y, self.box.height


class CounterFinder:
    """Watches each step of a run. `counters` holds those seen to tick in the present level."""

    def __init__(self) -> None:
        self.counters: tuple[Counter, ...] = ()
        self._streaks: list[Streak] = []
        self._proven: dict[tuple[bool, int, int], tuple[Streak, Box]] = {}

    def new_level(self) -> None:
        """The layout may differ, so a counter is trusted again only once it ticks."""
        self.counters, self._streaks = (), []

    def watch(self, before: Grid, after: Grid) -> Mask:
        """Takes a step. Returns what it changed but for the counters, as they are now known."""
        known = self.counters
        changed = changed_but_for(known, before, after)
        if not known or _near_an_edge(changed):
            self._look_for_ticks(before, after, changed)
        return changed if self.counters == known else changed_but_for(self.counters, before, after)

    def _look_for_ticks(self, before: Grid, after: Grid, changed: Mask) -> None:
        calm = np.count_nonzero(changed) <= BUSIEST * changed.size
        canvas = canvas_of(*changed.shape)
        groups = canvas.groups(canvas.pack(changed), MAX_BLOBS) or []
        solid = [box for group in groups if (box := canvas.box(group)).area == group.bit_count()]
        ticks = [tick for tick in _ticks(before, after, solid) if calm or tick.lane in self._proven]
        streaks = [self._continued(tick) for tick in ticks]
        for streak in streaks:
            beside = sum(other.ticks for other in self._streaks if streak.runs_beside(other))
            if streak.heading and streak.ticks + beside >= TICKS_NEEDED:
                self._try(streak, after.T if streak.upright else after)
        self._streaks = (streaks + self._streaks)[:MAX_STREAKS]

    def _continued(self, tick: Streak) -> Streak:
        if tick.lane in self._proven:
            streak, strip = self._proven[tick.lane]
            at_start = (
                tick.box.x == strip.x if streak.heading > 0 else tick.box.right == strip.right
            )
            if at_start or (tick.fresh, tick.spent) == (streak.fresh, streak.spent):
                return replace(tick, ticks=TICKS_NEEDED, heading=streak.heading)
        return next(filter(None, (streak.joined(tick) for streak in self._streaks)), tick)

    def _try(self, streak: Streak, flat: Grid) -> None:
        strip = _with_other_lanes(streak, _whole_strip(streak, flat), flat)
        if _is_gauge(streak, strip, flat):
            rows = range(strip.y, strip.bottom, streak.box.height)
            lanes = [(y, streak.box.height) for y in rows] + [(strip.y, strip.height)]
            self._proven |= {(streak.upright, *lane): (streak, strip) for lane in lanes}
            box = _swapped(strip) if streak.upright else strip
            others = [counter for counter in self.counters if not counter.box.touches(box)]
            self.counters = (*others, Counter(box, streak.fresh, streak.spent))[-MAX_COUNTERS:]


def _near_an_edge(changed: Mask) -> bool:
    """Whether a change lies near an edge, where a second counter is looked for."""
    rows, columns = (int((NEAR_EDGE + THICKEST) * side) + 1 for side in changed.shape)
    inner = changed[rows:-rows, columns:-columns]
    return bool(np.count_nonzero(changed) > np.count_nonzero(inner))


def _swapped(box: Box) -> Box:
    return Box(box.y, box.x, box.height, box.width)


def _ticks(before: Grid, after: Grid, boxes: list[Box]) -> Iterator[Streak]:
    """Each box that could be a tick, once for each way in which its strip could lie."""
    for box in boxes:
        if min(box[2:]) > THICKEST * max(before.shape):
            continue
        fresh, spent = int(before[box.y, box.x]), int(after[box.y, box.x])
        if (before[box.slices] != fresh).any() or (after[box.slices] != spent).any():
            continue
        for upright, flat in ((False, box), (True, _swapped(box))):
            height, width = before.T.shape if upright else before.shape
            if flat.height <= THICKEST * height and flat.width <= MAX_TICK * width:
                yield Streak(upright, flat, fresh, spent)


def _whole_strip(streak: Streak, flat: Grid) -> Box:
    """The streak, with the spent part behind it and the fresh part ahead."""
    box = streak.box
    lane = flat[box.y : box.bottom]
    left, right = (streak.spent, streak.fresh)[:: streak.heading]
    start = box.x - _leading(lane[:, : box.x][:, ::-1], left)
    end = box.right + _leading(lane[:, box.right :], right)
    return Box(start, box.y, end - start, box.height)


def _with_other_lanes(streak: Streak, strip: Box, flat: Grid) -> Box:
    """The whole thickness of a bar whose rows take turns to tick, and so keep within a tick."""
    columns = flat[:, strip.x : strip.right]
    tick = -(-streak.box.width // streak.ticks)
    in_step = np.count_nonzero(columns != columns[strip.y], axis=1) <= tick
    in_step &= np.isin(columns, (streak.fresh, streak.spent)).all(axis=1)
    top, bottom = strip.y, strip.bottom
    while top > 0 and in_step[top - 1]:
        top -= 1
    while bottom < len(flat) and in_step[bottom]:
        bottom += 1
    thin = bottom - top <= THICKEST * len(flat)
    return Box(strip.x, top, strip.width, bottom - top) if thin else strip


def _leading(lane: Grid, colour: int) -> int:
    """How many columns, from the first, are all of this colour."""
    return int(np.append((lane == colour).all(axis=0), False).argmin())


def _is_gauge(streak: Streak, strip: Box, flat: Grid) -> bool:
    """Tells a counter from something that grows across the board.

    It is a bar unlike the ground beside it, near the frame's edge or from one side of the frame to
    the other; or it is a fine line that grows along the very edge.
    """
    height, width = flat.shape
    margin = min(strip.y, height - strip.bottom)
    if strip.width < SHORTEST * width or strip.width <= strip.height:
        return False
    if margin == 0 and strip.height <= FINE * height:
        return True
    rows = [row for row in (strip.y - 1, strip.bottom) if 0 <= row < height]
    beside = flat[rows, strip.x : strip.right]
    stands_out = (beside == streak.fresh).mean() < 0.25
    return bool(stands_out) and (margin <= NEAR_EDGE * height or strip.width == width)
