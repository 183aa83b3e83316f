"""Recognises a strip that advances as actions are spent.

A tick is a small rectangle that turns from one colour to another, touching no other change. Ticks
that continue one another make a trail, and a long enough trail along a thin strip is a counter.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask, hull
from framekeep.inspect_tools.changes.regions import blobs
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

TICKS_NEEDED = 3
MAX_BLOBS = 60
BUSIEST = 0.1
"""Where more of the frame than this changes, what looks like a new counter may be scenery."""
MAX_TRAILS = 32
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
        strip = grid[self.box.slices].T if self.upright else grid[self.box.slices]
        fresh, spent = (strip == self.fresh).sum(axis=0), (strip == self.spent).sum(axis=0)
        return float((fresh / np.maximum(fresh + spent, 1)).sum())

    def refilled(self, before: Grid, after: Grid) -> bool:
        """Whether any of it went backwards."""
        strip = self.box.slices
        return bool(((before[strip] == self.spent) & (after[strip] == self.fresh)).any())


def without_counters(grid: Grid, counters: tuple[Counter, ...]) -> Grid:
    """The grid, or a stack of them, as if the counters had run out. All else on a strip stays."""
    if counters:
        grid = grid.copy()
    for counter in counters:
        strip = grid[..., *counter.box.slices]
        strip[strip == counter.fresh] = counter.spent
    return grid


@dataclass(frozen=True)
class Trail:
    """Ticks in a row. For an upright trail, `box` has x and y swapped, so that all lie flat."""

    upright: bool
    box: Box
    fresh: int
    spent: int
    ticks: int = 1
    heading: int = 0
    """1 towards the right, -1 towards the left, 0 while unknown."""

    def joined(self, tick: "Trail") -> "Trail | None":
        """This trail with the tick added, if the tick continues it."""
        if (tick.lane, tick.fresh, tick.spent) != (self.lane, self.fresh, self.spent):
            return None
        heading = (tick.box.x == self.box.right) - (tick.box.right == self.box.x)
        if heading == 0 or heading == -self.heading:
            return None
        return replace(self, box=hull((self.box, tick.box)), ticks=self.ticks + 1, heading=heading)

    def runs_beside(self, other: "Trail") -> bool:
        """Whether the other is a like trail in the next lane, along a part of this one."""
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
        self._trails: list[Trail] = []
        self._proven: dict[tuple[bool, int, int], tuple[Trail, Box]] = {}

    def new_level(self) -> None:
        """The layout may differ, so a counter is trusted again only once it ticks."""
        self.counters, self._trails = (), []

    def watch(self, before: Grid, after: Grid) -> None:
        changed = without_counters(before, self.counters) != without_counters(after, self.counters)
        if self.counters and not _near_an_edge(changed):
            return
        calm = np.count_nonzero(changed) <= BUSIEST * changed.size
        found = blobs(changed, MAX_BLOBS) or []
        solid = [box for box, mask in found if mask.all()]
        ticks = [tick for tick in _ticks(before, after, solid) if calm or tick.lane in self._proven]
        trails = [self._continued(tick) for tick in ticks]
        for trail in trails:
            beside = sum(other.ticks for other in self._trails if trail.runs_beside(other))
            if trail.heading and trail.ticks + beside >= TICKS_NEEDED:
                self._try(trail, after.T if trail.upright else after)
        self._trails = (trails + self._trails)[:MAX_TRAILS]

    def _continued(self, tick: Trail) -> Trail:
        if tick.lane in self._proven:
            trail, strip = self._proven[tick.lane]
            at_start = tick.box.x == strip.x if trail.heading > 0 else tick.box.right == strip.right
            if at_start or (tick.fresh, tick.spent) == (trail.fresh, trail.spent):
                return replace(tick, ticks=TICKS_NEEDED, heading=trail.heading)
        return next(filter(None, (trail.joined(tick) for trail in self._trails)), tick)

    def _try(self, trail: Trail, flat: Grid) -> None:
        strip = _with_other_lanes(trail, _whole_strip(trail, flat), flat)
        if _is_gauge(trail, strip, flat):
            rows = range(strip.y, strip.bottom, trail.box.height)
            lanes = [(y, trail.box.height) for y in rows] + [(strip.y, strip.height)]
            self._proven |= {(trail.upright, *lane): (trail, strip) for lane in lanes}
            box = _swapped(strip) if trail.upright else strip
            others = [counter for counter in self.counters if not counter.box.touches(box)]
            self.counters = (*others, Counter(box, trail.fresh, trail.spent))[-MAX_COUNTERS:]


def _near_an_edge(changed: Mask) -> bool:
    """Whether a pixel lies where a second counter is looked for."""
    rows, columns = (int((NEAR_EDGE + THICKEST) * side) + 1 for side in changed.shape)
    inner = changed[rows:-rows, columns:-columns]
    return bool(np.count_nonzero(changed) > np.count_nonzero(inner))


def _swapped(box: Box) -> Box:
    return Box(box.y, box.x, box.height, box.width)


def _ticks(before: Grid, after: Grid, boxes: list[Box]) -> Iterator[Trail]:
    """Each box that could be a tick, once for each way in which its strip could lie."""
    for box in boxes:
        fresh, spent = int(before[box.y, box.x]), int(after[box.y, box.x])
        if (before[box.slices] != fresh).any() or (after[box.slices] != spent).any():
            continue
        for upright, flat in ((False, box), (True, _swapped(box))):
            height, width = before.T.shape if upright else before.shape
            if flat.height <= THICKEST * height and flat.width <= MAX_TICK * width:
                yield Trail(upright, flat, fresh, spent)


def _whole_strip(trail: Trail, flat: Grid) -> Box:
    """The trail, with the spent part behind it and the fresh part ahead."""
    box = trail.box
    lane = flat[box.y : box.bottom]
    left, right = (trail.spent, trail.fresh)[:: trail.heading]
    start = box.x - _leading(lane[:, : box.x][:, ::-1], left)
    end = box.right + _leading(lane[:, box.right :], right)
    return Box(start, box.y, end - start, box.height)


def _with_other_lanes(trail: Trail, strip: Box, flat: Grid) -> Box:
    """The whole thickness of a bar whose rows take turns to tick, and so keep within a tick."""
    columns = flat[:, strip.x : strip.right]
    tick = -(-trail.box.width // trail.ticks)
    in_step = np.count_nonzero(columns != columns[strip.y], axis=1) <= tick
    in_step &= np.isin(columns, (trail.fresh, trail.spent)).all(axis=1)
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


def _is_gauge(trail: Trail, strip: Box, flat: Grid) -> bool:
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
    stands_out = (beside == trail.fresh).mean() < 0.25
    return bool(stands_out) and (margin <= NEAR_EDGE * height or strip.width == width)
