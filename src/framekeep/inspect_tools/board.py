"""Guesses where a level's board is and how it is tiled, from edges and from how things move."""

from collections import Counter
from collections.abc import Sequence

from framekeep.inspect_tools.board_extent import board_extent, whole_tiles
from framekeep.inspect_tools.changes.facts import Move
from framekeep.inspect_tools.lattice import Lattice, find_lattice
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.tiles import TileGrid
from framekeep.shared.game import Frame

MIN_STEPS = 4
MIN_STEP = 2
AGREEMENT = 0.8
"""The share of moves that must be whole steps, and that must keep to the same lines."""


def suggest_grid(frame: Frame, moves: Sequence[Move] = ()) -> TileGrid | None:
    """The board of a frame, given the moves seen on it. None where the evidence is thin."""
    grid = as_grid(frame)
    lattice, step = find_lattice(frame), common_step(moves)
    if step and lattice and lattice.pitch == (step, step):
        if _straddle(moves, lattice) and not _is_ruled(grid, moves, lattice):
            lattice = _from_steps(grid, moves, step)  # The edges are those of scenery.
    elif step:
        if lattice and all(step % pitch == 0 for pitch in lattice.pitch):
            return None  # Things may stride over several tiles, or only fill part of one.
        lattice = _from_steps(grid, moves, step)
    return board_extent(grid, lattice, _straight(moves)) if lattice else None


def frame_of_tiles(frame: Frame) -> TileGrid | None:
    """The tiles that a frame's edges show, continued over all of it."""
    lattice = find_lattice(frame)
    return whole_tiles(lattice, Box(0, 0, frame.shape[1], frame.shape[0])) if lattice else None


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


def _straddle(moves: Sequence[Move], lattice: Lattice) -> bool:
    """Whether nearly all moves end across a tile's edge, though what moved would fit within one."""

    def is_across(box: Box, axis: int) -> bool:
        pitch, gap, length = lattice.pitch[axis], lattice.gap[axis], box[axis + 2]
        return length <= pitch < (box[axis] - lattice.offset[axis] + gap) % pitch + length - gap

    ends = [move.target for move in _straight(moves)]
    return sum(is_across(box, 0) or is_across(box, 1) for box in ends) >= AGREEMENT * len(ends)


def _is_ruled(grid: Grid, moves: Sequence[Move], lattice: Lattice) -> bool:
    """Whether a tile's edge shows across a place that was left, so that it is the floor's own."""

    def shows_edge(box: Box, axis: int) -> bool:
        lines = grid[box.slices] if axis else grid[box.slices].T
        at = (lattice.offset[axis] - box[axis]) % lattice.pitch[axis]
        return 0 < at < len(lines) and bool((lines[at - 1] != lines[at]).all())

    return any(shows_edge(move.source, axis) for move in _straight(moves) for axis in (0, 1))


def _from_steps(grid: Grid, moves: Sequence[Move], step: int) -> Lattice | None:
    """Tiles of the size of a step, placed so that what moves sits in the middle of its own."""
    if all(2 * max(move.target[2:]) <= step for move in _straight(moves)):
        return None  # So small a thing may be taking two tiles at a stride.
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
