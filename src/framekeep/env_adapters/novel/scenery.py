"""The picture of a level's floor, walls and surroundings, which never changes."""

import numpy as np
from numpy.typing import NDArray

from framekeep.env_adapters.demo.board import COLOURS, draw_at
from framekeep.env_adapters.novel.board import STRIDE, WALL
from framekeep.env_adapters.novel.look import Look, enlarged, paint, repeated
from framekeep.shared.game import Frame

MARGIN = 4
"""The cells drawn beyond the grid on each side: enough to fill the screen around any board."""

type _Mask = NDArray[np.bool_]


def draw_scenery(ground: bytes, look: Look) -> Frame:
    """The grid with MARGIN cells all round."""
    floor_cells = np.pad(np.frombuffer(ground, np.uint8).reshape(-1, STRIDE) != WALL, MARGIN)
    floor = _pixels(floor_cells, look.tile)
    canvas = _walls(floor_cells, floor, look)
    np.copyto(canvas, repeated(_floor_tile(look), *floor.shape), where=floor)
    return canvas


def _walls(floor_cells: _Mask, floor: _Mask, look: Look) -> Frame:
    _, _, wall, light, shade, backdrop, mark = (COLOURS[name] for name in look.scheme)
    tile, shape = look.tile, floor.shape
    canvas = repeated(paint(look.backdrop, backdrop, mark), *shape)
    masonry = repeated(paint(look.masonry, wall, shade), *shape)
    beside = _pixels(_grown(floor_cells, 1), tile) & ~floor
    if look.wall_style == "blocks":
        block = np.full((tile, tile), wall, dtype=np.uint8)
        block[0, :] = block[:, 0] = light
        block[-1, :] = block[:, -1] = shade
        np.copyto(canvas, repeated(block, *shape), where=beside)
    elif look.wall_style == "cave":
        canvas = masonry
        canvas[_grown(floor, 1)] = light
        canvas[_moved(floor, -3)] = light
        canvas[_moved(floor, -2) | _moved(floor, -1)] = shade
    elif look.wall_style == "island":
        canvas[_grown(floor | _moved(floor, 2), 1)] = mark
        canvas[_moved(floor, 2)] = shade
        canvas[_moved(floor, 1)] = wall
    elif look.wall_style == "neon":
        canvas[_grown(floor, 3)] = shade
        canvas[_grown(floor, 2)] = wall
        canvas[_grown(floor, 1)] = light
    elif look.wall_style == "grove":
        ground = COLOURS[look.scheme.floor]
        bush = np.full((tile, tile), ground, dtype=np.uint8)
        drawing = paint(look.bush, wall, shade if shade != ground else light)
        draw_at(bush, 0, 0, enlarged(drawing, tile - 1))
        np.copyto(canvas, repeated(bush, *shape), where=beside)
    else:
        thick = _grown(floor, tile - 2)
        canvas[_grown(thick, 1)] = shade
        np.copyto(canvas, masonry, where=thick)
        canvas[_grown(floor, 1)] = light
    return canvas


def _floor_tile(look: Look) -> Frame:
    tile = np.full((look.tile, look.tile), COLOURS[look.scheme.floor], dtype=np.uint8)
    mark = COLOURS[look.scheme.floor_mark]
    if look.floor_style == "dots":
        tile[0, 0] = mark
    elif look.floor_style == "grid":
        tile[-1, :] = tile[:, -1] = mark
    return tile


def _pixels(cells: _Mask, tile: int) -> _Mask:
    return cells.repeat(tile, axis=0).repeat(tile, axis=1)


def _moved(mask: _Mask, down: int) -> _Mask:
    return np.roll(mask, down, axis=0)


def _grown(mask: _Mask, steps: int) -> _Mask:
    for _ in range(steps):
        mask = mask | np.roll(mask, 1, axis=0) | np.roll(mask, -1, axis=0)
        mask = mask | np.roll(mask, 1, axis=1) | np.roll(mask, -1, axis=1)
    return mask
