"""Sorts changed pixels that no move explains by what befell them."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cache
from itertools import islice

from framekeep.inspect_tools.changes.facts import Colours, Mask, Patch, hull
from framekeep.inspect_tools.changes.matching import SPECK
from framekeep.inspect_tools.changes.pieces import Piece, Scene
from framekeep.inspect_tools.changes.pixels import Pixels, Planes
from framekeep.inspect_tools.changes.regions import (
    MAX_COLOURS,
    colours_of,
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
MAX_CLUSTERS = 8
LEAST_SHAPE = 16
"""A shape of this many pixels that only changed colour is told apart from what it touches."""
LEAST_GLYPH = 3
MAX_GLYPH = 1024
"""A pattern that is looked for elsewhere has this many unlike rows and columns, and this area."""


def find_patches(scene: Scene, rest: Pixels) -> tuple[Patch, ...]:
    """Patches that hold every pixel of `rest`. Places that changed alike share a patch."""
    if not rest:
        return ()
    canvas = scene.canvas
    resized, others = _resized_shapes(scene, rest)
    shapes, others = _recoloured_shapes(scene, others)
    found = canvas.groups(others, MAX_BLOBS)
    if found is None:
        return plain_patches(canvas.unpack(rest, Box(0, 0, canvas.width, canvas.height)))
    patches = _grouped([_classify(scene, pixels) for pixels in shapes + found])
    if len(patches) > MAX_KINDS and sum(len(patch.boxes) for patch in patches) > MAX_FRAGMENTS:
        return _shattered(scene, patches, rest)
    if len(patches) <= 2 * MAX_KINDS:
        patches = [_explained(scene, patch) for patch in patches]
    return _ranked(scene, patches + resized)


def plain_patches(changed: Mask) -> tuple[Patch, ...]:
    """Only where things changed, the largest first."""
    boxes = sorted(rough_boxes(changed), key=lambda box: -box.area)
    return tuple(Patch("changed", (box,)) for box in boxes)


def _shattered(scene: Scene, patches: list[Patch], rest: Pixels) -> tuple[Patch, ...]:
    """A box for each cluster of many fragments, or one for all if that says nearly as much.

    The few fragments that bring a colour which the earlier frame lacks come first.
    """
    novel = [patch for patch in patches if patch.new and not scene.before[patch.new[0]]]
    if len(novel) > MAX_KINDS or sum(len(patch.boxes) for patch in novel) > MAX_FRAGMENTS:
        novel = []
    outer = scene.canvas.box(rest)
    boxes = [box.shifted(outer.x, outer.y) for box in rough_boxes(scene.canvas.unpack(rest, outer))]
    if len(boxes) > MAX_CLUSTERS or 2 * sum(box.area for box in boxes) > outer.area:
        boxes = [outer]
    clusters = []
    for box in boxes:
        pixels = rest & scene.canvas.filled(box)
        old, new = scene.before.colours(pixels), scene.after.colours(pixels)
        named = max(len(old), len(new)) <= MAX_COLOURS
        clusters.append(Patch("changed", (box,), old, new) if named else Patch("changed", (box,)))
    return (*novel, *_ranked(scene, clusters))


def _resized_shapes(scene: Scene, rest: Pixels) -> tuple[list[Patch], Pixels]:
    """Regions that only spread over a commoner colour or drew back; and the other pixels."""
    patches, others = [], rest
    sides = ("grew", scene.after, scene.before), ("shrank", scene.before, scene.after)
    for kind, larger, beneath in sides:
        if not _may_be_resized(scene, rest, larger, beneath):
            continue
        for piece in scene.new if kind == "grew" else scene.old:
            margin = piece.pixels & scene.changed
            if margin & ~others or margin == piece.pixels:
                continue
            core = scene.piece(piece.colour, piece.pixels & ~margin)
            ground = beneath.colours(margin)
            if core.box != piece.box and _is_resized(scene, piece, core, ground):
                box, colour = scene.canvas.box(margin), (piece.colour,)
                if _holds_a_figure(scene, margin, rest):
                    continue
                if kind == "grew":
                    patches.append(Patch("grew", (box,), ground, colour, (core.box, piece.box)))
                else:
                    patches.append(Patch("shrank", (box,), colour, ground, (piece.box, core.box)))
                others &= ~margin
    return (patches, others) if len(patches) <= MAX_KINDS else ([], rest)


def _may_be_resized(scene: Scene, rest: Pixels, larger: Planes, beneath: Planes) -> bool:
    """Whether a colour lies on a commoner one in `rest`, and also stayed just beside."""
    for colour in larger.colours(rest)[:MAX_COLOURS]:
        margin = rest & larger[colour]
        if scene.canvas.grown(margin) & larger[colour] & beneath[colour]:
            grounds = beneath.colours(margin)[:MAX_COLOURS]
            if max(map(scene.amount, grounds)) > scene.amount(colour):
                return True
    return False


def _is_resized(scene: Scene, piece: Piece, core: Piece, ground: Colours) -> bool:
    """Whether the core was a region of its own, and the rest of the piece lies on ground."""
    canvas, colour = scene.canvas, piece.colour
    rim = canvas.grown(piece.pixels) & ~piece.pixels
    if core.size <= SPECK or len(ground) > 2 or rim & (scene.before[colour] | scene.after[colour]):
        return False
    if core.pixels & ~(scene.before[colour] & scene.after[colour]):
        return False  # Its change has been set aside, as a gauge's is beside a scroll.
    on_ground = (rim & ~scene.changed & scene.after[ground[0]]).bit_count() * 2 > rim.bit_count()
    return on_ground and scene.amount(ground[0]) > scene.amount(colour)


def _holds_a_figure(scene: Scene, margin: Pixels, rest: Pixels) -> bool:
    """Whether something else changed amid the margin, as when a tile loses its highlight."""
    amid = rest & ~margin & scene.canvas.filled(scene.canvas.box(margin))
    return (amid & scene.canvas.grown(margin)).bit_count() > SPECK


def _recoloured_shapes(scene: Scene, rest: Pixels) -> tuple[list[Pixels], Pixels]:
    """Shapes that kept their outline, and the other pixels."""
    if rest.bit_count() < LEAST_SHAPE:
        return [], rest
    if len(scene.before.colours(rest)) == len(scene.after.colours(rest)) == 1:
        return [], rest  # Each group of these pixels is then a shape already.
    outlines = {piece.pixels for piece in scene.new if piece.size >= LEAST_SHAPE}
    shapes = []
    for piece in scene.old:
        if piece.pixels in outlines and not piece.pixels & ~rest:
            shapes.append(piece.pixels)
            rest &= ~piece.pixels
    return shapes, rest


def _explained(scene: Scene, patch: Patch) -> Patch:
    """A patch that only "changed", with more to say if it was rescaled or has a lookalike."""
    if patch.kind != "changed" or len(patch.boxes) > 1 or not patch.old:
        return patch
    return _rescaled(scene, patch) or replace(patch, other=_lookalike(scene, patch.boxes[0]))


def _rescaled(scene: Scene, patch: Patch) -> Patch | None:
    """The patch as a figure of several colours that kept its proportions, at another size."""
    area, ground = scene.canvas.filled(patch.boxes[0]), max(patch.old + patch.new, key=scene.amount)
    was, now = area & ~scene.before[ground], area & ~scene.after[ground]
    if not (was and now) or set(scene.before.colours(was)) != set(scene.after.colours(now)):
        return None
    old, new = scene.canvas.box(was), scene.canvas.box(now)
    rim = scene.canvas.grown(area) & ~area & scene.after.among(scene.after.colours(now))
    if rim or old.area == new.area or old.width * new.height != old.height * new.width:
        return None
    grew = new.area > old.area
    if ground != (patch.old if grew else patch.new)[0]:
        return None
    return replace(patch, kind="grew" if grew else "shrank", sizes=(old, new))


def _lookalike(scene: Scene, box: Box) -> Box | None:
    """Another place that shows the pattern which the box now does, if there are very few."""
    pattern, canvas = scene.step.after[box.slices], scene.canvas
    if min(box[2:]) < LEAST_GLYPH or box.area > MAX_GLYPH:
        return None
    rows, columns = (len({line.tobytes() for line in lines}) for lines in (pattern, pattern.T))
    if min(rows, columns) < LEAST_GLYPH:
        return None
    copies = scene.after.copies(scene.after.parts(canvas.filled(box)), box)
    found = list(islice(copies, MAX_KINDS + 1))
    return found[0] if 0 < len(found) <= MAX_KINDS else None


def _grouped(patches: list[Patch]) -> list[Patch]:
    def likeness(patch: Patch) -> Hashable:
        return (patch.kind, frozenset(patch.old), frozenset(patch.new)) if patch.old else patch

    alike = group_by(_joined(patches), likeness)
    return [
        replace(group[0], boxes=tuple(patch.boxes[0] for patch in group))
        for group in alike.values()
    ]


def _ranked(scene: Scene, patches: list[Patch]) -> tuple[Patch, ...]:
    """Large patches first, but a rare colour counts for more than one background on another."""
    amount = cache(lambda colour: max(scene.amount(colour), scene.after[colour].bit_count()))

    def weight(patch: Patch) -> float:
        area = sum(box.area for box in patch.boxes)
        rarest = min(map(amount, patch.old + patch.new), default=area)
        return float(area * min(area / rarest, 1))

    return tuple(sorted(patches, key=weight, reverse=True) if len(patches) > 1 else patches)


def _classify(scene: Scene, pixels: Pixels) -> Patch:
    before, after, box = scene.step.before, scene.step.after, scene.canvas.box(pixels)
    old, new = scene.before.colours(pixels), scene.after.colours(pixels)
    if max(len(old), len(new)) > MAX_COLOURS:
        return Patch("changed", (box,))
    if len(old) == 1 and _stands_alone(after, before, box, old[0], new):
        return Patch("appeared", (box,), old, new)
    if len(new) == 1 and _stands_alone(before, after, box, new[0], old):
        return Patch("vanished", (box,), old, new)
    if not set(old).isdisjoint(new):
        return Patch("changed", (box,), old, new)
    if len(old) > 1 and len(new) == 1:
        beside = new[0] in _kept_colours(before, after, box)
        remains = scene.canvas.filled(box) & scene.after.among(old)
        if beside and not remains and new[0] in scene.floor:
            return Patch("vanished", (box,), old, new)
        if remains and not beside:
            return Patch("appeared", (box,), old, new)
    return Patch("recoloured", (box,), old, new)


def _kept_colours(one: Grid, other: Grid, box: Box) -> Colours:
    """The colours of the pixels in and around a box that did not change."""
    around = box.grown(1).slices
    return colours_of(one[around][one[around] == other[around]])


def _stands_alone(present: Grid, absent: Grid, box: Box, ground: int, colours: Colours) -> bool:
    """Whether this is a thing of its own on the ground, not part of something that grew."""
    kept = _kept_colours(present, absent, box)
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
            kind = patch.kind if named and _is_one_figure(other, patch) else "changed"
            patch = Patch(kind, (hull(other.boxes + patch.boxes),), colours[0], colours[1])
        done.append(patch)
    return [patch for patch in done if not any(_is_told_by(patch, other) for other in done)]


def _is_told_by(patch: Patch, other: Patch) -> bool:
    """Whether it is a scrap of a larger change, whose box and colours already take it in."""
    if other.kind != "changed" or patch.boxes == other.boxes or not patch.old:
        return False
    inside = hull(patch.boxes + other.boxes) == other.boxes[0]
    return inside and set(patch.old) <= set(other.old) and set(patch.new) <= set(other.new)


def _is_one_figure(one: Patch, other: Patch) -> bool:
    """Whether both came or both went on one plain ground, one within the other's box."""
    if one.kind != other.kind or one.kind not in ("appeared", "vanished"):
        return False
    ground = {*one.old, *other.old} if one.kind == "appeared" else {*one.new, *other.new}
    return len(ground) == 1 and hull(one.boxes + other.boxes) in one.boxes + other.boxes


def _are_fragments(one: Patch, other: Patch) -> bool:
    """Whether they are close, and colours that one of them lost the other gained, and back; or
    they are parts of one figure."""
    return _is_one_figure(one, other) or (
        one.boxes[0].grown(FRAGMENT_GAP).touches(other.boxes[0])
        and not set(one.old).isdisjoint(other.new)
        and not set(one.new).isdisjoint(other.old)
    )
