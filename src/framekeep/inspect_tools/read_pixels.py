"""The `read_pixels` tool: a frame as text, from the stored pixels and never an overlay."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from pydantic import Field

from framekeep.inspect_tools.changes.regions import colours_of
from framekeep.inspect_tools.grids import Suggestions, chosen_tiles, divided, grid_for, on_frame
from framekeep.inspect_tools.object_list import list_objects
from framekeep.inspect_tools.render.colours import Legend, as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.screens import Screen, Screens, View, WithHandle, with_options
from framekeep.inspect_tools.render.tiles import TileGrid, named
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame
from framekeep.shared.grouping import group_by
from framekeep.shared.tools import Arguments, Tool

MAX_VIEWS = 64
MAX_SAMPLES = 4096
COMPACT_SAMPLES = 4
"""This many samples of a compact view count as one."""
OBJECT_LIST_SAMPLES = 512
"""What a list of objects counts as."""
_PATTERNS_EXPLAINED = 24
_TILES_NAMED = 12
_COLOURS_NAMED = 3
_SHADES = ".#o+x=%@&$"
"""The characters of a compact view that has too many colours for symbols, the commonest first."""
_NEAR, _NEAR_SHARE = 64, 0.998
"""Shades are enough once this share of the pixels is this near to one, in every channel."""


class PixelView(View):
    rows: int | None = Field(None, ge=1)
    columns: int | None = Field(None, ge=1)


class WithTileMap(Arguments):
    tiles: bool = Field(False, description="Read a board of tiles as a map, one symbol a tile")


class WithTileRange(Arguments):
    tiles: bool | str = Field(
        False,
        union_mode="left_to_right",
        description='A map of the board, one symbol a tile: true, or a range as "c0r0-c5r3"',
    )


class WithObjects(Arguments):
    objects: bool = Field(False, description="List objects: colour, box, centre, equal shapes")


class WithCompact(Arguments):
    compact: bool = Field(
        False, description="One character a pixel, like colours merged; 4 times the samples"
    )


class ReadPixels(Arguments):
    question: str = ""
    views: list[PixelView] = Field(min_length=1, max_length=MAX_VIEWS)


def read_pixels_tool(
    screens: Screens,
    *,
    tiles: bool,
    objects: bool = False,
    compact: bool = False,
    handles: bool = False,
) -> Tool[Any]:
    suggestions = Suggestions(screens)

    def run(args: ReadPixels) -> list[str]:
        reading = _Reading(screens, suggestions)
        return [reading.read(view) for view in args.views]

    options: dict[type[Arguments], bool] = {
        WithTileRange if screens.has_grids else WithTileMap: tiles,
        WithObjects: objects,
        WithCompact: compact,
        WithHandle: handles,
    }
    region = {"x": 0, "y": 0, "width": 64, "height": 32}
    return Tool[Any](
        "read_pixels",
        "Exact colours as text: the centre of each of rows x columns bins of a region (default: "
        f"each game pixel). At most {MAX_SAMPLES} samples a call.",
        with_options(ReadPixels, options),
        run,
        {"views": [{"region": region, "rows": 4, "columns": 8}]},
    )


class _Reading:
    """The views of one call, which share its allowance of samples."""

    def __init__(self, screens: Screens, suggestions: Suggestions) -> None:
        self._screens = screens
        self._suggestions = suggestions
        self._samples = 0

    def read(self, view: PixelView) -> str:
        screen = self._screens.of(view)
        legend, region = self._screens.legend(screen), screen.within(view.region)
        title = f"{screen.label} {region}" + (f": {view.label[:200]}" if view.label else "")
        tiles = view.tiles if isinstance(view, WithTileMap | WithTileRange) else False
        if isinstance(view, WithObjects) and view.objects:
            lines = self._objects(screen, legend, view, tiles)
        elif tiles:
            lines = self._tile_map(screen, legend, *self._tiles(screen, view, tiles))
        else:
            lines = self._sample(screen, legend, view)
        return "\n".join([title, *lines])

    def _spend(self, samples: int) -> None:
        self._samples += samples
        if self._samples > MAX_SAMPLES:
            raise Refused(
                f"That is {self._samples:,} samples, and a call reads at most {MAX_SAMPLES:,}. "
                "Give fewer `rows` and `columns`, or a smaller region."
            )

    def _sample(self, screen: Screen, legend: Legend, view: PixelView) -> list[str]:
        geometry, box = screen.geometry, screen.clip(view.region)
        cells = screen.coordinates.to_frame(screen.within(view.region))
        rows, columns = view.rows or cells.height, view.columns or cells.width
        compact = isinstance(view, WithCompact) and view.compact
        self._spend(-(-rows * columns // COMPACT_SAMPLES) if compact else rows * columns)
        xs = [box.x + (2 * i + 1) * box.width // (2 * columns) for i in range(columns)]
        ys = [box.y + (2 * i + 1) * box.height // (2 * rows) for i in range(rows)]
        # Without a count, each of the frame's own pixels is read once, wherever the region begins.
        across = [geometry.column(x) for x in xs]
        down = [geometry.row(y) for y in ys]
        if view.columns is None:
            across = list(range(cells.x, cells.x + columns))
            xs = [geometry.centre(column, 0)[0] for column in across]
        if view.rows is None:
            down = list(range(cells.y, cells.y + rows))
            ys = [geometry.centre(0, row)[1] for row in down]
        xs, ys = _labels(screen, across, down, xs, ys)
        pixels = screen.pixels[np.ix_(down, across)]
        if compact:
            return self._compact(screen, legend, pixels, xs, ys)
        numbers = as_grid(pixels)
        symbols = [[legend.symbol(number) for number in row] for row in numbers.tolist()]
        key = legend.explain(np.unique(numbers).tolist())
        return [*_table(screen, symbols, Box(0, 0, columns, rows), xs, ys), *([key] if key else [])]

    def _compact(
        self, screen: Screen, legend: Legend, pixels: Frame, xs: list[int], ys: list[int]
    ) -> list[str]:
        numbers = as_grid(pixels)
        used = np.unique(numbers).tolist()
        if all(len(legend.symbol(number)) == 1 for number in used):
            symbols, key = {number: legend.symbol(number) for number in used}, legend.explain(used)
        else:
            rgb = self._screens.rgb(pixels)
            numbers = _shades(rgb)
            symbols = dict(zip(colours_of(numbers), _SHADES, strict=False))
            means = {s: rgb[numbers == n].mean(axis=0).round() for n, s in symbols.items()}
            key = "Merged colours, for this view only: " + ", ".join(
                f"{symbol} {mean.astype(np.uint8).tobytes().hex().upper()}"
                for symbol, mean in means.items()
            )
        rows = ("".join(symbols[number] for number in row) for row in numbers.tolist())
        return [
            f"{len(xs)} columns, evenly from x={xs[0]} to x={xs[-1]}{_in_origin(screen)}",
            *(f"{row} y={y}" for row, y in zip(rows, ys, strict=True)),
            key,
        ]

    def _tiles(self, screen: Screen, view: PixelView, tiles: bool | str) -> tuple[TileGrid, Box]:
        """The grid that a view means, and which of its tiles."""
        if view.rows and view.columns:
            grid = divided(screen, view.region, view.columns, view.rows)
        else:
            grid = grid_for(self._screens, self._suggestions, screen)
        return grid, chosen_tiles(screen, grid, view.region, tiles)

    def _objects(
        self, screen: Screen, legend: Legend, view: PixelView, tiles: bool | str
    ) -> list[str]:
        self._spend(OBJECT_LIST_SAMPLES)
        if not tiles:
            box = screen.coordinates.to_frame(screen.within(view.region))
            return list_objects(screen, box, legend, self._screens.grid(screen))
        grid, chosen = self._tiles(screen, view, tiles)
        lines = list_objects(screen, on_frame(screen, grid, chosen), legend, grid)
        return [grid.describe(screen.coordinates), *lines]

    def _tile_map(self, screen: Screen, legend: Legend, grid: TileGrid, chosen: Box) -> list[str]:
        self._spend(chosen.area)
        columns, rows = range(chosen.x, chosen.right), range(chosen.y, chosen.bottom)
        numbers = as_grid(screen.pixels)
        tiles = [Box(column, row, 1, 1) for row in rows for column in columns]
        pixels = {tile: numbers[grid.pixels(tile).slices] for tile in tiles}
        colours = {tile: colours_of(pixels[tile]) for tile in tiles}
        symbols = [[legend.symbol(colours[Box(c, r, 1, 1)][0]) for c in columns] for r in rows]
        across = [grid.centre(column, 0)[0] for column in columns]
        down = [grid.centre(0, row)[1] for row in rows]
        xs = [screen.geometry.centre(column, 0)[0] for column in across]
        ys = [screen.geometry.centre(0, row)[1] for row in down]
        mixed = (tile for tile in tiles if len(colours[tile]) > 1)
        patterns = sorted(group_by(mixed, lambda tile: pixels[tile].tobytes()).values(), key=len)
        key = legend.explain(each[0] for each in colours.values())
        return [
            f"{grid.describe(screen.coordinates)}, each as its commonest colour",
            *_table(screen, symbols, chosen, *_labels(screen, across, down, xs, ys)),
            *([key] if key else []),
            *_patterns([(colours[alike[0]], alike) for alike in patterns], legend),
        ]


def _patterns(patterns: Sequence[tuple[Sequence[int], list[Box]]], legend: Legend) -> list[str]:
    """A line on the tiles of several colours, given each pattern's colours and tiles."""
    phrases = []
    for colours, tiles in patterns[:_PATTERNS_EXPLAINED]:
        names = list(dict.fromkeys(map(legend.name, colours[: _COLOURS_NAMED + 1])))
        what = "+".join(names[:_COLOURS_NAMED]) + ("+..." if len(names) > _COLOURS_NAMED else "")
        where = " ".join(map(named, tiles)) if len(tiles) <= _TILES_NAMED else f"{len(tiles)} tiles"
        phrases.append(f"{what} at {where}")
    if len(patterns) > _PATTERNS_EXPLAINED:
        phrases.append(f"and {len(patterns) - _PATTERNS_EXPLAINED} more")
    return (
        [f"Tiles of several colours, equal ones together: {'; '.join(phrases)}"] if phrases else []
    )


