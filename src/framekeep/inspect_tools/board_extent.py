"""Cuts a lattice that spans the frame down to the board, which is where the floor is."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask, Move, bounds
from framekeep.inspect_tools.changes.regions import blobs, colours_of
from framekeep.inspect_tools.lattice import Lattice
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.tiles import TileGrid

MIN_TILES = 3
"""Along each side of a board."""
MAX_TILES = 128
"""Along each side of the view. A finer lattice is that of smooth motion, or of enlarged pixels."""
BAR_SHARE = 1 / 6
"""The most of the frame's height or width that the status bars along one side take."""
BAR_EDGE = 0.7
"""The share of a line across the frame at which the colour changes, where a bar ends."""
COMMON = 0.2
"""A colour in this share of the view's rim, or of the tiles around a board, is of the outside."""
DRAWN = 0.3
"""The share of a tile that must be of other colours for the tile to be part of the board."""
LEAST_FLOOR = 0.3
"""The share of a board that its floor must have."""
WALLS_TO_FLOOR = 3
"""A colour that was walked on is only a part of the floor if another has this many times more."""
MANY_COLOURS = 3
"""A rim with this many common colours is itself of tiles, and no surround."""
MOST = 0.8


def board_extent(grid: Grid, lattice: Lattice, moves: Sequence[Move]) -> TileGrid | None:
    """The board's tiles, or None if it is unclear where they end.

    The floor is the colour that moves have uncovered, or else that of most tiles, the surround's
    aside. Where things walk on the surround, the board is all that it spans between the bars.
    """
    view = _without_bars(grid)
    tiles = whole_tiles(lattice, view)
    if tiles is None or max(tiles.columns, tiles.rows) > MAX_TILES:
        return None
    pixels = _by_tile(grid, tiles)
    main = np.array([[colours_of(tile)[0] for tile in row] for row in pixels])
    surround = _rim_colours(grid[view.slices])
    trodden = [box for move in moves if (box := tiles.under(move.source))]
    extent = _chequered(main) or _floored(pixels, main, surround, trodden)
    extent = extent or _patchwork(pixels, main, surround)
    if extent is None:
        return None
    board = TileGrid(_centred(tiles.pixels(extent), lattice, view), extent.width, extent.height)
    if min(extent.width, extent.height) < MIN_TILES:
        return None
    if moves:
        held = sum(board.under(move.target) is not None for move in moves)
        return board if held >= MOST * len(moves) else None
    middle = Box(view.x + view.width // 2, view.y + view.height // 2, 1, 1)
    return board if board.box.overlaps(middle) else None


def _centred(box: Box, lattice: Lattice, view: Box) -> Box:
    """The board with each gap shared by the tiles on its two sides, as far as the view has room."""
    across, down = (min(lattice.gap[axis] // 2, box[axis] - view[axis]) for axis in (0, 1))
    return box.shifted(-across, -down)


def _floored(pixels: Grid, main: Grid, surround: list[int], trodden: Sequence[Box]) -> Box | None:
    """The tiles that the floor spans. `main` has each tile's commonest colour."""
    inner = [colour for colour in colours_of(main) if colour not in surround]
    walked = {colour for box in trodden for colour in colours_of(main[box.slices])}
    floors = [colour for colour in colours_of(main) if colour in walked] if trodden else inner
    if not floors:
        return None
    is_floor, drawn = main == floors[0], ~np.isin(main, surround)
    if floors[0] in surround:
        return _grown(is_floor, pixels, set(surround) - {floors[0]})
    if WALLS_TO_FLOOR * is_floor.sum() < (main == inner[0]).sum():
        return None
    patterns, counts = np.unique(pixels[is_floor], axis=0, return_counts=True)
    is_floor |= (pixels == patterns[counts.argmax()]).mean(axis=2) >= MOST
    is_floor &= _group_with_most(drawn, is_floor)
    extent = _grown(is_floor, pixels, set(surround))
    holds_most = drawn[extent.grown(1).slices].sum() >= MOST * drawn.sum()
    is_clear = is_floor.sum() >= LEAST_FLOOR * extent.area and (trodden or holds_most)
    return extent if is_clear else None


def _without_bars(grid: Grid) -> Box:
    """The frame less the strips along its sides that a straight edge across it sets off."""
    top, bottom = _bar_height(grid), len(grid) - _bar_height(grid[::-1])
    columns = grid[top:bottom].T
    left, right = _bar_height(columns), len(columns) - _bar_height(columns[::-1])
    return Box(left, top, right - left, bottom - top)


def _bar_height(grid: Grid) -> int:
    """That of the strip at the top which ends in a plain row, or 0."""
    rows = grid[: int(len(grid) * BAR_SHARE) + 1]
    changes = rows[1:] != rows[:-1]
    across = (changes.mean(axis=1) >= BAR_EDGE) & changes[:, 0] & changes[:, -1]
    plain = (rows[:-1] == rows[:-1, :1]).mean(axis=1) >= BAR_EDGE
    edges = np.flatnonzero(across & plain)
    return int(edges[0]) + 1 if edges.size else 0


def whole_tiles(lattice: Lattice, view: Box) -> TileGrid | None:
    """Those of the lattice that lie within the view. The last need no gap after them."""
    spans = []
    for axis, (start, end) in enumerate(((view.x, view.right), (view.y, view.bottom))):
        pitch = lattice.pitch[axis]
        first = start + (lattice.offset[axis] - start) % pitch
        spans.append((first, (end - first + lattice.gap[axis]) // pitch))
    (x, columns), (y, rows) = spans
    if min(columns, rows) < MIN_TILES:
        return None
    return TileGrid(Box(x, y, columns * lattice.pitch[0], rows * lattice.pitch[1]), columns, rows)


def _by_tile(grid: Grid, tiles: TileGrid) -> Grid:
    """For each row and column, the tile's pixels."""
    width, height = tiles.pitch
    part = np.pad(grid, ((0, height), (0, width)), "edge")[tiles.box.slices]
    by_tile = part.reshape(tiles.rows, height, tiles.columns, width).swapaxes(1, 2)
    return by_tile.reshape(tiles.rows, tiles.columns, -1)


def _rim_colours(view: Grid) -> list[int]:
    rim = np.concatenate([view[0], view[-1], view[:, 0], view[:, -1]])
    colours, counts = np.unique(rim, return_counts=True)
    common: list[int] = colours[counts >= COMMON * rim.size].tolist()
    return common


def _chequered(main: Grid) -> Box | None:
    """The rectangle that is filled with tiles of two colours in turn, as a chessboard is."""
    differs = np.zeros(main.shape, bool)
    differs[:-1, :-1] = (
        (main[:-1, :-1] == main[1:, 1:])
        & (main[1:, :-1] == main[:-1, 1:])
        & (main[:-1, :-1] != main[1:, :-1])
    )
    if not differs.any():
        return None
    crossings = _group_with_most(differs, differs)
    box = bounds(crossings)
    if min(box[2:]) < MIN_TILES or crossings[box.slices].mean() < 0.5:
        return None
    return box._replace(width=box.width + 1, height=box.height + 1)


def _patchwork(pixels: Grid, main: Grid, surround: list[int]) -> Box | None:
    """The rectangle that is filled with plain tiles, most of them unlike their neighbours."""
    drawn = ~np.isin(main, surround if len(surround) < MANY_COLOURS else [])
    if not drawn.any():
        return None
    box = bounds(_group_with_most(drawn, drawn))
    plain = (pixels == main[..., None]).mean(axis=2) >= MOST
    is_filled = drawn[box.slices].all() and plain[box.slices].mean() >= MOST
    block = main[box.slices]
    is_motley = 2 * np.count_nonzero(block[1:] != block[:-1]) > block[1:].size
    return box if is_filled and is_motley else None


def _group_with_most(tiles: Mask, counted: Mask) -> Mask:
    """The group of touching tiles that holds most of the counted ones. Failing that, all."""
    for box, group in blobs(tiles, tiles.size) or []:
        if (group & counted[box.slices]).sum() >= MOST * counted.sum():
            chosen = np.zeros_like(tiles)
            chosen[box.slices] = group
            return chosen
    return tiles


def _grown(is_floor: Mask, pixels: Grid, surround: set[int]) -> Box:
    """The floor's box, with any tile beside the floor on which something other than wall stands."""
    box = bounds(is_floor)
    ring = np.zeros_like(is_floor)
    ring[box.grown(1).slices] = True
    ring[box.slices] = False
    seen = Counter(colour for tile in pixels[ring] for colour in np.unique(tile).tolist())
    walls = {colour for colour, count in seen.items() if count >= COMMON * ring.sum()}
    drawn = (~np.isin(pixels, list(walls | surround))).mean(axis=2) >= DRAWN
    around = np.pad(is_floor, 1)
    beside = around[2:, 1:-1] | around[:-2, 1:-1] | around[1:-1, 2:] | around[1:-1, :-2]
    return bounds(is_floor | (drawn & beside))
