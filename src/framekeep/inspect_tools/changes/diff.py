"""Puts the differences between two frames into an account short enough to read."""

from framekeep.inspect_tools.changes.facts import Diff, Mask, Move, Patch, hull
from framekeep.inspect_tools.changes.moves import find_moves
from framekeep.inspect_tools.changes.patches import find_patches, plain_patches
from framekeep.inspect_tools.changes.scroll import find_scroll
from framekeep.inspect_tools.render.colours import Grid
from framekeep.shared.grouping import group_by

MAX_FACTS = 5
MAX_BESIDE_SCROLL = 2
FEW = 3
"""Up to this many different objects that moved the same way are each named."""


def explain(before: Grid, after: Grid, changed: Mask) -> Diff:
    """An account of the pixels in `changed`."""
    if not changed.any():
        return Diff()
    if scrolled := find_scroll(before, after, changed):
        scroll, rest = scrolled
        return shortened(Diff(scroll, patches=plain_patches(rest)), MAX_BESIDE_SCROLL)
    moves, rest = find_moves(before, after, changed)
    diff = Diff(moves=_grouped(moves), patches=find_patches(before, after, rest))
    return shortened(diff, MAX_FACTS)


def shortened(diff: Diff, most: int) -> Diff:
    """The account with its first facts only: moves, and then patches.

    One fact is not left out alone, since to say so takes as many words as to give it.
    """
    facts: list[tuple[Move, ...] | Patch] = [*diff.moves, *diff.patches]
    if len(facts) + len(diff.left_out) <= most + 1:
        return diff
    left_out = [
        hull(fact.boxes if isinstance(fact, Patch) else (move.span for move in fact))
        for fact in facts[most:]
    ]
    moves = diff.moves[:most]
    patches = diff.patches[: most - len(moves)]
    return Diff(diff.scroll, moves, patches, (*left_out, *diff.left_out))


def _grouped(moves: list[Move]) -> tuple[tuple[Move, ...], ...]:
    alike = group_by(moves, lambda move: (move.offset, move.spin, move.partly_hidden))
    groups: list[tuple[Move, ...]] = []
    for group in alike.values():
        unlike = len({frozenset(move.colours) for move in group}) > 1
        groups += [(move,) for move in group] if unlike and len(group) <= FEW else [tuple(group)]
    return tuple(sorted(groups, key=lambda group: -sum(move.size for move in group)))
