"""Tells a tile that crossed a patterned backdrop from the piece of backdrop that it uncovered.

The two exchange places, so the pixels fit either as the mover. The backdrop is the one that goes on
unchanged beside them.
"""

import numpy as np

from framekeep.inspect_tools.changes.evidence import explains
from framekeep.inspect_tools.changes.matching import SPECK, Match, Motion
from framekeep.inspect_tools.changes.pieces import Scene, union
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

MAX_PLACES = 12


def with_crossing_tiles(scene: Scene, chosen: list[Match]) -> list[Match]:
    """The matches, with each such tile's move in place of what was made of its pixels."""
    if scene.changed.bit_count() <= 2 * SPECK**2:
        return chosen
    for box in map(scene.canvas.box, scene.canvas.groups(scene.changed, MAX_PLACES) or []):
        if not (tile := _crossing(scene, box)):
            continue
        place = explains(scene, tile)
        rivals = [match for match in chosen if explains(scene, match) & place]
        if len(rivals) == 1 and rivals[0].within(tile) and rivals[0].motion == tile.motion:
            continue
        if not union(explains(scene, match) for match in rivals) & ~place:
            chosen = [tile, *(match for match in chosen if match not in rivals)]
    return chosen


def _crossing(scene: Scene, box: Box) -> Match | None:
    """The move of one half of the box, if its halves are squares that exchanged their patterns."""
    side, before, after = min(box[2:]), scene.step.before, scene.step.after
    if side <= SPECK or max(box[2:]) != 2 * side:
        return None
    ends = Box(box.x, box.y, side, side), Box(box.right - side, box.bottom - side, side, side)
    for source, target in ends, ends[::-1]:
        tile, ground = before[source.slices], before[target.slices]
        if (after[target.slices] != tile).any() or (after[source.slices] != ground).any():
            return None
        patterned = (ground != ground[0, 0]).any()
        if patterned and _goes_on(scene, ends, ground) and not _goes_on(scene, ends, tile):
            motion = Motion(target.x - source.x, target.y - source.y)
            pairs = {
                scene.piece(colour, pixels): scene.canvas.shifted(pixels, motion.dx, motion.dy)
                for colour, pixels in scene.before.parts(scene.canvas.filled(source)).items()
            }
            return Match(motion, pairs)
    return None


def _goes_on(scene: Scene, ends: tuple[Box, Box], pattern: Grid) -> bool:
    """Whether both frames show the pattern next to one of the two squares."""
    side, grids = len(pattern), (scene.step.before, scene.step.after)
    ways = (side, 0), (-side, 0), (0, side), (0, -side)
    places = filter(scene.canvas.holds, (end.shifted(*way) for end in ends for way in ways))
    return any(all(np.array_equal(grid[at.slices], pattern) for grid in grids) for at in places)
