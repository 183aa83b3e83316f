"""Finds what moved while partly behind something else, and what went wholly under something."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from framekeep.inspect_tools.changes.facts import Patch
from framekeep.inspect_tools.changes.matching import SPECK, Match, Motion
from framekeep.inspect_tools.changes.pieces import Offset, Piece, Scene, Thing, union
from framekeep.inspect_tools.changes.pixels import Pixels
from framekeep.inspect_tools.changes.trails import Trails
from framekeep.inspect_tools.render.geometry import Box

LEAST_SEEN = 9
"""Pixels of an unknown shape that must be seen both before and after; also over half of it."""
LEAST_KNOWN = 4
"""The same for a shape that has been seen to move."""
MAX_SEEDS = 12
MAX_PARTNERS = 3
LEAD = 1.1
"""The best shift must explain this many times the pixels that any other does."""
FAVOUR = 1.3
"""A shift counts this many times more for being straight, and again for being usual."""
LARGEST_COVER = 12
"""What a thing goes under has at most this many times its area. Anything larger is a wall."""


@dataclass(frozen=True)
class Glimpse:
    """A shape of one colour, some of which shows at only one end of its move."""

    offset: Offset
    colour: int
    shape: Pixels
    """All that is seen at either end, at its earlier place."""
    seen: int
    """How many of its pixels show at both ends."""


def find_partly_hidden(scene: Scene, trails: Trails, matches: list[Match]) -> list[Match]:
    """Matches for what these leave unexplained. Their pieces include the hidden pixels."""
    left, reached = union(m.source for m in matches), union(m.target for m in matches)
    found: list[Match] = []
    for seed in _seeds(scene, scene.changed & ~(left | reached)):
        was, now = scene.before[seed.colour], scene.after[seed.colour]
        lost, gained = scene.changed & was & ~left, scene.changed & now & ~reached
        if not (seed.pixels & lost and gained) or seed.pixels & left & was:
            continue
        offsets = [match.offset for match in matches + found][:MAX_SEEDS]
        offsets += [*scene.usual_offsets, *_alignments(scene, seed, gained)]
        least = LEAST_KNOWN if seed.thing else LEAST_SEEN
        if seed.size > SPECK and (trail := trails.of(seed)).stops and not trail.lost:
            offsets, least = [trail.offset], LEAST_KNOWN
        fits = (_fit(scene, seed, at, lost, gained) for at in dict.fromkeys(offsets))
        if best := _clearly_best(scene, [fit for fit in fits if fit and fit.seen >= least]):
            there = scene.canvas.shifted(best.shape, *best.offset)
            if best.shape & ~was or there & ~now or best.shape != seed.pixels:
                pairs = {scene.piece(best.colour, best.shape, seed.thing): there}
                found.append(Match(Motion(*best.offset), pairs, True, 1, was, now))
            left |= best.shape & was
    return found


def _seeds(scene: Scene, rest: Pixels) -> list[Piece]:
    """The known parts, and then the regions, that have a changed pixel still to explain."""
    known = [
        scene.piece(colour, pixels, thing)
        for thing in scene.things
        for colour, pixels in thing.parts.items()
        if pixels & rest
    ]
    regions = [
        piece
        for piece in scene.old
        if piece.pixels & rest and piece.size * 2 > LEAST_SEEN and not scene.is_floor(piece)
    ]
    return [p for kind in (known, regions) for p in sorted(kind, key=lambda p: -p.size)[:MAX_SEEDS]]


def _alignments(scene: Scene, seed: Piece, gained: Pixels) -> Iterator[Offset]:
    """The shifts that line the seed's edges up with those of a nearby region of its colour."""
    old, reach = seed.box, seed.box.grown(max(seed.box[2:]))
    partners = [p for p in scene.new if p.pixels & gained and p.box.touches(reach)]
    for new in sorted(partners, key=lambda piece: abs(piece.size - seed.size))[:MAX_PARTNERS]:
        across = 0, new.box.x - old.x, new.box.right - old.right
        yield from product(across, (0, new.box.y - old.y, new.box.bottom - old.bottom))


def _fit(scene: Scene, seed: Piece, offset: Offset, lost: Pixels, gained: Pixels) -> Glimpse | None:
    """The seed's whole shape, if after this shift it lacks only what something could hide."""
    (dx, dy), colour, shifted = offset, seed.colour, scene.canvas.shifted
    was, now = scene.before[colour], shifted(scene.after[colour], -dx, -dy)
    if not (dx or dy) or (seed.pixels & was & now).bit_count() * 3 < seed.size:
        return None
    shape = seed.pixels
    if seed.region:  # What hides a shape cuts it into several regions.
        regions = [p.pixels for p in scene.old if p.colour == colour]
        regions += [shifted(p.pixels, -dx, -dy) for p in scene.new if p.colour == colour]
        while shape != (more := shape | union(each for each in regions if each & shape)):
            shape = more
    else:
        arrived = shifted(gained, -dx, -dy) & ~was
        shape |= scene.canvas.grown(shape) & arrived if shape & ~was else 0
    shape &= shifted(scene.canvas.whole, -dx, -dy)
    there, seen = shifted(shape, dx, dy), (shape & was & now).bit_count()
    if seen * 2 <= shape.bit_count():
        return None
    vacated, entered = shape & lost & now, there & gained & shifted(was, dx, dy)
    if not (vacated and entered) or not _is_on_ground(scene, colour, shape, there, seed):
        return None
    return Glimpse(offset, colour, shape, seen)


