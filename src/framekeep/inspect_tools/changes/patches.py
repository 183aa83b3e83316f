"""Sorts changed pixels that no move explains into appeared, vanished, recoloured and changed."""

from collections import defaultdict
from dataclasses import replace

from framekeep.inspect_tools.changes.facts import Box, Colours, Grid, Mask, Patch, hull
from framekeep.inspect_tools.changes.regions import (
    MOST_COLOURS,
    blobs,
    colours_of,
    few_colours,
    rough_boxes,
)

MOST_BLOBS = 120
FRAGMENT_GAP = 1


def find_patches(before: Grid, after: Grid, changed: Mask) -> tuple[Patch, ...]:
    """Patches that hold every changed pixel. Places that changed alike share a patch."""
    found = blobs(changed, MOST_BLOBS)
    if found is None:
        return plain_patches(changed)
    patches = [_classify(before, after, box, mask) for box, mask in found]
    alike: dict[object, list[Patch]] = defaultdict(list)
    for patch in _joined(patches):
        key = (patch.kind, frozenset(patch.old), frozenset(patch.new)) if patch.old else patch
        alike[key].append(patch)
    return tuple(
        replace(group[0], boxes=tuple(patch.boxes[0] for patch in group))
        for group in alike.values()
    )


def plain_patches(changed: Mask) -> tuple[Patch, ...]:
    """Only where things changed."""
    return tuple(Patch("changed", (box,)) for box in rough_boxes(changed))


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
            named = bool(other.old and patch.old) and len({*old, *new}) <= MOST_COLOURS
            colours = [tuple(dict.fromkeys(side)) if named else () for side in (old, new)]
            patch = Patch("changed", (hull(other.boxes + patch.boxes),), *colours)
        done.append(patch)
    return done


def _are_fragments(one: Patch, other: Patch) -> bool:
    """Whether they are close, and colours that one of them lost the other gained, and back."""
    return (
        one.boxes[0].grown(FRAGMENT_GAP).touches(other.boxes[0])
        and not set(one.old).isdisjoint(other.new)
        and not set(one.new).isdisjoint(other.old)
    )