def _shades(rgb: Frame) -> Frame:
    """For each pixel, the number of its shade, among the fewest that are near to nearly all."""
    image = Image.fromarray(rgb)
    for count in range(2, len(_SHADES) + 1):
        reduced = image.quantize(count, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        error = np.abs(np.asarray(reduced.convert("RGB"), int) - rgb).max(axis=2)
        if (error <= _NEAR).mean() >= _NEAR_SHARE:
            break
    return np.asarray(reduced)


def _labels(
    screen: Screen, across: list[int], down: list[int], xs: list[int], ys: list[int]
) -> tuple[list[int], list[int]]:
    """The player's coordinates of samples, given their places in the frame and in the picture."""
    if screen.origin is None and screen.units != "pixels":
        point = screen.coordinates.point
        return [point(column, 0)[0] for column in across], [point(0, row)[1] for row in down]
    return (
        [screen.in_original(Box(x, 0, 1, 1)).x for x in xs],
        [screen.in_original(Box(0, y, 1, 1)).y for y in ys],
    )


def _in_origin(screen: Screen) -> str:
    return f" (x and y are in {screen.origin.label})" if screen.origin else ""


def _table(
    screen: Screen, symbols: Sequence[Sequence[str]], indices: Box, xs: list[int], ys: list[int]
) -> list[str]:
    """Rows of symbols, with each row's and column's index and coordinate."""
    rows = zip(range(indices.y, indices.bottom), ys, symbols, strict=True)
    places = f"{' '.join(map(str, xs))}{_in_origin(screen)}"
    return [
        f"columns c{indices.x}-c{indices.right - 1} at x={places}",
        *(f"r{index} y={y}: {' '.join(row)}" for index, y, row in rows),
    ]
