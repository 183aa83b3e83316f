"""Puts the differences between two frames into an account short enough to read."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from framekeep.inspect_tools.changes.facts import (
    Diff,
    Move,
    Patch,
    Scroll,
    Step,
    answers,
    boxes_of,
    hull,
    is_first,
)
from framekeep.inspect_tools.changes.habits import Habits
from framekeep.inspect_tools.changes.objects import Objects, follow
from framekeep.inspect_tools.changes.scroll import steadied
from framekeep.shared.grouping import group_by

MAX_FACTS = 5
MAX_BESIDE_SCROLL = 4
CROWD = 7
"""Up to this many kinds of object that moved are each named."""


def explain(
    step: Step, objects: Objects, habits: Habits, scroll: Scroll | None = None
) -> tuple[Diff, Objects]:
    """A whole account of the step's changed pixels, and the objects as they are after it."""
    if scroll:
        diff, objects = explain(
            steadied(step, scroll), objects.shifted(scroll.dx, scroll.dy), habits
        )
        return replace(diff, scroll=scroll), objects
    if not step.changed.any():
        return Diff(), objects
    moves, patches, objects = follow(step, objects)
    return Diff(moves=_grouped(habits.marked(moves)), patches=habits.marked(patches)), objects


def shortened(diff: Diff, most: int = MAX_FACTS) -> Diff:
    """The account with its first facts only, and any more that are new or answer to the player.

    A single extra fact is kept, since "1 more" would take as many words.
    """
    most = min(most, MAX_BESIDE_SCROLL) if diff.scroll else most
    if len(diff.moves) + len(diff.patches) <= most:
        return diff
    facts = diff.facts
    leading = sum(answers(fact) or is_first(fact) for fact in facts)
    most = max(most, leading)
    if len(facts) + len(diff.left_out) <= most + 1 or len(facts) <= most:
        return diff
    left_out = [hull(boxes_of(fact)) for fact in facts[most:]]
    return replace(
        diff,
        moves=tuple(fact for fact in facts[:most] if not isinstance(fact, Patch)),
        patches=tuple(fact for fact in facts[:most] if isinstance(fact, Patch)),
        left_out=(*left_out, *diff.left_out),
    )


def _grouped(moves: Sequence[Move]) -> tuple[tuple[Move, ...], ...]:
    """Lookalikes that moved alike share a phrase. In a crowd, so do unlike things.

    Two things of one colouring and of different sizes are not lookalikes.
    """

    def way(move: Move) -> Hashable:
        return move.offset, move.spin, move.partly_hidden, move.count, move.back_at_start

    if len(moves) == 1:
        return (tuple(moves),)
    alike = group_by(moves, lambda move: (way(move), frozenset(move.colours)))
    if len(alike) > CROWD:
        alike = group_by(moves, lambda move: (way(move), frozenset([move.answers])))
    groups: list[tuple[Move, ...]] = []
    for group in alike.values():
        unlike_pair = len(group) == 2 and group[0].target[2:] != group[1].target[2:]
        groups += [(move,) for move in group] if unlike_pair else [tuple(group)]
    return tuple(sorted(groups, key=lambda group: -sum(move.size for move in group)))
