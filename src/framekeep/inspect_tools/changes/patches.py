"""Sorts changed pixels that no move explains into appeared, vanished, recoloured and changed."""

from collections import defaultdict
from dataclasses import replace

from framekeep.inspect_tools.changes.facts import Box, Colours, Grid, Mask, Patch
from framekeep.inspect_tools.changes.regions import blobs, colours_of, rough_boxes

MOST_BLOBS = 120
MOST_COLOURS = 4
"""More than these are not named."""


def find_patches(before: Grid, after: Grid, changed: Mask) -> list[Patch]:
    """Patches that hold every changed pixel. Places that changed alike share a patch."""
    found = blobs(changed, MOST_BLOBS)
    if found is None:
        return [Patch("changed", (box,)) for box in rough_boxes(changed)]
    alike: dict[object, list[Patch]] = defaultdict(list)
    for box, mask in found:
        patch = _classify(before, after, box, mask)
        key = (patch.kind, frozenset(patch.old), frozenset(patch.new)) if patch.old else patch
        alike[key].append(patch)
    return [
        replace(group[0], boxes=tuple(patch.boxes[0] for patch in group))
        for group in alike.values()
    ]


def few_colours(pixels: Grid) -> Colours:
    """Their colours, or none if there are too many to name."""
    if pixels.size > 4096 and len(colours_of(pixels[:: pixels.size // 64])) > MOST_COLOURS:
        return ()
    colours = colours_of(pixels)
    return colours if len(colours) <= MOST_COLOURS else ()


def _classify(before: Grid, after: Grid, box: Box, mask: Mask) -> Patch:
    old, new = few_colours(before[box.slices][mask]), few_colours(after[box.slices][mask])
    if not old or not new:
        return Patch("changed", (box,))
    if len(old) == 1 and _stands_alone(after, before, box, old[0], new):
        return Patch("appeared", (box,), old, new)
    if len(new) == 1 and _stands_alone(before, after, box, new[0], old):
        return Patch("vanished", (box,), old, new)
    return Patch("recoloured" if 1 in (len(old), len(new)) else "changed", (box,), old, new)


def _stands_alone(present: Grid, absent: Grid, box: Box, ground: int, colours: Colours) -> bool:
    """Whether this is a thing of its own on the ground, not part of something that grew."""
    around = box.grown(1).slices
    kept = colours_of(present[around][present[around] == absent[around]])
    return bool(kept) and kept[0] == ground and set(kept).isdisjoint(colours)
