"""Puts the differences between two frames into an account short enough to read."""

from collections import defaultdict

from framekeep.inspect_tools.changes.facts import Account, Box, Grid, Mask, Move, Patch
from framekeep.inspect_tools.changes.moves import find_moves
from framekeep.inspect_tools.changes.patches import find_patches, plain_patches
from framekeep.inspect_tools.changes.scroll import find_scroll

MOST_FACTS = 6
MOST_BESIDE_SCROLL = 3
FEW = 3
"""Up to this many different objects that moved the same way are each named."""


def explain(before: Grid, after: Grid, changed: Mask) -> Account:
    """An account of the pixels in `changed`."""
    if not changed.any():
        return Account()
    if scrolled := find_scroll(before, after, changed):
        scroll, rest = scrolled
        return shortened(Account(scroll, patches=plain_patches(rest)), MOST_BESIDE_SCROLL)
    moves, rest = find_moves(before, after, changed)
    account = Account(moves=_grouped(moves), patches=find_patches(before, after, rest))
    return shortened(account, MOST_FACTS)


def shortened(account: Account, most: int) -> Account:
    """The account with at most this many groups of moves and patches, the largest kept."""
    facts: list[tuple[Move, ...] | Patch] = [*account.moves, *account.patches]
    facts.sort(key=lambda fact: -sum(box.area for box in _boxes(fact)))
    left_out = [*account.left_out]
    for fact in facts[most:]:
        left_out += fact.boxes if isinstance(fact, Patch) else (move.span for move in fact)
    return Account(
        account.scroll,
        tuple(fact for fact in facts[:most] if isinstance(fact, tuple)),
        tuple(fact for fact in facts[:most] if isinstance(fact, Patch)),
        tuple(left_out),
    )


def _boxes(fact: tuple[Move, ...] | Patch) -> list[Box]:
    if isinstance(fact, Patch):
        return list(fact.boxes)
    return [box for move in fact for box in (move.source, move.target)]


def _grouped(moves: list[Move]) -> tuple[tuple[Move, ...], ...]:
    alike = defaultdict(list)
    for move in moves:
        alike[move.offset, move.spin, move.partly_hidden].append(move)
    groups: list[tuple[Move, ...]] = []
    for group in alike.values():
        unlike = len({frozenset(move.colours) for move in group}) > 1
        groups += [(move,) for move in group] if unlike and len(group) <= FEW else [tuple(group)]
    return tuple(groups)