def _is_on_ground(scene: Scene, colour: int, shape: Pixels, there: Pixels, seed: Piece) -> bool:
    """Whether the shape lies on a commoner colour, none of which shows where the shape must be."""
    behind = scene.after.colours(shape & scene.before[colour] & scene.changed & ~there)
    if not behind or (not seed.thing and scene.amount(behind[0]) < scene.amount(colour)):
        return False
    was, now = scene.before[behind[0]], scene.after[behind[0]]
    stayed = shape & ~there & scene.after[colour]
    if stayed.bit_count() * 2 > (shape & ~there).bit_count():
        return False
    return not (shape & was or there & now) and bool(scene.canvas.grown(shape) & was & now)


def _clearly_best(scene: Scene, fits: list[Glimpse]) -> Glimpse | None:
    """The best fit, if it leads the next by `LEAD`."""

    def merit(fit: Glimpse) -> float:
        reasons = (fit.offset in scene.usual_offsets) + (0 in fit.offset)
        return float(fit.seen * FAVOUR**reasons)

    fits = sorted(fits, key=merit, reverse=True)
    if not fits or (len(fits) > 1 and merit(fits[0]) < LEAD * merit(fits[1])):
        return None
    return fits[0]


def gone_under(
    scene: Scene, trails: Trails, patch: Patch, thing: Thing | None, matches: list[Match]
) -> Patch | None:
    """A patch that vanished, as "hidden", if the way it was going leads under one cover."""
    box = patch.boxes[0]
    pixels = scene.canvas.filled(box) & scene.changed & scene.before.among(patch.old)
    main = scene.piece(patch.old[0], pixels & scene.before[patch.old[0]])
    trail = trails.of(main)
    if main.size <= SPECK or (trail.stops and not trail.lost):
        return None
    come = scene.changed & ~union(match.target for match in matches)
    parts = scene.before.parts(pixels).items()
    if all((come & scene.after[colour]).bit_count() >= own.bit_count() for colour, own in parts):
        return None  # It may be what has appeared elsewhere.
    if trail.stops:
        last_seen = box.shifted(*trail.offset).grown(min(box[2:]))
        ends = [match.motion.box(match.box) for match in matches]
        covers = [end for end in ends if end.touches(last_seen) and end.area >= box.area]
        covers = covers or _covers(scene, patch, pixels, _onwards(trail.offset, 2 * max(box[2:])))
    else:
        guesses = _ways(scene, box, thing, matches)
        covers = next(filter(None, (_covers(scene, patch, pixels, ways) for ways in guesses)), [])
    if len(covers) != 1:
        return None
    top = scene.canvas.filled(covers[0]._replace(height=1))
    colours = scene.after.colours(top & ~scene.after[patch.new[0]])
    return replace(patch, kind="hidden", other=covers[0], cover=colours[:1]) if colours else None


def _onwards(offset: Offset, reach: int) -> list[Offset]:
    """The offset, and those up to `reach` pixels further in its direction."""
    length = max(*map(abs, offset), 1)
    factors = (1 + further / length for further in range(reach + 1))
    return [(round(offset[0] * factor), round(offset[1] * factor)) for factor in factors]


def _ways(scene: Scene, box: Box, thing: Thing | None, matches: list[Match]) -> list[list[Offset]]:
    """Lists of the steps that a vanished thing may have taken, the likeliest list first."""
    beside = [match.offset for match in matches if match.box.touches(box)]
    if thing:
        known = thing.responses.get(scene.step.action) if thing.obedience >= 0 else None
        if known and scene.step.point is None:
            return [[known], beside]
        return [beside, [thing.last], scene.usual_offsets]
    if matches or scene.step.point or scene.strides:
        return [beside]
    return [[(box.width, 0), (-box.width, 0), (0, box.height), (0, -box.height)]]


def _covers(scene: Scene, patch: Patch, pixels: Pixels, offsets: list[Offset]) -> list[Box]:
    """The regions that would hide all of the pixels after one of these shifts."""
    regions, box, covers = scene.after.regions, patch.boxes[0], []
    showing = scene.after.among(patch.new + patch.old + scene.floor)
    for offset in dict.fromkeys(offsets):
        there = Motion(*offset).pixels(scene.canvas, pixels, box)
        if regions and there and not there & showing:
            x, y = scene.canvas.first(there)
            cover = regions.box(regions.labels[y, x])
            if box.area <= cover.area <= LARGEST_COVER * box.area:
                covers.append(cover)
    return list(dict.fromkeys(covers))
