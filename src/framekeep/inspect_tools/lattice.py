"""Finds the pitch and offset of a board made of tiles.

The evidence is corners, where an upright edge meets a level one. On a board of tiles most of them
lie on evenly spaced lines: one line for each tile, or two where there are gaps between tiles.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.shared.game import Frame

MIN_PITCH = 3
MAX_PITCH = 160
EDGE_LENGTHS = (2, 3, 4, 8)
"""Tried in turn: the longer ones pass over more of the detail drawn within tiles."""
MIN_CORNERS = 16
MAX_CORNERS = 20_000
MIN_LINES = 4
"""With a corner on them, along each side."""
LEAST_FIT = 0.53
"""The share of corners on the lattice, beyond those that chance would put there."""
SPARSE, STRICT_FIT = 0.25, 0.85
"""Oblong tiles need more. So do fewer corners than this to a tile, as in a coarse drawing."""
CROWDED, CROWDED_FIT = 2, 0.45
"""With this many corners to a tile, less will do: the rest are detail within the tiles."""
SHORTLIST = 8


@dataclass(frozen=True)
class Lattice:
    """Tile (column, row) has its top left corner at offset + (column, row) * pitch.

    All are frame pixels, as (x, y). The pitch includes any gap between tiles. The lattice is
    continued over the whole frame, so that a tile's column and row do not depend on what is drawn.
    """

    pitch: tuple[int, int]
    offset: tuple[int, int]
    columns: int
    rows: int
    gap: tuple[int, int] = (0, 0)


@dataclass(frozen=True, eq=False)
class Ruling:
    """Evenly spaced lines across one axis."""

    pitch: int
    start: int
    """Where a tile begins, modulo the pitch."""
    gap: int
    hits: Mask
    """Which corners lie on the lines."""

    @property
    def chance(self) -> float:
        return (2 if self.gap else 1) / self.pitch

    def tiles(self, size: int) -> int:
        """How many whole tiles fit. The last needs no gap after it."""
        return (size - self.start + self.gap) // self.pitch

    def is_dense(self, places: Grid) -> bool:
        """Whether these places use enough lines, and mostly neighbouring ones."""
        lines = np.unique((places + self.gap - self.start) // self.pitch)
        neighbours = int(np.count_nonzero(np.diff(lines) == 1))
        return len(lines) >= MIN_LINES and neighbours * 2 >= len(lines)


def find_lattice(frame: Frame) -> Lattice | None:
    """The lattice in frame pixels, or None where there is no clear one."""
    grid = as_grid(frame)
    for length in EDGE_LENGTHS:
        ys, xs = _corners(grid, length)
        if MIN_CORNERS <= len(xs) <= MAX_CORNERS and (found := _best(xs, ys, grid, length)):
            return found
    return None


def _corners(grid: Grid, length: int) -> tuple[Grid, Grid]:
    """The rows and columns of points from which two edges of this length set out."""
    upright = _edge_ends(grid, length)
    level = _edge_ends(grid.T, length).T
    ys, xs = (upright & level).nonzero()
    return ys + 1, xs + 1


def _edge_ends(grid: Grid, length: int) -> Mask:
    """For each point between four pixels, whether an edge runs that far up or down from it."""
    edges = np.pad(grid[:, 1:] != grid[:, :-1], ((length - 1, length - 1), (0, 0)))
    count = len(edges) - length + 1
    long: Mask = reduce(np.logical_and, (edges[step : step + count] for step in range(length)))
    return long[:-length] | long[length:]


def _best(xs: Grid, ys: Grid, grid: Grid, least_pitch: int) -> Lattice | None:
    height, width = grid.shape
    pairs = product(_rulings(xs, width, least_pitch), _rulings(ys, height, least_pitch))
    for across, down in sorted(pairs, key=lambda pair: -_fit(*pair)):
        if _is_board(across, down, xs, ys):
            pitch, offset = (across.pitch, down.pitch), (across.start, down.start)
            gap = across.gap, down.gap
            return Lattice(pitch, offset, across.tiles(width), down.tiles(height), gap)
    return None


def _rulings(places: Grid, size: int, least_pitch: int) -> list[Ruling]:
    """The rulings that best fit these places along one axis."""
    lines, counts = np.unique(places, return_counts=True)
    scored = []
    for pitch in range(max(least_pitch, MIN_PITCH), min(size // 3, MAX_PITCH) + 1):
        share = np.bincount(lines % pitch, counts, pitch) / len(places)
        first, second = np.argsort(-share, kind="stable")[:2].tolist()
        scored.append((share[first] - 1 / pitch, pitch, first, 0))
        gap = min((first - second) % pitch, (second - first) % pitch)
        is_tile = gap >= MIN_PITCH and pitch == 3 * gap
        if gap * 2 < pitch and not is_tile and share[second] * 2 > share[first]:
            start = first if (first - second) % pitch == gap else second
            scored.append((share[first] + share[second] - 2 / pitch, pitch, start, gap))
    rulings = []
    for _, pitch, start, gap in sorted(scored, reverse=True)[:SHORTLIST]:
        phase = (start - places) % pitch
        rulings.append(Ruling(pitch, start, gap, (phase == 0) | (phase == gap)))
    return rulings


def _fit(across: Ruling, down: Ruling) -> float:
    """How well the two rulings explain the corners."""
    hits = int(np.count_nonzero(across.hits & down.hits))
    return hits / len(across.hits) - across.chance * down.chance


def _is_board(across: Ruling, down: Ruling, xs: Grid, ys: Grid) -> bool:
    fit, hits = _fit(across, down), across.hits & down.hits
    xs, ys = xs[hits], ys[hits]
    if fit < CROWDED_FIT or len(xs) < MIN_CORNERS:
        return False
    to_a_tile = len(xs) / ((np.ptp(xs) // across.pitch + 1) * (np.ptp(ys) // down.pitch + 1))
    if to_a_tile < SPARSE or (across.pitch, across.gap) != (down.pitch, down.gap):
        needed = STRICT_FIT
    else:
        needed = CROWDED_FIT if to_a_tile >= CROWDED else LEAST_FIT
    return fit >= needed and across.is_dense(xs) and down.is_dense(ys)
