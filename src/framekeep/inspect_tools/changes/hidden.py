"""Finds shapes of one colour that moved while partly behind something else."""

from itertools import product

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask, Move, bounds, overlap
from framekeep.inspect_tools.changes.matching import Piece, find_pieces
from framekeep.inspect_tools.changes.regions import few_colours
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

LEAST_SEEN = 9
"""Pixels that must be seen both before and after; also more than half of the shape."""
MAX_COLOURS = 8
MAX_PAIRS = 12


def find_hidden_moves(before: Grid, after: Grid, changed: Mask) -> list[Move]:
    """Moves that explain some of the changed pixels."""
    if not changed.any():
        return []
    lost, gained = (few_colours(grid[changed], MAX_COLOURS) for grid in (before, after))
    if len(colours := set(lost) & set(gained)) < 2:
        return []
    old, new = (
        [p for p in find_pieces(grid, changed) if p.colour in colours and p.size >= LEAST_SEEN]
        for grid in (before, after)
    )
    pairs = sorted(filter(_could_be_one, product(old, new)), key=lambda pair: -pair[0].size)
    moves = []
    taken: set[Piece] = set()
    for was, now in pairs[:MAX_PAIRS]:
        if taken.isdisjoint((was, now)) and (move := _best_move(was, now, before, after)):
            taken |= {was, now}
            moves.append(move)
    return moves


def without_hidden(moves: list[Move], before: Grid, after: Grid, changed: Mask) -> Mask:
    """The changed pixels that these partly hidden moves do not explain."""
    rest = changed.copy()
    for move in moves:
        for box, grid in ((move.source, before), (move.target, after)):
            rest[box.slices] &= ~(move.mask & (grid[box.slices] == move.colours[0]))
    return rest


def _could_be_one(pair: tuple[Piece, Piece]) -> bool:
    was, now = pair
    return (
        was.colour == now.colour
        and was.size < 2 * now.size < 4 * was.size
        and was.box.grown(min(was.box[2:])).touches(now.box)
    )


def _best_move(was: Piece, now: Piece, before: Grid, after: Grid) -> Move | None:
    """A shift under which each piece lacks only what something other than ground could hide.

    Where several fit, there is a move only if the shortest also has most pixels to show for it.
    """
    had, have = np.zeros(before.shape, bool), np.zeros(before.shape, bool)
    had[was.box.slices], have[now.box.slices] = was.mask, now.mask
    vacated, entered = after[had & ~have], before[have & ~had]
    behind = few_colours(np.concatenate([vacated, entered]), MAX_COLOURS)
    if not (vacated.size and entered.size and behind):
        return None
    if np.count_nonzero(before == behind[0]) < np.count_nonzero(before == was.colour):
        return None  # The piece is itself the ground.
    around = was.box.grown(1).slices
    if not ((before[around] == behind[0]) & (after[around] == behind[0])).any():
        return None  # It was recoloured.
    fits = {}
    across = {0, now.box.x - was.box.x, now.box.right - was.box.right}
    down = {0, now.box.y - was.box.y, now.box.bottom - was.box.bottom}
    for dx, dy in product(across, down):
        source, target = overlap(before.shape, dx, dy)
        shape = had[source] | have[target]
        seen = int(np.count_nonzero(had[source] & have[target]))
        on_ground = (before[source] == behind[0]) | (after[target] == behind[0])
        enough = seen >= LEAST_SEEN and seen * 2 > np.count_nonzero(shape)
        if (dx or dy) and enough and not (shape & on_ground).any():
            fits[_as_move(shape, dx, dy, was.colour)] = seen
    shortest = min(fits, key=lambda move: sum(map(abs, move.offset)), default=None)
    return shortest if shortest and fits[shortest] == max(fits.values()) else None


def _as_move(shape: Mask, dx: int, dy: int, colour: int) -> Move:
    """`shape` spans the part of the frame that stays in view after the shift."""
    box = bounds(shape)
    source = Box(box.x + max(-dx, 0), box.y + max(-dy, 0), box.width, box.height)
    return Move(source, source.shifted(dx, dy), shape[box.slices], (colour,), partly_hidden=True)
