"""Finds a shift of the whole view."""

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask, Scroll, bounds, overlap
from framekeep.inspect_tools.render.colours import Grid

LEAST_CHANGED = 0.04
"""The share of the frame that a scroll must change."""
LEAST_SPAN = 0.5
"""The share of the rows, and of the columns, that it must touch."""
LEAST_FIT = 0.75
"""The share of outline pixels, in the part that stays in view, that must be found again."""
LEAST_OUTLINE = 60
"""With fewer outline pixels than this, a fit may be chance."""
SAMPLE_SIDE = 192
"""A shift is tested on about this many rows of a larger frame."""
TRIES = 4
"""Shifts tested along each axis."""


def find_scroll(before: Grid, after: Grid, changed: Mask) -> tuple[Scroll, Mask] | None:
    """The scroll, if there is one, and the changed pixels that it does not explain."""
    if np.count_nonzero(changed) < LEAST_CHANGED * changed.size:
        return None
    if min(changed.any(axis=0).mean(), changed.any(axis=1).mean()) < LEAST_SPAN:
        return None
    box = bounds(changed)
    old, new = before[box.slices], after[box.slices]
    old_outline, new_outline = _outline(old), _outline(new)
    fits = {
        shift: _fit(old, new, old_outline, new_outline, *shift)
        for shift in _likely_shifts(old_outline, new_outline)
    }
    if not fits or max(fits.values()) < LEAST_FIT:
        return None
    dx, dy = max(fits, key=lambda shift: fits[shift])
    source, target = overlap(old.shape, dx, dy)
    rest = np.zeros_like(changed)
    rest[box.slices][target] = changed[box.slices][target] & (old[source] != new[target])
    return Scroll(box, dx, dy), rest


def _outline(grid: Grid) -> Mask:
    """Pixels that differ from the one to the left or the one above."""
    outline = np.zeros(grid.shape, bool)
    outline[:, 1:] = grid[:, 1:] != grid[:, :-1]
    outline[1:] |= grid[1:] != grid[:-1]
    return outline


def _likely_shifts(old: Mask, new: Mask) -> list[tuple[int, int]]:
    """Shifts that line up the amounts of outline in each column and each row."""
    across = _best_lags(old.sum(axis=0), new.sum(axis=0))
    down = _best_lags(old.sum(axis=1), new.sum(axis=1))
    shifts = [(dx, 0) for dx in across] + [(0, dy) for dy in down]
    shifts += [(dx, dy) for dx in across[:2] for dy in down[:2]]
    return sorted(set(shifts), key=lambda shift: (abs(shift[0]) + abs(shift[1]), shift))


def _best_lags(old: Grid, new: Grid) -> list[int]:
    size = len(old)
    lags = np.arange(1 - size, size)
    ones = np.ones(size)
    energy = np.correlate(new**2.0, ones, "full") + np.correlate(ones, old**2.0, "full")
    error = 1 - 2 * np.correlate(new * 1.0, old * 1.0, "full") / (energy + 1)
    allowed = (lags != 0) & (np.abs(lags) <= size * 2 // 3)
    best: list[int] = lags[allowed][np.argsort(error[allowed], kind="stable")[:TRIES]].tolist()
    return best


def _fit(old: Grid, new: Grid, old_outline: Mask, new_outline: Mask, dx: int, dy: int) -> float:
    source, target = overlap(old.shape, dx, dy)
    lines = slice(None, None, max(len(old) // SAMPLE_SIDE, 1))
    outline = old_outline[source][lines] | new_outline[target][lines]
    count = int(np.count_nonzero(outline))
    if count < max(sum(old.shape), LEAST_OUTLINE):
        return 0.0
    return int(np.count_nonzero(outline & (old[source][lines] == new[target][lines]))) / count
