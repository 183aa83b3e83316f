"""Lists the ways in which the pieces of one frame could have gone to their places in the next."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from numpy.typing import NDArray

from framekeep.inspect_tools.changes.facts import Spin, hull
from framekeep.inspect_tools.changes.pieces import Offset, Piece, Scene, Thing, union
from framekeep.inspect_tools.changes.pixels import Canvas, Pixels
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.grouping import group_by

NEAREST = 4
"""How many of a piece's lookalikes are tried as the place it went to."""
SPECK = 3
"""So few pixels are a detail, and amid other changes may be found again by chance."""

EVERYWHERE = -1

SPINS: dict[Spin, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "": lambda pixels: pixels,
    "rotated cw": lambda pixels: pixels.T[:, ::-1],
    "rotated ccw": lambda pixels: pixels.T[::-1],
    "rotated 180": lambda pixels: pixels[::-1, ::-1],
    "mirrored": lambda pixels: pixels[:, ::-1],
    "flipped": lambda pixels: pixels[::-1],
}


class Motion(NamedTuple):
    """A spin of the whole plane about its origin, and then a shift."""

    dx: int
    dy: int
    spin: Spin = ""

    def box(self, box: Box) -> Box:
        x, y, width, height = box
        if self.spin == "rotated cw":
            return Box(self.dx - y - height, self.dy + x, height, width)
        if self.spin == "rotated ccw":
            return Box(self.dx + y, self.dy - x - width, height, width)
        x = -x - width if self.spin in ("mirrored", "rotated 180") else x
        y = -y - height if self.spin in ("flipped", "rotated 180") else y
        return Box(x + self.dx, y + self.dy, width, height)

    def pixels(self, canvas: Canvas, pixels: Pixels, box: Box) -> Pixels:
        """Where the pixels, which lie in the box, go. None do unless all stay in the frame."""
        if not self.spin:
            if not canvas.holds(box.shifted(self.dx, self.dy)):
                return 0
            return canvas.shifted(pixels, self.dx, self.dy)
        target = self.box(box)
        if not canvas.holds(target):
            return 0
        shape = _shape(canvas, pixels, box, self.spin)
        return shape << target.y * canvas.stride + target.x


@dataclass(eq=False)
class Match:
    """Touching pieces that are all found again after one motion."""

    motion: Motion
    pairs: dict[Piece, Pixels]
    """Each piece, with the pixels at which it is found."""
    loose: bool = False
    """At one end or the other, its largest piece has no outline of its own."""
    links: int = 1
    """It is a row of this many lookalikes."""
    seen_before: Pixels = EVERYWHERE
    seen_after: Pixels = EVERYWHERE
    """Where its pixels show, if it is partly hidden."""

    def __post_init__(self) -> None:
        self.source = union(piece.pixels for piece in self.pairs) & self.seen_before
        self.target = union(self.pairs.values()) & self.seen_after
        self.size = self.source.bit_count()
        self.largest = max(self.pairs, key=lambda piece: piece.size)

    @property
    def hidden(self) -> bool:
        return self.seen_before != EVERYWHERE

    @property
    def core(self) -> "Match":
        """The match of its largest piece alone."""
        return Match(self.motion, {self.largest: self.pairs[self.largest]}, self.loose)

    @cached_property
    def box(self) -> Box:
        return hull(piece.box for piece in self.pairs)

    @cached_property
    def offset(self) -> Offset:
        """How far its centre went."""
        old, new = self.box, self.motion.box(self.box)
        across, down = (
            new.x + new.right - old.x - old.right,
            new.y + new.bottom - old.y - old.bottom,
        )
        return round(across / 2), round(down / 2)

    @cached_property
    def things(self) -> set[Thing]:
        return {piece.thing for piece in self.pairs if piece.thing}

    def conflicts(self, other: "Match") -> bool:
        return bool(self.source & other.source or self.target & other.target)

    def within(self, other: "Match") -> bool:
        return not (self.source & ~other.source or self.target & ~other.target)


