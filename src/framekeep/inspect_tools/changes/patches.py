"""Sorts changed pixels that no move explains into appeared, vanished, recoloured and changed."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cache

import numpy as np

from framekeep.inspect_tools.changes.facts import Colours, Mask, Patch, bounds, hull
from framekeep.inspect_tools.changes.matching import find_pieces
from framekeep.inspect_tools.changes.regions import (
    MAX_COLOURS,
    blobs,
    colours_of,
    few_colours,
    rough_boxes,
)
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.grouping import group_by

MAX_BLOBS = 120
FRAGMENT_GAP = 1
MAX_FRAGMENTS = 12
MAX_KINDS = 3
"""Past both of these, in places and in ways of changing, one box says more than a list."""
LEAST_SHAPE = 16
"""A shape of this many pixels that only changed colour is told apart from what it touches."""


def find_patches(before: Grid, after: Grid, changed: Mask) -> tuple[Patch, ...]:
    """Patches that hold every changed pixel. Places that changed alike share a patch."""
    shapes, rest = _recoloured_shapes(before, after, changed)
    found = blobs(rest, MAX_BLOBS)
    if found is None:
        return plain_patches(changed)
    patches = _grouped([_classify(before, after, box, mask) for box, mask in shapes + found])
    if len(patches) > MAX_KINDS and sum(len(patch.boxes) for patch in patches) > MAX_FRAGMENTS:
        old, new = few_colours(before[changed]), few_colours(after[changed])
        return (Patch("changed", (bounds(changed),), *((old, new) if old and new else ())),)
    return _ranked(patches, before, after)


def plain_patches(changed: Mask) -> tuple[Patch, ...]:
    """Only where things changed, the largest first."""
    boxes = sorted(rough_boxes(changed), key=lambda box: -box.area)
    return tuple(Patch("changed", (box,)) for box in boxes)


def _recoloured_shapes(
    before: Grid, after: Grid, changed: Mask
) -> tuple[list[tuple[Box, Mask]], Mask]:
    """Shapes that kept their outline, and the other changed pixels."""
    if np.count_nonzero(changed) < LEAST_SHAPE:
        return [], changed
    old = [p for p in find_pieces(before, changed) if p.changed == p.size >= LEAST_SHAPE]
    outlines = {(p.box, p.mask.tobytes()) for p in find_pieces(after, changed)} if old else set()
    shapes = [(p.box, p.mask) for p in old if (p.box, p.mask.tobytes()) in outlines]
    rest = changed.copy()
    for box, mask in shapes:
        rest[box.slices] &= ~mask
    return shapes, rest


def _grouped(patches: list[Patch]) -> list[Patch]:
    def likeness(patch: Patch) -> Hashable:
        return (patch.kind, frozenset(patch.old), frozenset(patch.new)) if patch.old else patch

    alike = group_by(_joined(patches), likeness)
    return [
        replace(group[0], boxes=tuple(patch.boxes[0] for patch in group))
        for group in alike.values()
    ]


def _ranked(patches: list[Patch], before: Grid, after: Grid) -> tuple[Patch, ...]:
    """Large patches first, but a rare colour counts for more than one background on another."""
    amount = cache(lambda colour: max(np.count_nonzero(g == colour) for g in (before, after)))

    def weight(patch: Patch) -> float:
        area = sum(box.area for box in patch.boxes)
        rarest = min(map(amount, patch.old + patch.new), default=area)
        return float(area * min(area / rarest, 1))

    return tuple(sorted(patches, key=weight, reverse=True) if len(patches) > 1 else patches)


def _classify(before: Grid, after: Grid, box: Box, mask: Mask) -> Patch:
    old, new = few_colours(before[box.slices][mask]), few_colours(after[box.slices][mask])
    if not old or not new:
        return Patch("changed", (box,))
    if len(old) == 1 and _stands_alone(after, before, box, old[0], new):
        return Patch("appeared", (box,), old, new)
    if len(new) == 1 and _stands_alone(before, after, box, new[0], old):
        return Patch("vanished", (box,), old, new)
    return Patch("recoloured" if set(old).isdisjoint(new) else "changed", (box,), old, new)


def _stands_alone(present: Grid, absent: Grid, box: Box, ground: int, colours: Colours) -> bool:
    """Whether this is a thing of its own on the ground, not part of something that grew."""
    around = box.grown(1).slices
    kept = colours_of(present[around][present[around] == absent[around]])
    return bool(kept) and kept[0] == ground and set(kept).isdisjoint(colours)


def _joined(patches: list[Patch]) -> list[Patch]:
    """Makes one patch of the fragments that are left when a shape is redrawn."""
    done: list[Patch] = []
    for patch in patches:
        while other := next((each for each in done if _are_fragments(each, patch)), None):
            done.remove(other)
            old, new = (*other.old, *patch.old), (*other.new, *patch.new)
            named = bool(other.old and patch.old) and len({*old, *new}) <= MAX_COLOURS
            colours = [tuple(dict.fromkeys(side)) if named else () for side in (old, new)]
            patch = Patch("changed", (hull(other.boxes + patch.boxes),), colours[0], colours[1])
        done.append(patch)
    return done


def _are_fragments(one: Patch, other: Patch) -> bool:
    """Whether they are close, and colours that one of them lost the other gained, and back."""
    return (
        one.boxes[0].grown(FRAGMENT_GAP).touches(other.boxes[0])
        and not set(one.old).isdisjoint(other.new)
        and not set(one.new).isdisjoint(other.old)
    )
