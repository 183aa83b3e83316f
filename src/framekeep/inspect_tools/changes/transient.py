"""Finds what showed only during an action's animation."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from framekeep.inspect_tools.changes.counter import Counter, without_counters
from framekeep.inspect_tools.changes.facts import Colours, Diff, Mask, Step, Transient, bounds, hull
from framekeep.inspect_tools.changes.habits import Amounts, Habits
from framekeep.inspect_tools.changes.regions import few_colours, main_colours
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.inspect_tools.render.geometry import Box

BATCH_PIXELS = 250_000
"""Small frames are compared many at a time, which is quicker."""
MAX_FLASHES = 8
MARGIN = 2
MAX_COLOURS = 16
MANY = -1
"""Stands for all the colours of a frame's passing pixels, where there are more than that."""


@dataclass(frozen=True)
class _Passing:
    """The pixels of one frame that match neither end and are not a reported change under way."""

    frame: int
    mask: Mask
    values: Grid
    amounts: Amounts

    @cached_property
    def box(self) -> Box:
        return bounds(self.mask)

    def is_local(self, step: Step, places: list[Box]) -> bool:
        """Whether it is centred on the click, or lies mostly at these places."""
        x, y, width, height = self.box
        if step.point and math.dist(step.point, (x + width // 2, y + height // 2)) < MARGIN:
            return True
        elsewhere = self.mask.copy()
        for box in places:
            elsewhere[box.grown(MARGIN).slices] = False
        return bool(2 * np.count_nonzero(elsewhere) < self.values.size)

    def amount(self, colours: list[int]) -> int:
        return sum(self.amounts.get(colour, 0) for colour in colours)

    def only(self, colours: list[int]) -> "_Passing":
        """With the pixels of these colours alone."""
        if self.amount(colours) == self.values.size:
            return self
        meant, mask = np.isin(self.values, colours), self.mask.copy()
        mask[self.mask] = meant
        return replace(self, mask=mask, values=self.values[meant])


def find_transient(
    step: Step, counters: tuple[Counter, ...], diff: Diff, habits: Habits
) -> tuple[Transient | None, Amounts]:
    """The frame with most that this action does not always show; and all that was shown."""
    most: dict[int, int] = {}
    best, best_rank, best_colours = None, (False, 0), list[int]()
    frames = list(_passing_frames(step, counters, diff))
    places = [box for patch in diff.patches for box in patch.boxes]
    places += [move.span for group in diff.moves for move in group if not move.back_at_start]
    for passing in frames:
        amounts = passing.amounts
        most |= {colour: max(n, most.get(colour, 0)) for colour, n in amounts.items()}
        unusual = _unusual(amounts, step, habits, local=False)
        if unusual and (diff.scroll or passing.is_local(step, places)):
            unusual = _unusual({c: amounts[c] for c in unusual}, step, habits, local=True)
        unseen = [colour for colour in unusual if not habits.has_shown(colour, amounts[colour])]
        rank = bool(unseen), passing.amount(unseen or unusual)
        if rank > best_rank:
            best, best_rank, best_colours = passing, rank, unseen or unusual
    if best is None:
        return None, most
    first, count = best_rank
    alike = (each for each in frames if 2 * each.amount(best_colours) >= count)
    shown = _sequence(each.only(best_colours) for each in alike) or [best.only(best_colours)]
    return Transient(
        tuple(each.frame for each in shown),
        tuple(each.box for each in shown),
        main_colours(np.concatenate([each.values for each in shown])),
        sum(each.values.size for each in shown) / step.after.size,
        first,
    ), most


def _unusual(amounts: Amounts, step: Step, habits: Habits, *, local: bool) -> list[int]:
    return [
        c for c, n in amounts.items() if not habits.always_shows(step.action, c, n, local=local)
    ]


def _sequence(frames: Iterable[_Passing]) -> list[_Passing]:
    """The first frame of each flash, if a few separate places flash one after another.

    Places that meet are one thing that spreads or travels, and give no sequence.
    """
    flashes: list[_Passing] = []
    last = None
    for each in frames:
        if last and each.box != last.box and each.box.touches(last.box):
            return []
        if not (last and each.box == last.box and each.frame == last.frame + 1):
            flashes.append(each)
        if len(flashes) > MAX_FLASHES:
            return []
        last = each
    return flashes if len({each.box for each in flashes}) > 1 else []


def _passing_frames(step: Step, counters: tuple[Counter, ...], diff: Diff) -> Iterator[_Passing]:
    before, after = (without_counters(grid, counters) for grid in (step.before, step.after))
    expected = _under_way(diff, before, after)
    frames = [each for each in enumerate(step.animation) if each[1].shape[:2] == after.shape]
    for batch in itertools.batched(frames, max(BATCH_PIXELS // after.size, 1)):
        grids = np.stack([as_grid(frame) for _, frame in batch])
        plain = without_counters(grids, counters)
        masks = (plain != before) & (plain != after)
        for box, colours in expected:
            area = (..., *box.slices)
            if (inside := masks[area]).any():
                for colour in colours:
                    inside &= grids[area] != colour
        for index in masks.any(axis=(1, 2)).nonzero()[0]:
            values = grids[index][masks[index]]
            colours = few_colours(values, MAX_COLOURS)
            amounts = {colour: int(np.count_nonzero(values == colour)) for colour in colours}
            yield _Passing(batch[index][0], masks[index], values, amounts or {MANY: values.size})


def _under_way(diff: Diff, before: Grid, after: Grid) -> list[tuple[Box, Colours]]:
    """Places, each with the colours that a change half done would put there."""
    if diff.scroll:
        whole = Box(0, 0, after.shape[1], after.shape[0])
        return [(whole, few_colours(np.concatenate([before, after]).ravel(), MAX_COLOURS))]
    expected = [(box, patch.old + patch.new) for patch in diff.patches for box in patch.boxes]
    for patch in diff.patches:
        if patch.other and patch.cover:
            expected.append((hull((*patch.boxes, patch.other)), patch.old + patch.new))
    for group in diff.moves:
        for move in group:
            colours = few_colours(before[move.source.slices].ravel(), MAX_COLOURS)
            expected.append((move.span.grown(min(move.source[2:])), move.colours))
            expected.append((move.span, tuple(set(colours) - set(move.colours))))
    return expected
