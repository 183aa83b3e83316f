"""Puts the differences between two frames into an account short enough to read."""

from collections import defaultdict

from framekeep.inspect_tools.changes.facts import Diff, Grid, Mask, Move, Patch, hull
from framekeep.inspect_tools.changes.moves import find_moves
from framekeep.inspect_tools.changes.patches import find_patches, plain_patches
from framekeep.inspect_tools.changes.scroll import find_scroll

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
    account = Diff(moves=_grouped(moves), patches=find_patches(before, after, rest))
    return shortened(account, MAX_FACTS)


def shortened(account: Diff, most: int) -> Diff:
    """The account with its first facts only: moves, and then patches.

    One fact is not left out alone, since to say so takes as many words as to give it.
    """
    facts: list[tuple[Move, ...] | Patch] = [*account.moves, *account.patches]
    if len(facts) + len(account.left_out) <= most + 1:
        return account
    left_out = [
        hull(fact.boxes if isinstance(fact, Patch) else (move.span for move in fact))
        for fact in facts[most:]
    ]
    moves = account.moves[:most]
    patches = account.patches[: most - len(moves)]
    return Diff(account.scroll, moves, patches, (*left_out, *account.left_out))


def _grouped(moves: list[Move]) -> tuple[tuple[Move, ...], ...]:
    alike = defaultdict(list)
    for move in moves:
        alike[move.offset, move.spin, move.partly_hidden].append(move)
    groups: list[tuple[Move, ...]] = []
    for group in alike.values():
        unlike = len({frozenset(move.colours) for move in group}) > 1
        groups += [(move,) for move in group] if unlike and len(group) <= FEW else [tuple(group)]
    return tuple(sorted(groups, key=lambda group: -sum(move.size for move in group)))
