"""Finds what showed only during an action's animation."""

from collections.abc import Sequence

import numpy as np

from framekeep.inspect_tools.changes.counter import Counter, without_counters
from framekeep.inspect_tools.changes.facts import Colours, Diff, Transient, bounds, hull
from framekeep.inspect_tools.changes.regions import few_colours, main_colours
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.game import Frame

MAX_EXPECTED = 16


def find_transient(
    before: Grid,
    after: Grid,
    animation: Sequence[Frame],
    counters: tuple[Counter, ...],
    diff: Diff,
) -> Transient | None:
    """The frame with most pixels that match neither end and are not the account under way."""
    before, after = without_counters(before, counters), without_counters(after, counters)
    expected = _under_way(diff, before, after)
    best, most = None, 0
    for number, frame in enumerate(animation):
        if frame.shape[:2] != after.shape:
            continue
        grid = as_grid(frame)
        plain = without_counters(grid, counters)
        passing = (plain != before) & (plain != after)
        if np.count_nonzero(passing) <= most:
            continue
        for box, colours in expected:
            for colour in colours:
                passing[box.slices] &= grid[box.slices] != colour
        if (count := int(np.count_nonzero(passing))) > most:
            best, most = (number, grid, passing), count
    if best is None:
        return None
    number, grid, passing = best
    return Transient(number, bounds(passing), main_colours(grid[passing]), most / passing.size)


def _under_way(diff: Diff, before: Grid, after: Grid) -> list[tuple[Box, Colours]]:
    """Places, each with the colours that a change half done would put there."""
    if diff.scroll:
        whole = Box(0, 0, after.shape[1], after.shape[0])
        return [(whole, few_colours(np.concatenate([before, after]).ravel(), MAX_EXPECTED))]
    expected = [(hull(patch.boxes), patch.old + patch.new) for patch in diff.patches]
    for group in diff.moves:
        for move in group:
            colours = few_colours(before[move.source.slices].ravel(), MAX_EXPECTED)
            expected.append((move.span, colours))
    return expected
