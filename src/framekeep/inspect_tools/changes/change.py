"""What one action changed. The costly parts are worked out when first read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from framekeep.inspect_tools.changes.account import explain
from framekeep.inspect_tools.changes.counter import Counter, without_counters
from framekeep.inspect_tools.changes.facts import Account, Glimpse, Grid, Mask, bounds
from framekeep.inspect_tools.changes.patches import few_colours
from framekeep.inspect_tools.changes.regions import as_grid
from framekeep.shared.game import Frame


@dataclass(frozen=True, eq=False)
class Change:
    """A turn set against the one before it."""

    before: Grid | None
    """None where there is nothing to compare with: a new level, or a frame of another size."""
    after: Grid
    animation: Sequence[Frame] = ()
    """The turn's frames but the last."""
    counters: tuple[Counter, ...] = ()
    """Those recognised so far in this level."""
    newly: tuple[Counter, ...] = ()
    """Those recognised on this turn."""
    same_as: int | None = None
    """The first turn of this level that ended on this picture, counters aside."""
    exactly: bool = False
    """The counters too are as they were at `same_as`."""
    resized: bool = False
    restarted: bool = False

    @cached_property
    def effective(self) -> bool:
        """False only if no frame, the animation included, did more than advance a counter."""
        if self.before is None or self._changed.any():
            return True
        if any(counter.refilled(self.before, self.after) for counter in self.counters):
            return True
        return self.glimpse is not None or any(
            frame.shape[:2] != self.after.shape for frame in self.animation
        )

    @cached_property
    def account(self) -> Account:
        """What differs in the last frame, counters aside. Empty if a restart led to `same_as`."""
        if self.before is None or (self.restarted and self.same_as is not None):
            return Account()
        return explain(self.before, self.after, self._changed)

    @cached_property
    def ticked(self) -> tuple[Counter, ...]:
        """The counters that advanced or were refilled."""
        if (before := self.before) is None:
            return ()
        advanced = (before != self.after) & ~self._changed
        return tuple(c for c in self.counters if advanced[c.box.slices].any())

    @cached_property
    def glimpse(self) -> Glimpse | None:
        """The animation frame with most to show beyond objects on their way."""
        if self.before is None or not self.animation:
            return None
        before, after = self._plain(self.before), self._plain(self.after)
        best, most = None, 0
        for number, frame in enumerate(self.animation):
            if frame.shape[:2] != after.shape:
                continue
            grid = as_grid(frame)
            plain = self._plain(grid)
            passing = (plain != before) & (plain != after)
            for path, colours in self._paths:
                for colour in colours:
                    passing[path] &= grid[path] != colour
            if (count := int(np.count_nonzero(passing))) > most:
                best, most = (number, grid, passing), count
        if best is None:
            return None
        number, grid, passing = best
        return Glimpse(number, bounds(passing), few_colours(grid[passing]))

    @cached_property
    def _paths(self) -> list[tuple[tuple[slice, slice], tuple[int, ...]]]:
        return [(move.span.slices, move.colours) for group in self.account.moves for move in group]

    @cached_property
    def _changed(self) -> Mask:
        assert self.before is not None
        changed: Mask = self._plain(self.before) != self._plain(self.after)
        return changed

    def _plain(self, grid: Grid) -> Grid:
        return without_counters(grid, self.counters)
