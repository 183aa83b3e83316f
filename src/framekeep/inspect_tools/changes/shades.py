"""Compares RGB grids as an eye would: colours that are nearly equal count as one."""

import numpy as np
from numpy.typing import NDArray

from framekeep.inspect_tools.changes.facts import Mask
from framekeep.inspect_tools.render.colours import Grid

FAINT = 16
"""Colours whose channels all differ by at most this, out of 255, look the same."""
FLAT_COLOURS = 24
"""An RGB picture with more colours than this has smoothed edges, gradients or textures."""
SAMPLED_ROWS = 48


def is_rgb(grid: Grid) -> bool:
    return grid.dtype != np.uint8


def is_shaded(grid: Grid) -> bool:
    """Whether the same thing cannot be expected to have the same pixels twice."""
    if not is_rgb(grid):
        return False
    rows = grid[:: max(len(grid) // SAMPLED_ROWS, 1)]
    return len(np.unique(rows[:, 1:][rows[:, 1:] != rows[:, :-1]])) > FLAT_COLOURS


def channels(grid: Grid) -> list[NDArray[np.uint8]]:
    """Red, green and blue."""
    return [(grid >> bits).astype(np.uint8) for bits in (16, 8, 0)]


def distance(first: Grid, second: Grid) -> NDArray[np.uint8]:
    """For each pixel, the largest difference in any channel."""
    pairs = zip(channels(first), channels(second), strict=True)
    red, green, blue = (np.maximum(a, b) - np.minimum(a, b) for a, b in pairs)
    return np.asarray(np.maximum(np.maximum(red, green), blue))


def differ(first: Grid, second: Grid) -> Mask:
    """Where two grids differ visibly. A palette's colours all do."""
    different: Mask = distance(first, second) > FAINT if is_rgb(first) else first != second
    return different


def widened(mask: Mask, margin: int) -> Mask:
    """The mask with every pixel that lies within `margin` rows and columns of it."""
    wide = mask.copy()
    for _ in range(margin):
        wide[1:] |= wide[:-1]
        wide[:-1] |= wide[1:]
        wide[:, 1:] |= wide[:, :-1]
        wide[:, :-1] |= wide[:, 1:]
    return wide
