"""The map of a level as a picture, and the camera's place on it in words.

A place on the map is a place on the screen plus the camera's offset, in the player's coordinates.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from framekeep.inspect_tools.changes.atlas import LevelMap, camera_place, level_map
from framekeep.inspect_tools.render.canvas import LETTER_WIDTH, Ink
from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.inspect_tools.render.geometry import MAX_SIDE, USUAL_SIDE, Box, fitted
from framekeep.inspect_tools.render.recipes import RULER_LEFT, RULER_TOP
from framekeep.inspect_tools.render.screens import BoxArgument, Screens
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame
from framekeep.shared.messages import Picture

MAP_RULER_LEFT = RULER_LEFT + 2 * LETTER_WIDTH
"""A map's coordinates are longer than a screen's, and may be negative."""
BLANK_SQUARES = 16
BLANK_SHADE = 0.88
"""The unseen is chequered, this many squares to a view, so that it passes for no game's floor."""


def map_picture(
    screens: Screens,
    turn: int | None = None,
    region: BoxArgument | None = None,
    marks: Mapping[str, Any] | None = None,
) -> Picture:
    """The level as seen up to a turn, by default the latest, for a `Renderer` to draw.

    `region` and `marks` are in the map's coordinates. Raises Refused if the region is off the map.
    """
    screen = screens.get(turn)
    number, coordinates, geometry = screen.address["turn"], screen.coordinates, screen.geometry
    level = level_map(screens.record, number)
    box = _within(level, region, coordinates) if region else level.box
    side = round(max(box[2:]) * geometry.width / geometry.frame_width)
    side = min(max(side, USUAL_SIDE), MAX_SIDE)
    width, height = fitted(box.width, box.height, side, (MAP_RULER_LEFT, RULER_TOP))
    label = (
        f"map to t{number}, {told(box, coordinates)}, counted from t{level.origin}'s top left; "
        f"outlined: the view, {told(level.view, coordinates)}; chequered: unseen"
    )
    recipe = {**screen.address, "map": list(box), **({"marks": marks} if marks else {})}
    return Picture(label, width + MAP_RULER_LEFT, height + RULER_TOP, recipe)


def describe_camera(screens: Screens, turn: int) -> str:
    """The camera's offset, which is added to a place on the screen to give its place on the map."""
    place = camera_place(screens.record, turn)
    x, y = screens.get(turn).coordinates.shift(place.x, place.y)
    return f"Camera at {x},{y} from t{place.origin}'s."


def told(box: Box, coordinates: Coordinates) -> Box:
    """A box of the map's frame pixels in the player's coordinates."""
    return Box(*coordinates.shift(box.x, box.y), *coordinates.shift(box.width, box.height))


def coloured(screens: Screens, level: LevelMap, box: Box) -> Frame:
    """A part of the map in RGB, with the unseen chequered."""
    square = max(max(level.view[2:]) // BLANK_SQUARES, 1)
    rows, columns = np.ogrid[box.y : box.bottom, box.x : box.right]
    shades = np.array([Ink.PAPER.value, np.multiply(Ink.PAPER.value, BLANK_SHADE)], np.uint8)
    pixels: Frame = shades[(rows // square % 2).astype(np.uint8) ^ (columns // square % 2 == 1)]
    if part := box.shared(level.box):
        source = part.shifted(-level.box.x, -level.box.y).slices
        seen = level.seen[source]
        pixels[part.shifted(-box.x, -box.y).slices][seen] = screens.rgb(level.pixels[source])[seen]
    return pixels


def _within(level: LevelMap, region: BoxArgument, coordinates: Coordinates) -> Box:
    geometry = coordinates.geometry
    left = region.x * geometry.frame_width // coordinates.width
    top = region.y * geometry.frame_height // coordinates.height
    right = -(-(region.x + region.width) * geometry.frame_width // coordinates.width)
    bottom = -(-(region.y + region.height) * geometry.frame_height // coordinates.height)
    part = level.box.shared(Box(left, top, right - left, bottom - top))
    if part is None or min(region.width, region.height) < 1:
        whole = told(level.box, coordinates)
        raise Refused(f"The region holds no pixel of the map, which covers {whole}.")
    return part
