"""Draws any picture of a run from its recipe and the record. The same recipe gives the same PNG."""

import functools
import io
import itertools
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from framekeep.inspect_tools.changes.atlas import level_map
from framekeep.inspect_tools.render import maps
from framekeep.inspect_tools.render.canvas import LETTER_HEIGHT, LETTER_WIDTH, Canvas, Ink
from framekeep.inspect_tools.render.colours import as_grid
from framekeep.inspect_tools.render.geometry import Box, Geometry
from framekeep.inspect_tools.render.recipes import GAP, RULER_LEFT, RULER_TOP, cell_size
from framekeep.inspect_tools.render.screens import Screen, Screens
from framekeep.inspect_tools.render.tiles import TileGrid
from framekeep.memory.record import Record
from framekeep.shared.messages import Picture
from framekeep.shared.settings import Units

_REMEMBERED = 32
_DRAWING_KEYS = ("region", "rulers", "marks", "against", "tiles")
_TICK_STEPS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
_DECIMAL_STEPS = (1, 2, 5, 10, 20, 50, 100, 200, 250, 500, 1000, 2000, 5000)

type Ticks = list[tuple[str, int]]
"""Each label of a ruler, with its offset in the drawing."""


class Renderer:
    def __init__(self, record: Record) -> None:
        self.screens = Screens(record)
        self._grid = bool(record.header.settings.get("grid_lines"))
        self._recent: dict[str, bytes] = {}
        self._canvas = functools.cache(functools.partial(Canvas, self.screens.palette))

    def png(self, picture: Picture) -> bytes:
        """Keep its bytes as released: a resumed run's signed reasoning is bound to them."""
        key = json.dumps([picture.width, picture.height, picture.recipe])
        if key not in self._recent:
            if len(self._recent) >= _REMEMBERED:
                del self._recent[next(iter(self._recent))]
            buffer = io.BytesIO()
            # A bare frame of 16 colours takes half the bits, and a third of the bytes.
            bare = picture.recipe.keys() <= {"turn", "frame", "region"} and not self._grid
            bits = 4 if bare and len(self.screens.palette) <= 16 else 8
            self.draw(picture).save(buffer, "PNG", compress_level=1, bits=bits)
            self._recent[key] = buffer.getvalue()
        return self._recent[key]

    def draw(self, picture: Picture) -> Image.Image:
        if "map" in picture.recipe:
            return self._map(picture)
        panels = [Picture(**each) for each in picture.recipe.get("panels", [])]
        screens = [self._screen(each.recipe) for each in panels or [picture]]
        canvas = self._canvas(indexed=all(s.pixels.ndim == 2 for s in screens))
        if not panels:
            return self._panel(canvas, screens[0], picture)
        image = canvas.blank(picture.width, picture.height)
        width, height = cell_size(panels)
        for index, (screen, panel) in enumerate(zip(screens, panels, strict=True)):
            row, column = divmod(index, picture.recipe["columns"])
            x, y = GAP + column * width, GAP + row * height
            canvas.write(image, x, y, panel.label)
            image.paste(self._panel(canvas, screen, panel), (x, y + LETTER_HEIGHT))
        return image

    def _map(self, picture: Picture) -> Image.Image:
        turn, box = picture.recipe["turn"], Box(*picture.recipe["map"])
        level, coordinates = (
            level_map(self.screens.record, turn),
            self.screens.get(turn).coordinates,
        )
        canvas, geometry = Canvas((), indexed=False), Geometry(*box[2:], *box[2:])
        size = picture.width - maps.MAP_RULER_LEFT, picture.height - RULER_TOP
        pixels = maps.coloured(self.screens, level, box)
        image = canvas.enlarge(pixels, geometry, geometry.whole, size, grid=False)
        told = maps.told(box, coordinates)
        _draw_marks(canvas, image, box, {"boxes": [level.view]})
        _draw_marks(canvas, image, told, picture.recipe.get("marks", {}))
        across = _ticks(told.x, told.width, image.width, coordinates.units, letters=7)
        down = _ticks(told.y, told.height, image.height, coordinates.units)
        return _with_rulers(canvas, image, across, down, maps.MAP_RULER_LEFT)

    def _screen(self, recipe: Mapping[str, Any]) -> Screen:
        return self.screens.get(**{k: v for k, v in recipe.items() if k not in _DRAWING_KEYS})

    def _panel(self, canvas: Canvas, screen: Screen, picture: Picture) -> Image.Image:
        recipe = picture.recipe
        box = Box(*recipe.get("region", screen.geometry.whole))
        rulers = recipe.get("rulers", False)
        size = picture.width - RULER_LEFT * rulers, picture.height - RULER_TOP * rulers
        image = canvas.enlarge(screen.pixels, screen.geometry, box, size, grid=self._grid)
        if "against" in recipe:
            _outline_changes(canvas, image, box, screen, self._screen(recipe["against"]))
        if "marks" in recipe:
            _draw_marks(canvas, image, box, recipe["marks"])
        if "tiles" in recipe:
            *board, columns, rows = recipe["tiles"]
            return _with_tiles(canvas, image, box, screen, TileGrid(Box(*board), columns, rows))
        if not rulers:
            return image
        x, y, width, height = screen.in_original(box)
        across = _ticks(x, width, image.width, screen.units)
        return _with_rulers(canvas, image, across, _ticks(y, height, image.height, screen.units))


