"""Divides the pieces that moved into objects: those already known, and new ones."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

from framekeep.inspect_tools.changes.evidence import unexplained
from framekeep.inspect_tools.changes.matching import EVERYWHERE, SPECK, Match, Motion
from framekeep.inspect_tools.changes.pieces import Piece, Scene, Thing, union
from framekeep.inspect_tools.changes.pixels import Canvas, Parts, Pixels
from framekeep.inspect_tools.changes.regions import MAX_COLOURS
from framekeep.shared.grouping import group_by

OUTLINE = 2
"""How far beyond a match's box its missing parts are looked for."""
DETAIL = 3
"""What touches something this many times its size, and goes with it, is part of it."""

type Share = tuple[Pixels, Thing | None]


class Body(NamedTuple):
    """An object as it was before its motion."""

    motion: Motion
    parts: Parts
    thing: Thing | None
    links: int = 1


def completed(scene: Scene, matches: list[Match]) -> list[Match]:
    """Adds to each match what went with it, but could not be told from a wall or the like."""
    rest = unexplained(scene, matches)
    if not rest:
        return matches
    shifted, whole = scene.canvas.shifted, []
    for match in matches:
        dx, dy, spin = match.motion
        near = rest & scene.canvas.filled(match.box.grown(OUTLINE))
        if near and not (spin or match.hidden or match.links > 1):
            pairs = dict(match.pairs)
            for colour in scene.before.colours(near)[:MAX_COLOURS]:
                along = near & scene.before[colour] & shifted(rest & scene.after[colour], -dx, -dy)
                touches = along & scene.canvas.grown(match.source)
                if touches or _is_a_loose_detail(scene, match, colour, along):
                    pairs[scene.piece(colour, along)] = there = shifted(along, dx, dy)
                    rest &= ~(along | there)
            match = Match(match.motion, pairs, match.loose)
        whole.append(match)
    return whole


def _is_a_loose_detail(scene: Scene, match: Match, colour: int, pixels: Pixels) -> bool:
    """Whether the pixels, such as an eye, are a speck that stands apart at an end of the move."""
    if not 0 < pixels.bit_count() <= min(SPECK, match.size // DETAIL):
        return False
    there = scene.canvas.shifted(pixels, match.motion.dx, match.motion.dy)
    ends = (pixels, scene.before), (there, scene.after)
    return any(scene.canvas.grown(end) & planes[colour] == end for end, planes in ends)


def bodies(scene: Scene, matches: list[Match]) -> Iterator[Body]:
    """Each object that the matches moved. A known thing is told from what goes along with it."""
    plain = []
    for match in matches:
        if match.motion.spin or match.links > 1:
            yield Body(
                match.motion,
                _parts(list(match.pairs), EVERYWHERE),
                match.largest.thing,
                match.links,
            )
        else:
            plain.append(match)
    for motion, alike in group_by(plain, lambda match: match.motion).items():
        pieces = [piece for match in alike for piece in match.pairs]
        whole, owners = _parts(pieces, EVERYWHERE), {piece.thing for piece in pieces}
        if len(owners) == 1 and (owner := owners.pop()) and owner.parts == whole:
            yield Body(motion, whole, owner)
            continue
        shares, planes = list(_shares(scene, pieces)), whole.values()
        step = math.gcd(motion.dx, motion.dy)
        for own, thing in _with_details(scene, shares, planes, math.gcd(step, *scene.strides[:1])):
            if scene.changed & (own | scene.canvas.shifted(own, motion.dx, motion.dy)):
                yield Body(motion, _parts(pieces, own), thing)


def _shares(scene: Scene, pieces: list[Piece]) -> Iterator[Share]:
    """Each known thing's share of pieces that went one way, and then each group that touches."""
    free, canvas = union(piece.pixels for piece in pieces), scene.canvas
    things = sorted(
        (t for t in scene.things if t.pixels & free), key=lambda t: -canvas.box(t.pixels).area
    )
    for thing in things:
        own = free & union(piece.pixels & thing.parts.get(piece.colour, 0) for piece in pieces)
        if own.bit_count() <= SPECK and own != thing.pixels:
            continue
        if own != free:
            # It takes what lies within its box, and the rest of a shape that was partly hidden.
            inside = canvas.filled(canvas.box(own))
            others = union(each.pixels for each in things if each is not thing)
            for piece in pieces:
                more = piece.pixels & own and not (piece.region or piece.pixels & others)
                if more or not piece.pixels & ~inside:
                    own |= free & piece.pixels
        yield own, thing
        free &= ~own
    while free:
        own, grown = 0, free & -free
        while own != grown:
            own, around = grown, canvas.grown(grown)
            grown = free & union(piece.pixels for piece in pieces if piece.pixels & free & around)
        yield own, None
        free &= ~own


def _with_details(
    scene: Scene, shares: list[Share], planes: Collection[Pixels], tile: int
) -> list[Share]:
    """Joins to a share the much smaller ones that touch it, those that continue its colour, and
    those that lie with it in a square whose side is `tile`."""
    canvas = scene.canvas
    kept: list[Share] = []
    for own, thing in sorted(shares, key=lambda share: -share[0].bit_count()):
        for index, (pixels, owner) in enumerate(kept):
            detail = own.bit_count() * DETAIL <= pixels.bit_count()
            scrap = own.bit_count() < pixels.bit_count() and any(
                canvas.grown(own & plane) & pixels & plane for plane in planes
            )
            cut = any(_is_cut_by_a_speck(scene, own & plane, pixels & plane) for plane in planes)
            if (
                scrap
                or cut
                or (detail and canvas.grown(own) & pixels)
                or _share_a_tile(canvas, own, pixels, tile)
            ):
                owners = filter(None, (owner, thing))
                kept[index] = pixels | own, max(owners, key=lambda t: t.obedience, default=None)
                break
        else:
            kept.append((own, thing))
    return kept


def _share_a_tile(canvas: Canvas, one: Pixels, other: Pixels, tile: int) -> bool:
    near = canvas.grown(one) & canvas.grown(other)
    return bool(near) and max(canvas.box(one | other)[2:]) <= tile


def _is_cut_by_a_speck(scene: Scene, one: Pixels, other: Pixels) -> bool:
    """Whether two sets of one colour would be joined, but for a speck drawn between them."""
    grown = scene.canvas.grown
    between = grown(one) & grown(other) & ~(one | other)
    for colour in scene.before.colours(between):
        speck = between & scene.before[colour]
        if speck.bit_count() <= SPECK and grown(speck) & scene.before[colour] == speck:
            return True
    return False


def _parts(pieces: list[Piece], within: Pixels) -> Parts:
    parts: dict[int, Pixels] = {}
    for piece in pieces:
        if pixels := piece.pixels & within:
            parts[piece.colour] = parts.get(piece.colour, 0) | pixels
    return dict(sorted(parts.items(), key=lambda part: -part[1].bit_count()))
