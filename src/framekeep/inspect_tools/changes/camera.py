"""Follows the camera through the frames of one action."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from framekeep.inspect_tools.changes.facts import Scroll, overlap
from framekeep.inspect_tools.changes.scroll import carried
from framekeep.inspect_tools.changes.shades import channels, differ, is_rgb, is_shaded
from framekeep.inspect_tools.changes.shift import (
    LEAST_SHADED_TOUCHED,
    LEAST_TOUCHED,
    Edges,
    centre,
    find_shift,
    refine,
    widespread,
)
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.game import Frame

ROUNDING = 2
"""By how many pixels the sum of a shaded picture's shifts may miss the whole shift."""
LEAST_REPLACED = 0.3
LEAST_LIKENESS = 0.3
"""Frames show different places if more of their pixels differ, and they correlate less."""
LEAST_OVERLAP = 0.2
LEAST_AGREEMENT = 0.7
"""Where the ends overlap by more than that share of the view, this share of it must agree."""
LEAST_GAIN = 0.05
"""How much better frames must correlate under an action's usual shift than under none."""
FORM_BLURS = (1 / 40, 1 / 10)
"""Noise is finer than the first of these shares of the view, and lighting coarser than the last."""
VIEWS_KEPT = 32
USUAL_SHARE = 0.25
"""A bar is taken as real if this share of the shifts showed it."""


@dataclass(frozen=True)
class Pan:
    """What the camera did during an action."""

    scroll: Scroll | None = None
    """The whole shift of the scene."""
    stops: tuple[tuple[int, int, int], ...] = ()
    """Each animation frame that shifted: its number, and the scene's dx and dy up to there."""
    views: tuple[Box, ...] = ()
    """The part of the frame that each shift took for the scene."""
    lost: bool = False
    """The last frame shows another place, and nothing tells how it lies to the first."""


@dataclass(frozen=True)
class Camera:
    """Remembers how each action last shifted the scene, for frames that are too plain or too
    noisy to show a shift by themselves."""

    usual: Mapping[str, Scroll] = field(default_factory=dict)
    views: tuple[Box, ...] = ()

    def follow(self, before: Grid, animation: Sequence[Frame], after: Grid, action: str) -> Pan:
        if not widespread(before, after, LEAST_SHADED_TOUCHED if is_rgb(after) else LEAST_TOUCHED):
            return Pan()
        shaded = is_shaded(before) or is_shaded(after)
        pan = _through(before, animation, after, shaded)
        if pan.scroll:
            view = usual_view(self.views + pan.views)
            pan = replace(pan, scroll=replace(pan.scroll, box=view))
        if pan.scroll and not shaded:
            return _checked(pan, before, after)
        if shaded and not animation and action in self.usual:
            usual = replace(self.usual[action], box=usual_view(self.views))
            rival = replace(pan.scroll or Scroll(usual.box, 0, 0), box=usual.box)
            if rival != usual and _fits_better(before, after, usual, rival):
                return Pan(usual)
        return pan

    def after(self, action: str, pan: Pan) -> "Camera":
        if pan.scroll is None:
            return self
        return Camera({**self.usual, action: pan.scroll}, (self.views + pan.views)[-VIEWS_KEPT:])


def lined_up(frames: Sequence[Grid], earlier: Sequence[Grid], after: Grid, pan: Pan) -> list[Grid]:
    """Earlier frames, then an animation's, as they would look from the camera's last place."""
    if (scroll := pan.scroll) is None:
        return [*earlier, *frames]
    lined = [carried(grid, scroll, after) for grid in earlier]
    stops = {number: (dx, dy) for number, dx, dy in pan.stops}
    dx = dy = 0
    for number, grid in enumerate(frames):
        dx, dy = stops.get(number, (dx, dy))
        lined.append(carried(grid, Scroll(scroll.box, scroll.dx - dx, scroll.dy - dy), after))
    return lined


