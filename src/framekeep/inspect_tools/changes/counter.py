"""Recognises a strip at the frame's edge that advances as actions are spent."""

from dataclasses import dataclass

import numpy as np

from framekeep.inspect_tools.changes.facts import Box, Grid

TICKS_NEEDED = 3
EDGE = 1 / 10
"""A counter lies within this share of the frame from one of its edges."""
THICKEST = 1 / 16
LONGEST_TICK = 1 / 6
MOST_TRAILS = 32


@dataclass(frozen=True)
class Counter:
    """A strip whose pixels turn from `fresh` to `spent`, from one end to the other."""

    box: Box
    fresh: int
    spent: int

    def left(self, grid: Grid) -> int:
        """How many pixels of its length are still fresh."""
        fresh = grid[self.box.slices] == self.fresh
        return int(np.count_nonzero(fresh.any(axis=0 if self.box.width > self.box.height else 1)))


def without_counters(grid: Grid, counters: tuple[Counter, ...]) -> Grid:
    """The grid as if its counters had run out. Whatever else is drawn on a strip stays."""
    if counters:
        grid = grid.copy()
    for counter in counters:
        strip = grid[counter.box.slices]
        strip[strip == counter.fresh] = counter.spent
    return grid


class CounterFinder:
    def __init__(self) -> None:
        self.counters: tuple[Counter, ...] = ()

    def watch(self, before: Grid, after: Grid) -> None:
        pass

    def start_over(self) -> None:
        pass
