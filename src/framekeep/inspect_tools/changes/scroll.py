"""Takes a shift of the scene out of a step, which leaves what changed against it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from framekeep.inspect_tools.changes.facts import Mask, Scroll, Step, overlap
from framekeep.inspect_tools.changes.shades import differ, is_shaded, widened
from framekeep.inspect_tools.changes.shift import inside_border
from framekeep.inspect_tools.render.colours import Grid

OVERLAY_MARGIN = 1 / 100
"""The share of a shaded frame's side by which a score's smoothed or changing parts stand out."""


def steadied(step: Step, scroll: Scroll) -> Step:
    """The step as a camera would have seen it that stood still at its last place.

    New ground counts as unchanged, and so do scores and gauges drawn over the scene. A player whom
    the camera keeps in place has moved.
    """
    before, after = step.before, step.after
    aligned = carried(before, scroll, after)
    overlay = stayed_put(before, after, scroll)
    inner = inside_border(after.shape)
    overlay[inner.slices if scroll.dx else inner.slices[0]] = False
    shaded = is_shaded(after)
    unchanged = ~differ(before, after) if shaded else before == after
    if shaded:
        overlay = widened(overlay, round(OVERLAY_MARGIN * max(after.shape)))
    behind = carried(overlay, scroll, np.zeros_like(overlay))
    ticked = (before != after) & ~step.changed
    explained = ticked | (overlay | behind) & unchanged
    if shaded:
        explained |= behind & ~overlay | overlay & ~differ(aligned, after)
        aligned[overlay] = before[overlay]
        aligned[explained] = after[explained]
    changed = (aligned != after) & ~explained
    point = step.point and (step.point[0] + scroll.dx, step.point[1] + scroll.dy)
    if point and not (0 <= point[0] < after.shape[1] and 0 <= point[1] < after.shape[0]):
        point = None
    return replace(step, before=aligned, changed=changed, animation=(), point=point)


def carried[T: np.generic](grid: NDArray[T], scroll: Scroll, new_ground: NDArray[T]) -> NDArray[T]:
    """A copy of the grid with its scene shifted, and filled up from `new_ground`."""
    result, view = grid.copy(), scroll.box.slices
    result[view] = new_ground[view]
    if abs(scroll.dx) < scroll.box.width and abs(scroll.dy) < scroll.box.height:
        source, target = overlap(result[view].shape, scroll.dx, scroll.dy)
        result[view][target] = grid[view][source]
    return result


def stayed_put(before: Grid, after: Grid, scroll: Scroll) -> Mask:
    """Pixels that are as they were, where the shift neither brought them nor carried them on."""
    back = replace(scroll, dx=-scroll.dx, dy=-scroll.dy)
    not_brought = differ(carried(before, scroll, after), after)
    not_carried = differ(carried(after, back, before), before)
    nowhere, everywhere = np.zeros(after.shape, bool), np.ones(after.shape, bool)
    entered, left = carried(nowhere, scroll, everywhere), carried(nowhere, back, everywhere)
    unexplained = not_brought & (not_carried | left) | not_carried & entered
    return np.asarray(unexplained & ~differ(before, after))
