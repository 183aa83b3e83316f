"""Connected regions and colours of a grid."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from framekeep.inspect_tools.changes.facts import Colours, Mask, bounds
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

MAX_RUNS = 30_000
"""A grid with more horizontal runs of one value than this is too busy to split into regions."""
MAX_COLOURS = 4
"""More than these are not named."""
FLOOR_SHARE = 1 / 8
"""A colour with more of the frame than this is its floor or its walls."""
SAMPLE = 1000
"""Pixels enough to tell the main colours."""
COARSE_CELLS = 24
"""Along the longer side, where only rough boxes are wanted."""


def colours_of(pixels: Grid) -> Colours:
    """The distinct values, the most used first."""
    if pixels.size == 0:
        return ()
    if pixels.size < 200:  # Python is quicker than numpy on so few.
        values = pixels.ravel().tolist()
        return tuple(sorted(sorted(set(values)), key=values.count, reverse=True))
    distinct, counts = np.unique(pixels, return_counts=True)
    return tuple(distinct[np.argsort(-counts, kind="stable")].tolist())


def few_colours(pixels: Grid, most: int) -> Colours:
    """The colours in a row of pixels, or none if there are too many."""
    if pixels.size > 4096 and len(colours_of(pixels[:: pixels.size // 64])) > most:
        return ()
    colours = colours_of(pixels)
    return colours if len(colours) <= most else ()


def main_colours(pixels: Grid) -> Colours:
    """The most used colours in a row of pixels, however many it has."""
    return colours_of(_sample(pixels))[:MAX_COLOURS]


def floor_colours(grid: Grid) -> Colours:
    """The colours that fill more than `FLOOR_SHARE` of an even sample of the grid."""
    sample = _sample(grid.ravel())
    if sample.dtype == np.uint8:  # This is much quicker than sorting.
        return tuple((np.bincount(sample) > FLOOR_SHARE * sample.size).nonzero()[0].tolist())
    distinct, counts = np.unique(sample, return_counts=True)
    return tuple(distinct[counts > FLOOR_SHARE * sample.size].tolist())


def _sample(pixels: Grid) -> Grid:
    return pixels if pixels.size <= SAMPLE else pixels[_sampled_places(pixels.size)]


@lru_cache(maxsize=4)
def _sampled_places(size: int) -> Grid:
    return np.arange(SAMPLE) * size // SAMPLE


@dataclass(frozen=True, eq=False)
class Regions:
    """A grid split into regions of one value each, joined at sides or corners."""

    labels: Grid
    """For each pixel, the number of its region."""
    edges: Grid
    """Rows of left, top, right and bottom edges, with a column for each region."""

    def box(self, label: int) -> Box:
        left, top, right, bottom = self.edges[:, label].tolist()
        return Box(left, top, right - left, bottom - top)

    def under(self, mask: Mask) -> list[int]:
        """The regions that have a pixel in the mask."""
        found: list[int] = np.bincount(self.labels[mask]).nonzero()[0].tolist()
        return found


def split(grid: Grid | Mask, most_runs: int = MAX_RUNS) -> Regions | None:
    """The grid's regions, or None if it is too busy."""
    width = grid.shape[1]
    starts = np.ones(grid.shape, bool)
    np.not_equal(grid[:, 1:], grid[:, :-1], out=starts[:, 1:])
    if np.count_nonzero(starts) > most_runs:
        return None
    first = starts.ravel().nonzero()[0]
    lengths = np.append(first[1:], grid.size) - first
    runs = np.arange(len(first)).repeat(lengths)
    roots = _roots(len(first), *_touching_runs(grid, first, runs))
    y, x = np.divmod(first, width)
    edges = np.array([x, y, x + lengths, y + 1])
    np.minimum.at(edges[0], roots, x)
    np.maximum.at(edges[2], roots, x + lengths)
    np.maximum.at(edges[3], roots, y + 1)
    return Regions(roots.repeat(lengths).reshape(grid.shape), edges)


def _touching_runs(grid: Grid | Mask, first: Grid, runs: Grid) -> tuple[Grid, Grid]:
    """Pairs of runs of one value in neighbouring rows. One of a pair starts beside the other."""
    width, flat = grid.shape[1], grid.ravel()
    inner = first[first % width > 0]
    own = np.concatenate([first, first, inner, inner])
    other = np.concatenate([first - width, first + width, inner - width - 1, inner + width - 1])
    inside = (other >= 0) & (other < flat.size)
    own, other = own[inside], other[inside]
    alike = flat[own] == flat[other]
    return runs[own[alike]], runs[other[alike]]


def _roots(count: int, left: Grid, right: Grid) -> Grid:
    """For each of `count` nodes, the lowest node that the links left[i]-right[i] join it to."""
    roots = np.arange(count)
    while len(left):
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        for _ in range(count.bit_length()):  # Each pass halves the longest chain.
            roots = roots[roots]
        left, right = roots[left], roots[right]
        apart = left != right
        left, right = left[apart], right[apart]
    return roots


def blobs(mask: Mask, most: int) -> list[tuple[Box, Mask]] | None:
    """Each connected group of set pixels, as its box and its pixels there. None if too many."""
    if not mask.any():
        return []
    outer = bounds(mask)
    crop = mask[outer.slices]
    if crop.all():
        return [(outer, crop.copy())]
    regions = split(crop)
    if regions is None or len(labels := regions.under(crop)) > most:
        return None
    found = []
    for label in labels:
        box = regions.box(label)
        placed = Box(outer.x + box.x, outer.y + box.y, box.width, box.height)
        found.append((placed, regions.labels[box.slices] == label))
    return found


def rough_boxes(mask: Mask) -> list[Box]:
    """A few boxes that together hold every set pixel, however scattered those are."""
    height, width = mask.shape
    cell = -(-max(height, width) // COARSE_CELLS)
    padded = np.pad(mask, ((0, -height % cell), (0, -width % cell)))
    rows = padded.reshape(-1, cell, padded.shape[1]).any(axis=1)
    coarse = np.asarray(rows.reshape(len(rows), -1, cell).any(axis=2))
    boxes = []
    for cells, _ in blobs(coarse, coarse.size) or []:
        outer = Box(*(side * cell for side in cells))
        inner = bounds(mask[outer.slices])
        boxes.append(Box(outer.x + inner.x, outer.y + inner.y, inner.width, inner.height))
    return boxes
