"""Accounts for a change between RGB pictures by what an eye would notice.

In a shaded picture a thing seldom has the same pixels twice, so things are told by their colour's
word and their outline. The facts then name each colour by the value that stands for its word.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import dist

import numpy as np
from numpy.typing import NDArray

from framekeep.inspect_tools.changes.facts import (
    Colours,
    Diff,
    Mask,
    Move,
    Patch,
    Scroll,
    Step,
    bounds,
    hull,
)
from framekeep.inspect_tools.changes.habits import Habits
from framekeep.inspect_tools.changes.patches import plain_patches
from framekeep.inspect_tools.changes.regions import blobs, split
from framekeep.inspect_tools.changes.scroll import steadied
from framekeep.inspect_tools.changes.shades import FAINT, channels, differ, distance, widened
from framekeep.inspect_tools.changes.shift import SEARCH_SIDE
from framekeep.inspect_tools.render.colour_words import plain_colours
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.grouping import group_by

# As shares of the frame's longer side:
GAP = 1 / 100
"""Changes nearer to each other than twice this are one place."""
SPECK = 1 / 200
LARGEST_THING = 1 / 4
FARTHEST_MOVE = 0.3
"""Only the thing that the camera follows is believed to have gone further."""

LEAST_THING = 6
BUSIEST = 0.4
"""Where more of the frame than this changes, only the places are given."""
MAX_PLACES = 80
MAX_THINGS = 120
GROUND_SHARE = 0.05
"""A colour with more of the frame than this is not looked at for things that move."""
LEAST_CHANGED = 0.1
SAME_OUTLINE = 0.7
CLEARLY_NEARER = 2
LEEWAY = 2
"""Touching parts whose moves differ by at most this many pixels are one object."""
NAMED_SHARE = 0.15
PULSE_SWITCHES = 3
RESTLESS_FRAMES, RESTLESS_SHARE = 8, 0.7
"""A place that changed on this share of at least so many frames need come back only once."""
SAME_LOOK = 0.3
"""A place looks as it did if it differs by at most this share of what it changed by."""
LEAST_NEWS = 0.001
"""The share of the frame that must visibly differ for a frame to hold news."""


@dataclass(frozen=True, eq=False)
class _Thing:
    colours: Colours
    box: Box
    mask: Mask

    @property
    def centre(self) -> NDArray[np.float64]:
        """Its mean row and column."""
        return np.add(np.argwhere(self.mask).mean(axis=0), (self.box.y, self.box.x))


def notice(step: Step, scroll: Scroll | None, earlier: Sequence[Grid], habits: Habits) -> Diff:
    """The account of a shaded step. `earlier` holds the latest frames, lined up with its last."""
    step = steadied(step, scroll) if scroll else step
    side = max(step.after.shape)
    visible = differ(step.before, step.after) & step.changed
    if scroll and side > SEARCH_SIDE:  # The scene may have shifted by part of a pixel too.
        visible &= widened(_beyond(step.before, step.after) | _beyond(step.after, step.before), 1)
    faint = bool((step.changed & ~widened(visible, 2)).any())
    places = _places(visible) if visible.mean() <= BUSIEST else None
    if places is None:
        return Diff(scroll, patches=plain_patches(visible), faint=faint)
    pulsing = [box for box, mask in places if _pulses(step, box, mask, earlier)]
    old, new = plain_colours(step.before), plain_colours(step.after)
    moves = _moves(old, new, visible, scroll)
    moved = [box for move in moves for box in (move.source, move.target)]
    pulsing = [box for box in pulsing if not any(map(box.touches, moved))]
    for box in [*pulsing, *(each.grown(int(side * GAP)) for each in moved)]:
        visible[box.slices] = False
    rest = _places(visible) or []
    if scroll:  # Slivers are what is left of edges that shifted by part of a pixel.
        faint |= any(min(box[2:]) <= side * SPECK for box, _ in rest)
        rest = [(box, mask) for box, mask in rest if min(box[2:]) > side * SPECK]
    contrast = distance(step.before, step.after)
    rest.sort(key=lambda place: -int(contrast[place[0].slices][place[1]].sum()))
    patches = [_patch(old, new, box, mask) for box, mask in rest]
    alike = group_by(patches, lambda p: p if p.kind == "changed" else (p.kind, p.old, p.new))
    joined = (replace(same[0], boxes=tuple(p.boxes[0] for p in same)) for same in alike.values())
    groups = tuple((move,) for move in habits.marked(moves))
    return Diff(scroll, groups, habits.marked(joined), pulsing=tuple(pulsing), faint=faint)


def without_faint(step: Step) -> Step:
    """The step between flat-coloured pictures, as if what is too faint to see had not changed."""
    faint = step.changed & ~differ(step.before, step.after)
    if not faint.any():
        return step
    before = np.where(faint, step.after, step.before)
    return replace(step, before=before, changed=step.changed & ~faint)


def frames_with_news(before: Grid, animation: Sequence[Grid], after: Grid) -> tuple[int, ...]:
    """The animation's frames that visibly differ from the last such one, and from the end."""
    found, latest = [], before
    for number, grid in enumerate(animation):
        if grid.shape == after.shape and all(
            differ(grid, other).mean() >= LEAST_NEWS for other in (latest, after)
        ):
            found.append(number)
            latest = grid
    return tuple(found)


