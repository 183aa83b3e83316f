"""Tells when a new level looks like an earlier one."""

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask
from framekeep.inspect_tools.changes.shades import differ
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.memory.record import Record

LEAST_LIKENESS = 0.7
LEAST_OUTLINE = 40
MAX_LEVELS = 50
"""Only this many of the latest levels are compared."""


def similar_turn(record: Record, turn: int) -> int | None:
    """The first turn of the earlier level that began most like this turn, if any is clearly so."""
    grid = as_grid(record.frame(turn))
    starts = sorted(start for start in record.level_starts().values() if start < turn)
    scores = {start: likeness(as_grid(record.frame(start)), grid) for start in starts[-MAX_LEVELS:]}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best] >= LEAST_LIKENESS else None


def likeness(first: Grid, second: Grid) -> float:
    """The share of both pictures' outlines that they have in common, colours included."""
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        return 0.0
    one, other = _outline(first), _outline(second)
    shared = np.count_nonzero(one & other & ~differ(first, second))
    return int(shared) / max(int(np.count_nonzero(one | other)), LEAST_OUTLINE)


def _outline(grid: Grid) -> Mask:
    outline = np.zeros(grid.shape, bool)
    outline[:, 1:] = differ(grid[:, 1:], grid[:, :-1])
    outline[1:] |= differ(grid[1:], grid[:-1])
    return outline
