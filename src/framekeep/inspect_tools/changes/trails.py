"""Follows a piece through the frames of an animation."""

import itertools
import math
from functools import cached_property
from typing import NamedTuple

from framekeep.inspect_tools.changes.pieces import Offset, Piece, Scene
from framekeep.inspect_tools.changes.pixels import Canvas, Pixels, Planes
from framekeep.inspect_tools.render.colours import as_grid

MAX_FRAMES = 24
MAX_TRAILS = 12
FRAME_BUDGET = 2_000_000
"""The most pixels of animation that are read. Frames are skipped evenly to keep within it."""
PROBES = 12
"""Pixels of a shape that are tested at every place in a frame."""
MAX_PLACES = 64
REACH = 3
"""From one frame to the next a piece goes at most this many times its own length."""
MISS_COST = 8
"""A place that lacks an eighth of the shape is as unlikely as one that is a length further off."""


class Trail(NamedTuple):
    offset: Offset
    """From where the piece began to where it was last seen."""
    stops: int
    """At how many places it was seen on the way."""
    lost: bool = False
    """It is not to be seen in the last frame."""
    first_hop: float = 0
    """How far off it was first seen."""


class Trails:
    """A step's trails, each followed when first asked for."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._followed: dict[Pixels, Trail] = {}

    def of(self, piece: Piece) -> Trail:
        if piece.pixels not in self._followed:
            if not self._scene.step.animation or len(self._followed) >= MAX_TRAILS:
                return Trail((0, 0), 0)
            self._followed[piece.pixels] = self._follow(piece)
        return self._followed[piece.pixels]

    @cached_property
    def _frames(self) -> list[Planes]:
        scene, after = self._scene, self._scene.step.after
        frames = [frame for frame in scene.step.animation if frame.shape[:2] == after.shape]
        most = max(min(MAX_FRAMES, FRAME_BUDGET // after.size), 1)
        between = frames[:: len(frames) // (most + 1) + 1]
        return [scene.before, *(Planes(as_grid(frame)) for frame in between), scene.after]

    def _follow(self, piece: Piece) -> Trail:
        canvas, shape = self._scene.canvas, piece.pixels
        probes = _probes(canvas, piece)
        offset, places, lost, first_hop = (0, 0), 0, False, 0.0
        for earlier, frame in itertools.pairwise(self._frames):
            was, plane = earlier[piece.colour], frame[piece.colour]
            here = canvas.shifted(shape, *offset)
            if was == plane:
                continue
            costs = {}
            if (missing := (here & ~plane).bit_count()) * 4 <= piece.size:
                costs[offset] = MISS_COST * missing / piece.size
            if missing:
                costs |= self._places(piece, offset, _nearly(canvas, probes, plane), was, plane)
            lost = not costs
            best = min(costs, key=costs.__getitem__, default=offset)
            offset, places = best, places + (best != offset)
            first_hop = first_hop or math.hypot(*offset)
        return Trail(offset, places if lost else max(places - 1, 0), lost, first_hop)

    def _places(
        self, piece: Piece, offset: Offset, corners: Pixels, was: Pixels, plane: Pixels
    ) -> dict[Offset, float]:
        """The cost of each place within reach at which more of the shape shows than did before."""
        canvas, length = self._scene.canvas, max(piece.box[2:])
        start = piece.box.shifted(*offset)
        reach = start._replace(width=1, height=1).grown(REACH * length)
        costs = {}
        for x, y in itertools.islice(canvas.points(corners & canvas.filled(reach)), MAX_PLACES):
            to = x - piece.box.x, y - piece.box.y
            there = canvas.shifted(piece.pixels, *to)
            seen = (there & plane).bit_count()
            if seen * 3 >= piece.size * 2 and seen > (there & was).bit_count():
                costs[to] = math.dist(to, offset) / length + MISS_COST * (1 - seen / piece.size)
        return costs


def _probes(canvas: Canvas, piece: Piece) -> list[Offset]:
    """Some of the piece's pixels, evenly spread, from its top left corner."""
    ys, xs = canvas.unpack(piece.pixels, piece.box).nonzero()
    every = -(-piece.size // PROBES)
    return list(zip(xs[::every].tolist(), ys[::every].tolist(), strict=True))


def _nearly(canvas: Canvas, probes: list[Offset], plane: Pixels) -> Pixels:
    """The corners from which at least three quarters of the probes fall on the plane."""
    missed_at_most = [canvas.whole] * (len(probes) // 4 + 1)
    for x, y in probes:
        hit = plane >> y * canvas.stride + x
        fewer = [0, *missed_at_most]
        missed_at_most = [
            now & hit | less for now, less in zip(missed_at_most, fewer, strict=False)
        ]
    return missed_at_most[-1]
