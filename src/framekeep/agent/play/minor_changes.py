"""Which of a step's changes a folded plan may leave without words of their own."""

from collections.abc import Sequence
from itertools import islice

from framekeep.agent.play.movers import PlayedStep
from framekeep.inspect_tools.changes import Diff, Fact, Patch
from framekeep.inspect_tools.changes.diff import shortened
from framekeep.inspect_tools.changes.facts import answers, boxes_of, is_first
from framekeep.inspect_tools.changes.text import BRIEF_FACTS
from framekeep.inspect_tools.render.geometry import Box

RECURRING = 3
"""A place keeps changing if it does so in this many of a plan's steps."""


def minor_changes(step: PlayedStep, plan: Sequence[PlayedStep], level_over: bool) -> Diff:
    """The part of a step's diff that is minor.

    A minor change is not new, does not answer to the player, and is vague or finds no room in a
    brief report. It also comes with a scroll, or is of a level that the plan finished, or lies in
    a place that keeps changing, or is a scrap beside something that moved.
    """
    diff = step.diff
    brief = shortened(diff, BRIEF_FACTS).facts

    def is_noise(boxes: Sequence[Box]) -> bool:
        if level_over or diff.scroll:
            return True
        return all(_is_scrap(box, diff) or _keeps_changing(box, plan) for box in boxes)

    def is_minor(fact: Fact) -> bool:
        if answers(fact) or is_first(fact):
            return False
        unclear = fact not in brief or (len(brief) > 1 and _is_vague(fact))
        return unclear and is_noise(boxes_of(fact))

    return Diff(
        moves=tuple(filter(is_minor, diff.moves)),
        patches=tuple(filter(is_minor, diff.patches)),
        left_out=diff.left_out if is_noise(diff.left_out) else (),
    )


def _is_vague(fact: Fact) -> bool:
    if not isinstance(fact, Patch) or fact.other:
        return False
    return fact.kind == "changed" or (fact.kind == "recoloured" and len(fact.old + fact.new) > 2)


def _is_scrap(box: Box, diff: Diff) -> bool:
    moves = (move for group in diff.moves for move in group)
    return any(box.touches(move.span) and 2 * box.area < move.target.area for move in moves)


def _keeps_changing(box: Box, plan: Sequence[PlayedStep]) -> bool:
    steps = (step for step in plan if any(map(box.overlaps, step.unsteered_places)))
    return len(list(islice(steps, RECURRING))) == RECURRING
