"""Finds objects that moved, keeping only the pairings that a person would believe."""

from dataclasses import replace
from functools import cache

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask, Move, bounds, overlap
from framekeep.inspect_tools.changes.hidden import find_hidden_moves, without_hidden
from framekeep.inspect_tools.changes.matching import SPECK, SPINS, match_objects
from framekeep.inspect_tools.changes.regions import blobs, colours_of, floor_colours
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

GROUND_RATIO = 3
"""A colour this many times as common as another is taken to lie behind it."""
STRIDE = 2
"""An object with a lookalike is believed to move at most this many times its own breadth."""
MAX_COMPLETED = 6
MAX_SCRAPS = 40
"""Bounds on the search for further parts of objects."""


def find_moves(before: Grid, after: Grid, changed: Mask) -> tuple[list[Move], Mask]:
    """The moves, and the changed pixels that they do not explain."""
    moves = match_objects(before, after, changed)
    moves = [move for move in moves if not _is_recolouring(move, before, after)]
    moves = _without_shadows(_without_ground(moves, before, after), changed)
    rest = _unexplained(moves, changed)
    if guesses := [move for move in moves if _is_guess(move, moves, rest)]:
        moves = [move for move in moves if move not in guesses]
        rest = _unexplained(moves, changed)
    for index, move in enumerate(moves[:MAX_COMPLETED]):
        if not move.spin and rest.any():
            moves[index] = _completed(move, before, after, rest)
            rest = _unexplained([moves[index]], rest)
    hidden = find_hidden_moves(before, after, rest)
    rest = without_hidden(hidden, before, after, rest)
    if parts := [move for move in moves + hidden if _is_a_part(move, before, after, rest)]:
        moves, hidden = ([move for move in kind if move not in parts] for kind in (moves, hidden))
        rest = without_hidden(hidden, before, after, _unexplained(moves, changed))
    had, have = _footprint(moves, changed.shape)
    return [_with_ground(move, before, after, had, have) for move in moves] + hidden, rest


def _footprint(moves: list[Move], shape: tuple[int, ...]) -> tuple[Mask, Mask]:
    """The pixels that these objects had, and those they have now."""
    had, have = np.zeros(shape, bool), np.zeros(shape, bool)
    for move in moves:
        had[move.source.slices] |= move.mask
        have[move.target.slices] |= SPINS[move.spin](move.mask)
    return had, have


def _unexplained(moves: list[Move], changed: Mask) -> Mask:
    had, have = _footprint(moves, changed.shape)
    return changed & ~(had | have)


def _is_recolouring(move: Move, before: Grid, after: Grid) -> bool:
    """Whether two plain shapes that stand apart have only exchanged colours."""
    if len(move.colours) > 1:
        return False
    left = after[move.source.slices][move.mask]
    met = before[move.target.slices][SPINS[move.spin](move.mask)]
    other = left[0]
    if (left != other).any() or (met != other).any():
        return False
    return int(np.count_nonzero(after[move.source.grown(1).slices] == other)) == move.size


def _without_ground(moves: list[Move], before: Grid, after: Grid) -> list[Move]:
    """Drops floor tiles and gaps, which seem to move the other way when an object takes a step."""
    if len(moves) < 2:
        return moves
    amount = cache(lambda colour: int(np.count_nonzero(before == colour)))

    def is_ground(move: Move) -> bool:
        swapped = colours_of(after[move.source.slices][move.mask])
        swapped += colours_of(before[move.target.slices][SPINS[move.spin](move.mask)])
        others = [colour for colour in swapped if colour not in move.colours]
        rarest = min(map(amount, move.colours))
        return bool(others) and rarest > GROUND_RATIO * max(map(amount, others))

    return [move for move in moves if not is_ground(move)] or moves


def _without_shadows(moves: list[Move], changed: Mask) -> list[Move]:
    """Drops small things that only seem to move, as a larger one hides and uncovers their like."""
    if len(moves) < 2:
        return moves
    kept: list[Move] = []
    rest = changed
    for move in moves:
        remaining = _unexplained([move], rest)
        if not kept or move.size * 2 > kept[0].size or (remaining != rest).any():
            kept.append(move)
        rest = remaining
    return kept


