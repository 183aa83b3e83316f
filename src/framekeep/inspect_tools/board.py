"""Guesses where a level's board is and how it is tiled, from edges and from how things move."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask, Move, bounds
from framekeep.inspect_tools.changes.regions import blobs, colours_of
from framekeep.inspect_tools.lattice import Lattice, find_lattice, outlined_tiles
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.tiles import TileGrid
from framekeep.shared.game import Frame

MIN_STEPS = 4
MIN_STEP = 2
AGREEMENT = 0.8
"""The share of moves that must be whole steps, and that must keep to the same lines."""
MIN_TILES = 3
"""Along each side of a board."""
DRAWN = 0.4
"""The share of a tile that must differ from the surround for the tile to be part of a board."""
DOMINANT = 0.6
"""The share of drawn tiles that one group must have to be the board, leaving the others out."""


def suggest_grid(frame: Frame, moves: Sequence[Move] = ()) -> TileGrid | None:
    """The board of a frame, given the moves seen on it. None where the evidence is thin."""
    grid = as_grid(frame)
    lattice, step = find_lattice(frame), common_step(moves)
    if step and not (lattice and all(step % pitch == 0 for pitch in lattice.pitch)):
        lattice = _from_steps(grid, moves, step)
    return _board(grid, lattice, [move.source for move in moves]) if lattice else None


def common_step(moves: Sequence[Move]) -> int | None:
    """The length of the usual move along one axis, if nearly all are multiples of it."""
    lengths = [abs(move.dx or move.dy) for move in _straight(moves)]
    if len(lengths) < MIN_STEPS:
        return None
    [(step, count)] = Counter(lengths).most_common(1)
    whole = sum(length % step == 0 for length in lengths)
    sure = count >= MIN_STEPS and whole >= AGREEMENT * len(lengths)
    return step if sure and step >= MIN_STEP else None


def _straight(moves: Sequence[Move]) -> list[Move]:
    return [move for move in moves if bool(move.dx) != bool(move.dy) and not move.partly_hidden]


def _from_steps(grid: Grid, moves: Sequence[Move], step: int) -> Lattice | None:
    """Tiles of the size of a step, placed so that what moves sits in the middle of its own."""
    starts = Counter(
        (_start(box.x, box.width, step), _start(box.y, box.height, step))
        for box in (move.target for move in _straight(moves))
    )
    [((left, top), count)] = starts.most_common(1)
    if count < AGREEMENT * starts.total():
        return None
    height, width = grid.shape
    return Lattice((step, step), (left, top), (width - left) // step, (height - top) // step)


def _start(start: int, length: int, step: int) -> int:
    return (start - -length % step // 2) % step


def _board(grid: Grid, lattice: Lattice, left: Sequence[Box]) -> TileGrid | None:
    """The lattice, cut down to the board. `left` holds the places that things have moved from."""
    if min(lattice.columns, lattice.rows) < MIN_TILES:
        return None
    size = lattice.columns * lattice.pitch[0], lattice.rows * lattice.pitch[1]
    whole = TileGrid(Box(*lattice.offset, *size), lattice.columns, lattice.rows)
    extent = _filled_block(outlined_tiles(grid, lattice)) or _drawn_extent(grid, whole, left)
    if min(extent.width, extent.height) < MIN_TILES:
        return None
    return TileGrid(whole.pixels(extent), extent.width, extent.height)


def _filled_block(tiles: Mask) -> Box | None:
    """The rectangle that most of these tiles fill, as a chessboard's do."""
    group = _dominant(tiles)
    if group is None or min(group[2:]) < MIN_TILES:
        return None
    return group if tiles[group.slices].mean() >= AGREEMENT else None


def _drawn_extent(grid: Grid, whole: TileGrid, left: Sequence[Box]) -> Box:
    """The tiles on which the board is drawn. All of them, if things walk on the surround."""
    drawn, walked = _drawn_tiles(grid, whole), np.zeros((whole.rows, whole.columns), bool)
    for tiles in filter(None, map(whole.under, left)):
        walked[tiles.slices] = True
    if (walked & ~drawn).any() or not drawn.any():
        return whole.whole
    return _dominant(drawn) or bounds(drawn)


def _dominant(tiles: Mask) -> Box | None:
    """The box of the group of touching tiles that holds most of them, if one does."""
    groups = blobs(tiles, tiles.size) or []
    return next((box for box, group in groups if group.sum() >= DOMINANT * tiles.sum()), None)


def _drawn_tiles(grid: Grid, tiles: TileGrid) -> Mask:
    """Which tiles differ from the surround: the commonest colour near the frame's edge."""
    inset = max(grid.shape) // 32
    inner = grid[inset : grid.shape[0] - inset, inset : grid.shape[1] - inset]
    surround = colours_of(np.concatenate([inner[0], inner[-1], inner[:, 0], inner[:, -1]]))[0]
    differs = np.zeros((tiles.box.height, tiles.box.width), bool)
    part = grid[tiles.box.slices] != surround
    differs[: part.shape[0], : part.shape[1]] = part
    by_tile = differs.reshape(tiles.rows, -1, tiles.columns, tiles.box.width // tiles.columns)
    return np.asarray(by_tile.mean(axis=(1, 3)) >= DRAWN)