def _beyond(grid: Grid, other: Grid) -> Mask:
    """Where no blend of the other grid's neighbouring pixels gives the grid's colour."""
    beyond = np.zeros(grid.shape, bool)
    for own, theirs in zip(channels(grid), channels(other), strict=True):
        padded = np.pad(theirs, 1, "edge")
        for extreme in (np.minimum, np.maximum):
            rows = extreme(extreme(padded[:-2], padded[1:-1]), padded[2:])
            limit = extreme(extreme(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])
            beyond |= np.abs(extreme(own, limit).astype(np.int16) - limit) > FAINT
    return beyond


def _places(visible: Mask) -> list[tuple[Box, Mask]] | None:
    """Each group of changed pixels that is more than a speck. None if there are too many."""
    side = max(visible.shape)
    found = blobs(widened(visible, max(int(side * GAP), 1)), MAX_PLACES)
    if found is None:
        return None
    places = []
    for box, around in found:
        mask = around & visible[box.slices]
        if np.count_nonzero(mask) > (side * SPECK) ** 2:
            inner = bounds(mask)
            places.append((inner.shifted(box.x, box.y), mask[inner.slices]))
    return places


def _pulses(step: Step, box: Box, mask: Mask, earlier: Sequence[Grid]) -> bool:
    """Whether the place keeps changing, and coming back to how it looked."""
    ends = [grid[box.slices][mask] for grid in (step.before, step.after)]
    near = SAME_LOOK * distance(*ends).mean()
    history = [grid[box.slices][mask] for grid in [*earlier, step.after]]
    looks = [
        number
        for pixels in history
        for number, end in enumerate(ends)
        if distance(pixels, end).mean() <= near
    ]
    switches = sum(one != other for one, other in pairwise(looks))
    restless = [distance(*pair).mean() > near for pair in pairwise(history)]
    if len(restless) >= RESTLESS_FRAMES and np.mean(restless) >= RESTLESS_SHARE:
        return switches >= PULSE_SWITCHES - 1
    return switches >= PULSE_SWITCHES


def _patch(old: Grid, new: Grid, box: Box, mask: Mask) -> Patch:
    was, now = (_main_colours(grid[box.slices][mask], NAMED_SHARE) for grid in (old, new))
    around = box.grown(2).slices
    ground = _main_colours(new[around][old[around] == new[around]], 1 / 2)
    if not was or not now:
        return Patch("changed", (box,))
    if was == ground and ground[0] not in now:
        return Patch("appeared", (box,), was, now)
    if now == ground and ground[0] not in was:
        return Patch("vanished", (box,), was, now)
    return Patch("recoloured" if set(was).isdisjoint(now) else "changed", (box,), was, now)