def _shape(canvas: Canvas, pixels: Pixels, box: Box, spin: Spin = "") -> Pixels:
    """The pixels, spun and brought to the frame's corner."""
    shape = pixels >> box.y * canvas.stride + box.x
    return _spun(canvas, shape, box.width, box.height, spin) if spin else shape


@lru_cache(maxsize=512)
def _spun(canvas: Canvas, shape: Pixels, width: int, height: int, spin: Spin) -> Pixels:
    mask = SPINS[spin](canvas.unpack(shape, Box(0, 0, width, height)))
    return canvas.pack(mask) if mask.shape[1] <= canvas.width else 0


class Matcher:
    """Finds matches. They may lay claim to the same pixels."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._canvas = scene, scene.canvas
        self._twins = group_by(scene.new, self._look)
        self._outlines = {(piece.colour, piece.box) for piece in scene.new}
        pieces = [*scene.old, *scene.known, *self._parted()]
        self._pieces = sorted(pieces, key=lambda piece: -piece.size)
        self._neighbours: dict[Piece, list[Piece]] = {}

    def shifts(self) -> list[Match]:
        return self._grown((p, motion) for p in self._pieces for motion in self._shifts_of(p))

    def spins(self, doubt: Pixels) -> list[Match]:
        """Those of the pieces that have one of these pixels."""
        sizes = {(piece.colour, piece.size) for piece in self._scene.new}
        seeds = [p for p in self._pieces if p.pixels & doubt and (p.colour, p.size) in sizes]
        return self._grown(
            (piece, motion)
            for spin in SPINS
            for piece in seeds
            if spin and (self._beside(piece) or self._look(piece) != self._look(piece, spin))
            for motion in self._to_twins(piece, spin)
        )

    def _look(self, piece: Piece, spin: Spin = "") -> tuple[int, Pixels]:
        return piece.colour, _shape(self._canvas, piece.pixels, piece.box, spin)

    def _to_twins(self, piece: Piece, spin: Spin = "") -> Iterator[Motion]:
        """The motions that take a piece to the nearest regions of its shape."""
        x, y = Motion(0, 0, spin).box(piece.box)[:2]
        for twin in _nearest(piece, self._twins.get(self._look(piece, spin), [])):
            yield Motion(twin.box.x - x, twin.box.y - y, spin)

    def _shifts_of(self, piece: Piece) -> Iterator[Motion]:
        scene, twins = self._scene, list(self._to_twins(piece))
        yield from twins
        if any(motion[:2] in scene.usual_offsets for motion in twins):
            return
        if piece.thing or (piece.size > SPECK and not scene.is_floor(piece)):
            for offset in self._into(piece, scene.new, scene.after[piece.colour]):
                yield Motion(*offset)

    def _into(self, piece: Piece, others: list[Piece], plane: Pixels) -> Iterator[Offset]:
        """The likely shifts that put a piece wholly on its colour's plane in the other frame.

        After a move over other colours, its first pixel or its last is the first or last to change.
        """
        canvas, changed = self._canvas, self._scene.changed
        if not plane & changed:
            return
        larger = [o for o in others if o.colour == piece.colour and o.size > piece.size]
        offsets = list(self._scene.usual_offsets)
        for pixels in (plane, *(other.pixels for other in _nearest(piece, larger))):
            for end in (canvas.first, canvas.last):
                (x, y), (to_x, to_y) = end(piece.pixels), end(pixels & changed)
                offsets.append((to_x - x, to_y - y))
        for dx, dy in dict.fromkeys(offsets):
            there = canvas.shifted(piece.pixels, dx, dy) & plane
            if (dx or dy) and there & changed and there.bit_count() == piece.size:
                yield dx, dy

    def _parted(self) -> Iterator[Piece]:
        """What new regions would have been, had they come away from more of their colour."""
        scene = self._scene
        whole = {self._look(piece) for piece in (*scene.old, *scene.known)}
        for piece in scene.new:
            if piece.size > SPECK and not scene.is_floor(piece) and self._look(piece) not in whole:
                for offset in self._into(piece, scene.old, scene.before[piece.colour]):
                    yield scene.piece(piece.colour, self._canvas.shifted(piece.pixels, *offset))

    def _beside(self, piece: Piece) -> list[Piece]:
        if piece not in self._neighbours:
            around = self._canvas.grown(piece.pixels)
            self._neighbours[piece] = [
                other
                for other in self._pieces
                if other is not piece
                and (around & other.pixels or (piece.thing and piece.thing is other.thing))
            ]
        return self._neighbours[piece]

    def _grown(self, seeds: Iterator[tuple[Piece, Motion]]) -> list[Match]:
        """Each seed, with all that is joined to it and went the same way."""
        matches = []
        tried: dict[Motion, Pixels] = {}
        for seed, motion in seeds:
            if seed.pixels & tried.get(motion, 0) or not (there := self._found(seed, motion)):
                continue
            pairs, queue, taken = {seed: there}, [seed], seed.pixels
            while queue:
                for piece in self._beside(queue.pop()):
                    if not piece.pixels & taken and (there := self._found(piece, motion)):
                        pairs[piece], taken = there, taken | piece.pixels
                        queue.append(piece)
            tried[motion] = tried.get(motion, 0) | taken
            match = Match(motion, pairs)
            match.loose = not (match.largest.region and self._outlined(match.largest, motion))
            matches.append(match)
        return matches

    def _found(self, piece: Piece, motion: Motion) -> Pixels:
        """Where the piece is after the motion, if it is there."""
        there = motion.pixels(self._canvas, piece.pixels, piece.box)
        if there & self._scene.after[piece.colour] != there:
            return 0
        return there if piece.thing or there & self._scene.changed else 0

    def _outlined(self, piece: Piece, motion: Motion) -> bool:
        return (piece.colour, motion.box(piece.box)) in self._outlines


def _nearest(piece: Piece, others: list[Piece]) -> list[Piece]:
    x, y = piece.box[:2]
    return sorted(others, key=lambda other: abs(other.box.x - x) + abs(other.box.y - y))[:NEAREST]


def usual_steps(scene: Scene) -> list[Match]:
    """Each way in which a known thing, seen whole at both ends, could have taken a usual step.

    One that has turned before, and took no plain step, may have turned again.
    """
    matches = []
    for thing in scene.things:
        if not scene.before.shows(thing.parts):
            continue
        box = scene.canvas.box(thing.pixels)
        found = list(_steps_of(scene, thing, box, "", scene.usual_offsets))
        for spin in SPINS if thing.turns else ():
            if spin and not found and Motion(0, 0, spin).box(box)[2:] == box[2:]:
                found += _steps_of(scene, thing, box, spin, [(0, 0), *scene.usual_offsets])
        matches += found
    return matches


def _steps_of(
    scene: Scene, thing: Thing, box: Box, spin: Spin, offsets: list[Offset]
) -> Iterator[Match]:
    canvas = scene.canvas
    on_the_spot, parts = Motion(0, 0), list(thing.parts.items())
    if spin:
        x, y = Motion(0, 0, spin).box(box)[:2]
        on_the_spot = Motion(box.x - x, box.y - y, spin)
        parts = [(colour, on_the_spot.pixels(canvas, pixels, box)) for colour, pixels in parts]
    main, (x, y) = parts[0][0], canvas.last(parts[0][1])
    for dx, dy in offsets:
        inside = 0 <= x + dx < canvas.width and 0 <= y + dy < canvas.height
        if not inside or scene.step.after.item(y + dy, x + dx) != main:
            continue  # One pixel rules out most steps.
        places = []
        for colour, pixels in parts:
            if not (there := canvas.shifted(pixels, dx, dy)) or there & ~scene.after[colour]:
                break
            places.append(there)
        if len(places) == len(parts) and canvas.holds(box.shifted(dx, dy)):
            pieces = (scene.piece(colour, pixels, thing) for colour, pixels in thing.parts.items())
            motion = Motion(on_the_spot.dx + dx, on_the_spot.dy + dy, spin)
            yield Match(motion, dict(zip(pieces, places, strict=True)))