def _through(before: Grid, animation: Sequence[Frame], after: Grid, shaded: bool) -> Pan:
    """Adds up the shifts from frame to frame, so that the two ends need not overlap."""
    first, last = Edges(before, shaded), Edges(after, shaded)
    placed, dx, dy = first, 0, 0  # The latest frame whose place is known, and the shift up to it.
    views, stops, lost = [], [], False
    frames = (Edges(as_grid(frame), shaded) for frame in animation)
    for number, edges in enumerate(chain(frames, [last])):
        if edges.grid.shape != after.shape:
            continue
        shift = find_shift(placed, edges)
        lost = shift is None and _unrelated(placed.grid, edges.grid)
        if shift:
            dx, dy = dx + shift.dx, dy + shift.dy
            views.append(shift.box)
            stops.append((number, dx, dy))
        if not lost:
            placed = edges
    if lost or not views:
        whole = find_shift(first, last) if animation else None
        return Pan(whole, views=(whole.box,)) if whole else Pan(lost=lost)
    if last.blurred and len(views) > 1 and (dx or dy):
        dx, dy = refine(first, last, dx, dy, ROUNDING)
    moved = max(abs(dx), abs(dy)) > (ROUNDING if last.blurred else 0)
    scroll = Scroll(usual_view(views), dx, dy) if moved else None
    return Pan(scroll, tuple(stop for stop in stops if stop[0] < len(animation)), tuple(views))


def usual_view(views: Sequence[Box]) -> Box:
    """The view without any bar that enough of these views leave out."""
    rank = int(len(views) * USUAL_SHARE)
    left, top = (sorted(view[axis] for view in views)[-1 - rank] for axis in (0, 1))
    right = sorted(view.right for view in views)[rank]
    bottom = sorted(view.bottom for view in views)[rank]
    return Box(left, top, right - left, bottom - top)


def _checked(pan: Pan, before: Grid, after: Grid) -> Pan:
    """The pan, if flat-coloured ends bear it out. A sum is wrong if a shift was missed."""
    assert pan.scroll is not None
    view, dx, dy = pan.scroll.box, pan.scroll.dx, pan.scroll.dy
    if max(view.width - abs(dx), 0) * max(view.height - abs(dy), 0) <= LEAST_OVERLAP * view.area:
        return pan
    agreement = _agreement(before, after, pan.scroll)
    if pan.stops and (whole := find_shift(Edges(before, False), Edges(after, False))):
        whole = replace(whole, box=view)
        if whole != pan.scroll and _agreement(before, after, whole) > agreement:
            return Pan(whole, views=pan.views)
    if not pan.stops and not _is_simpler(before, after, pan.scroll):
        return Pan()
    return pan if agreement else Pan()


def _is_simpler(before: Grid, after: Grid, scroll: Scroll) -> bool:
    """Whether the shift leaves at most half as many pixels to explain as a still camera would."""
    old, new = before[scroll.box.slices], after[scroll.box.slices]
    source, target = overlap(new.shape, scroll.dx, scroll.dy)
    return bool(2 * (old[source] != new[target]).sum() <= (old[target] != new[target]).sum())


def _agreement(before: Grid, after: Grid, scroll: Scroll) -> float:
    """The share of the pixels that a shift carries over. 0 if it is low, or no better than none."""
    old, new = before[scroll.box.slices], after[scroll.box.slices]
    source, target = overlap(new.shape, scroll.dx, scroll.dy)
    if min(new[target].shape) == 0 or old[source].shape != new[target].shape:
        return 0.0
    share = float((old[source] == new[target]).mean())
    return share if share > max(LEAST_AGREEMENT, (old[target] == new[target]).mean()) else 0.0


def _fits_better(before: Grid, after: Grid, scroll: Scroll, rival: Scroll) -> bool:
    return _likeness(before, after, scroll) > _likeness(before, after, rival) + LEAST_GAIN


def _unrelated(before: Grid, after: Grid) -> bool:
    if differ(before, after).mean() < LEAST_REPLACED:
        return False
    whole = Scroll(Box(0, 0, after.shape[1], after.shape[0]), 0, 0)
    return not is_rgb(after) or _likeness(before, after, whole) < LEAST_LIKENESS


def _likeness(before: Grid, after: Grid, scroll: Scroll) -> float:
    """How the forms in two RGB frames correlate under a shift, the player's place aside."""
    old, new = (_forms(grid[scroll.box.slices]) for grid in (before, after))
    scene = np.ones(new.shape[:2], bool)
    scene[centre(Box(0, 0, *scroll.box[2:])).slices] = False
    source, target = overlap(scene.shape, scroll.dx, scroll.dy)
    both = scene[source] & scene[target]
    old, new = old[source][both], new[target][both]
    return float((old * new).sum() / (np.sqrt((old * old).sum() * (new * new).sum()) + 1))


def _forms(grid: Grid) -> NDArray[np.float32]:
    image = Image.fromarray(np.stack(channels(grid), axis=-1))
    fine, coarse = (
        np.asarray(image.filter(ImageFilter.BoxBlur(share * max(grid.shape))), np.float32)
        for share in FORM_BLURS
    )
    return fine - coarse