def _main_colours(pixels: Grid, share: float) -> Colours:
    colours, counts = np.unique(pixels, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return tuple(colours[order][counts[order] > share * pixels.size].tolist())


def _moves(old: Grid, new: Grid, visible: Mask, scroll: Scroll | None) -> list[Move]:
    """Whole figures that moved over the ground, and then parts of one colour that did."""
    ground = _main_colours(new[::4, ::4], GROUND_SHARE)
    moves: list[Move] = []
    rest = visible.copy()
    for whole in (True, False):
        sources, targets = (_things(grid, rest, ground, whole) for grid in (old, new))
        for move in _paired(sources, targets):
            kept = scroll is not None and dist(move.offset, (-scroll.dx, -scroll.dy)) <= LEEWAY
            if not kept and dist(move.offset, (0, 0)) > FARTHEST_MOVE * max(new.shape):
                continue
            _add(moves, replace(move, answers=kept))
            rest[move.source.slices] = rest[move.target.slices] = False
    return moves


def _paired(sources: list[_Thing], targets: list[_Thing]) -> Iterator[Move]:
    """Pairs things of one colour and outline, where each is clearly the other's nearest."""
    pairs = [
        (dist(source.box[:2], target.box[:2]), source, target)
        for source in sources
        for target in targets
        if _same_outline(source, target)
    ]
    for length, source, target in sorted(pairs, key=lambda pair: -pair[1].box.area):
        rivals = (far for far, one, other in pairs if (one is source) != (other is target))
        if length < LEEWAY or min(rivals, default=np.inf) < CLEARLY_NEARER * length:
            continue
        dy, dx = np.rint(target.centre - source.centre).astype(int).tolist()
        dx, dy = max(dx, -source.box.x), max(dy, -source.box.y)
        if dx or dy:
            yield Move(source.box, source.box.shifted(dx, dy), source.mask, source.colours)


def _add(moves: list[Move], part: Move) -> None:
    """Adds the part to an object that it touches and goes with, or else as one of its own."""
    for number, move in enumerate(moves):
        if dist(move.offset, part.offset) <= LEEWAY and move.source.grown(1).touches(part.source):
            box = hull((move.source, part.source))
            mask = np.zeros((box.height, box.width), bool)
            for each in (move, part):
                mask[each.source.shifted(-box.x, -box.y).slices] |= each.mask
            colours = tuple(dict.fromkeys(move.colours + part.colours))
            target = box.shifted(move.dx, move.dy)
            moves[number] = replace(move, source=box, target=target, mask=mask, colours=colours)
            return
    moves.append(part)


def _things(grid: Grid, visible: Mask, ground: Colours, whole: bool) -> list[_Thing]:
    """The largest figures, or regions of one colour, that took part in a change."""
    figures = ~np.isin(grid, ground)
    regions = split(figures if whole else grid) if visible.any() else None
    if regions is None:
        return []
    side = max(grid.shape)
    sizes = np.bincount(regions.labels.ravel())
    changed = np.bincount(regions.labels[visible & figures], minlength=len(sizes))
    least = max(LEAST_THING, (side * GAP) ** 2 / 2)
    labels = np.flatnonzero((sizes >= least) & (changed >= LEAST_CHANGED * sizes))
    things = []
    for label in sorted(labels.tolist(), key=lambda label: -sizes[label])[:MAX_THINGS]:
        box = regions.box(label)
        mask = regions.labels[box.slices] == label
        if side * SPECK < min(box[2:]) and max(box[2:]) <= side * LARGEST_THING:
            things.append(_Thing(_main_colours(grid[box.slices][mask], NAMED_SHARE), box, mask))
    return things


def _same_outline(one: _Thing, other: _Thing) -> bool:
    if not one.colours or one.colours[0] not in other.colours:
        return False
    if dist(one.box[2:], other.box[2:]) > LEEWAY:
        return False
    shared = np.s_[: min(one.box.height, other.box.height), : min(one.box.width, other.box.width)]
    both = np.count_nonzero(one.mask[shared] & other.mask[shared])
    return bool(both >= SAME_OUTLINE * max(one.mask.sum(), other.mask.sum()))
