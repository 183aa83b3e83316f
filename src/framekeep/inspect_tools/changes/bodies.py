"""Divides the pieces that moved into objects: those already known, and new ones."""

from collections.abc import Iterator
from typing import NamedTuple

from framekeep.inspect_tools.changes.matching import SPECK, Match, Motion
from framekeep.inspect_tools.changes.pieces import Piece, Scene, Thing, union
from framekeep.inspect_tools.changes.pixels import Canvas, Pixels
from framekeep.shared.grouping import group_by

DETAIL = 3
"""What touches something this many times its size, and goes with it, is part of it."""

type Parts = dict[int, Pixels]
"""Pixels by colour, the most used first."""
type Share = tuple[Pixels, Thing | None]


class Body(NamedTuple):
    """An object as it was before its motion."""

    motion: Motion
    parts: Parts
    thing: Thing | None
    links: int = 1


def bodies(scene: Scene, matches: list[Match]) -> Iterator[Body]:
    plain = []
    for match in matches:
        if match.motion.spin or match.links > 1:
            yield Body(
                match.motion, _parts(list(match.pairs), -1), match.largest.thing, match.links
            )
        else:
            plain.append(match)
    for motion, alike in group_by(plain, lambda match: match.motion).items():
        pieces = [piece for match in alike for piece in match.pairs]
        for own, thing in _with_details(scene.canvas, list(_shares(scene, pieces))):
            if scene.changed & (own | scene.canvas.shifted(own, motion.dx, motion.dy)):
                yield Body(motion, _parts(pieces, own), thing)


def _shares(scene: Scene, pieces: list[Piece]) -> Iterator[Share]:
    """Each known thing's share of pieces that went one way, and then each group that touches."""
    free, canvas = union(piece.pixels for piece in pieces), scene.canvas
    things = sorted(
        (t for t in scene.things if t.pixels & free), key=lambda t: -t.pixels.bit_count()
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


def _with_details(canvas: Canvas, shares: list[Share]) -> list[Share]:
    kept: list[Share] = []
    for own, thing in sorted(shares, key=lambda share: -share[0].bit_count()):
        for index, (pixels, owner) in enumerate(kept):
            if own.bit_count() * DETAIL <= pixels.bit_count() and canvas.grown(own) & pixels:
                kept[index] = pixels | own, owner or thing
                break
        else:
            kept.append((own, thing))
    return kept


def _parts(pieces: list[Piece], within: Pixels) -> Parts:
    parts: Parts = {}
    for piece in pieces:
        if pixels := piece.pixels & within:
            parts[piece.colour] = parts.get(piece.colour, 0) | pixels
    return dict(sorted(parts.items(), key=lambda part: -part[1].bit_count()))