def _outline_changes(
    canvas: Canvas, image: Image.Image, box: Box, after: Screen, before: Screen
) -> None:
    changed = Image.fromarray(as_grid(after.pixels) != as_grid(before.pixels)).convert("L")
    across = after.geometry.frame_width / after.geometry.width
    down = after.geometry.frame_height / after.geometry.height
    edges = (
        box.x * across,
        box.y * down,
        min((box.x + box.width) * across, changed.width),
        min((box.y + box.height) * down, changed.height),
    )
    inside = np.asarray(changed.resize(image.size, Image.Resampling.BOX, edges)) > 0
    for ink in (Ink.MARK, Ink.MARK, Ink.TEXT):
        around = np.pad(inside, 1)
        grown = inside | around[2:, 1:-1] | around[:-2, 1:-1] | around[1:-1, 2:] | around[1:-1, :-2]
        ImageDraw.Draw(image).bitmap((0, 0), Image.fromarray(grown & ~inside), canvas.ink(ink))
        inside = grown


def _draw_marks(canvas: Canvas, image: Image.Image, box: Box, marks: Mapping[str, Any]) -> None:
    def place(x: float, y: float) -> tuple[float, float]:
        return (x - box.x) * image.width / box.width, (y - box.y) * image.height / box.height

    for x, y, width, height in marks.get("boxes", []):
        corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)]
        canvas.outline(image, [place(*corner) for corner in corners])
    if path := marks.get("path"):
        canvas.outline(image, [place(x + 0.5, y + 0.5) for x, y in path])
    for number, point in enumerate(marks.get("points", []), 1):
        x, y = place(point[0] + 0.5, point[1] + 0.5)
        canvas.outline(image, [(x - 7, y), (x, y - 7), (x + 7, y), (x, y + 7), (x - 7, y)])
        for shift, ink in ((2, Ink.TEXT), (0, Ink.MARK)):
            canvas.write(image, int(x) + 8 + shift, int(y) - 20 + shift, str(number), ink)


def _with_tiles(
    canvas: Canvas, image: Image.Image, box: Box, screen: Screen, grid: TileGrid
) -> Image.Image:
    """The picture's rectangle `box`, with a grid's lines on it and rulers that count its tiles."""
    corners = [
        screen.geometry.to_picture(*grid.pixels(Box(n, n, 1, 1)))
        for n in range(max(grid.columns, grid.rows) + 1)
    ]
    xs = [(each.x - box.x) * image.width // box.width for each in corners[: grid.columns + 1]]
    ys = [(each.y - box.y) * image.height // box.height for each in corners[: grid.rows + 1]]
    draw, ink = ImageDraw.Draw(image), canvas.ink(Ink.MARK)
    for x in xs:
        draw.line([(x, ys[0]), (x, ys[-1])], ink)
    for y in ys:
        draw.line([(xs[0], y), (xs[-1], y)], ink)
    room = LETTER_WIDTH * len(str(grid.columns - 1)) + LETTER_WIDTH // 2
    across, down = _tile_ticks(xs, image.width, room), _tile_ticks(ys, image.height, LETTER_HEIGHT)
    ruled = _with_rulers(canvas, image, across, down)
    canvas.write(ruled, 0, 0, "r\\c")
    return ruled


def _tile_ticks(edges: list[int], drawn: int, room: int) -> Ticks:
    """The number of each tile in view at its middle, or of as many as have `room`."""
    step = -(-room * (len(edges) - 1) // max(edges[-1] - edges[0], 1))
    middles = [(start + end) // 2 for start, end in itertools.pairwise(edges)]
    return [(str(n), middle) for n, middle in enumerate(middles) if 0 <= middle < drawn][::step]


def _with_rulers(
    canvas: Canvas, inner: Image.Image, across: Ticks, down: Ticks, left: int = RULER_LEFT
) -> Image.Image:
    image = canvas.blank(inner.width + left, inner.height + RULER_TOP)
    image.paste(inner, (left, RULER_TOP))
    draw, ink = ImageDraw.Draw(image), canvas.ink(Ink.TEXT)
    for value, offset in across:
        x = left + offset
        draw.line([(x, RULER_TOP - 8), (x, RULER_TOP - 1)], ink)
        width = LETTER_WIDTH * len(value)
        canvas.write(image, min(x - width // 2, image.width - width), 0, value)
    for value, offset in down:
        y = RULER_TOP + offset
        draw.line([(left - 8, y), (left - 1, y)], ink)
        top = min(y - LETTER_HEIGHT // 2, image.height - LETTER_HEIGHT)
        canvas.write(image, left - 8 - LETTER_WIDTH * len(value), top, value)
    return image


def _ticks(start: int, length: int, drawn: int, units: Units, letters: int = 5) -> Ticks:
    """Round coordinates, far enough apart to be read. A cell's tick is at its middle."""
    steps = _DECIMAL_STEPS if units == "thousandths" else _TICK_STEPS
    step = next((s for s in steps if s * drawn / length >= letters * LETTER_WIDTH), length)
    values = range(-(-start // step) * step, start + length, step) or [start]
    inset = drawn // (2 * length) if units == "cells" else 0
    return [(str(value), (value - start) * drawn // length + inset) for value in values]