def _is_guess(move: Move, moves: list[Move], rest: Mask) -> bool:
    """Whether a speck or a long jump may as well be one thing mistaken for another."""
    larger = moves[: moves.index(move)]
    if move.size <= SPECK and any(move.source.touches(other.source) for other in larger):
        return True
    jumped = max(map(abs, move.offset)) > STRIDE * min(move.source[2:])
    if jumped and move.spin and move.mask.all() and len(move.colours) == 1:
        return True
    if not jumped and move.size > SPECK:
        return False
    around = sum(np.count_nonzero(rest[box.grown(1).slices]) for box in (move.source, move.target))
    if around * 3 >= move.size:
        return True
    others = [other for other in moves if other is not move]
    if not jumped or any(other.offset == move.offset for other in others):
        return False
    return any(set(other.colours[:2]) == set(move.colours[:2]) for other in others)


def _is_a_part(move: Move, before: Grid, after: Grid, rest: Mask) -> bool:
    """Whether so much more of its colour came and went that it may be a part of something."""
    lost, gained = (np.count_nonzero(grid[rest] == move.colours[0]) for grid in (before, after))
    return bool(min(lost, gained) * 2 >= move.size)


def _completed(move: Move, before: Grid, after: Grid, rest: Mask) -> Move:
    """Adds parts that went with the object but could not be told from what they touched.

    Amid changes that stay unexplained, such parts may belong to something else, and are not added.
    """
    dx, dy = move.offset
    source, target = overlap(rest.shape, dx, dy)
    along = np.zeros_like(rest)
    along[source] = rest[source] & rest[target] & (before[source] == after[target])
    whole, _ = _footprint([move], rest.shape)
    whole[move.source.slices] |= _inner_detail(move, before, after, rest)
    for box, mask in blobs(along, MAX_SCRAPS) or []:
        if box.touches(move.source):
            whole[box.slices] |= mask
    completed = _cut_to(bounds(whole), move, whole, before)
    if _unexplained([completed], rest)[completed.span.slices].any():
        return _cut_to(move.source, move, whole, before)
    return completed


def _cut_to(box: Box, move: Move, whole: Mask, before: Grid) -> Move:
    """The move, with the pixels of `whole` that lie in the box."""
    mask = whole[box.slices].copy()
    colours = tuple(dict.fromkeys(move.colours + colours_of(before[box.slices][mask])))
    return Move(box, box.shifted(*move.offset), mask, colours)


def _inner_detail(move: Move, before: Grid, after: Grid, rest: Mask) -> Mask:
    """Spots enclosed by the object that kept their colour, as in a pattern that repeats."""
    source, target = move.source.slices, move.target.slices
    enclosed = np.ones_like(move.mask)
    for axis in (0, 1):
        count = move.mask.cumsum(axis)
        enclosed &= (count > 0) & (count < move.mask.sum(axis, keepdims=True))
    detail: Mask = enclosed & (before[source] == after[target]) & (rest[source] | rest[target])
    return detail


def _with_ground(move: Move, before: Grid, after: Grid, had: Mask, have: Mask) -> Move:
    """Adds what the object hid and uncovered, where those differ and are not just the floor."""
    source, target = move.source.slices, move.target.slices
    hidden = colours_of(before[target][SPINS[move.spin](move.mask) & ~had[target]])
    shown = colours_of(after[source][move.mask & ~have[source]])
    if not hidden or not shown or move.offset == (0, 0):
        return move
    own = tuple(colour for colour in move.colours if colour not in hidden or colour not in shown)
    plain = own + floor_colours(before)
    return replace(
        move,
        colours=own or move.colours,  # Ground seen through a hole is not the object's colour.
        covers=tuple(colour for colour in hidden if colour not in shown + plain),
        uncovers=tuple(colour for colour in shown if colour not in hidden + plain),
    )
