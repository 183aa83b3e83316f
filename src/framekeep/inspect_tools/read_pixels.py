"""The `read_pixels` tool: exact colours as text, from the stored frame and never an overlay."""

import itertools
import string
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from framekeep.inspect_tools.lattice import Lattice, find_lattice
from framekeep.inspect_tools.render.colours import Legend, as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.screens import Screen, Screens, View, taking_handles
from framekeep.shared.errors import Refused
from framekeep.shared.tools import Arguments, Tool

MAX_VIEWS = 64
MAX_SAMPLES = 4096
_PATTERNS_EXPLAINED = 40
_COLOURS_NAMED = 3


class PixelView(View):
    rows: int | None = Field(None, ge=1)
    columns: int | None = Field(None, ge=1)


class TileView(PixelView):
    tiles: bool = Field(False, description="Read a board of tiles as a map, one symbol a tile")


class ReadPixels(Arguments):
    question: str = ""
    views: list[PixelView] = Field(min_length=1, max_length=MAX_VIEWS)


class ReadTiles(Arguments):
    question: str = ""
    views: list[TileView] = Field(min_length=1, max_length=MAX_VIEWS)


def read_pixels_tool(screens: Screens, *, tiles: bool, handles: bool = False) -> Tool[Any]:
    def run(args: ReadPixels | ReadTiles) -> list[str]:
        reading = _Reading(screens)
        return [reading.read(view) for view in args.views]

    region = {"x": 0, "y": 0, "width": 64, "height": 32}
    arguments: type[Arguments] = ReadTiles if tiles else ReadPixels
    return Tool[Any](
        "read_pixels",
        "Exact colours as text: the centre of each of rows x columns bins of a region (default: "
        f"each game pixel). At most {MAX_SAMPLES} samples a call.",
        taking_handles(arguments) if handles else arguments,
        run,
        {"views": [{"region": region, "rows": 4, "columns": 8}]},
    )


def describe_lattice(screen: Screen, lattice: Lattice) -> str:
    tile = screen.coordinates.box(*lattice.offset, *lattice.pitch)
    unit = " px" if screen.units == "pixels" else ""
    return (
        f"{lattice.columns} columns x {lattice.rows} rows of {tile.width}x{tile.height}{unit} "
        f"tiles from ({tile.x},{tile.y})"
    )


class _Reading:
    """The views of one call, which share its allowance of samples."""

    def __init__(self, screens: Screens) -> None:
        self._screens = screens
        self._samples = 0

    def read(self, view: PixelView) -> str:
        screen = self._screens.of(view)
        box, legend = screen.clip(view.region), self._screens.legend(screen)
        title = f"{screen.label} {screen.within(view.region)}" + (
            f": {view.label[:200]}" if view.label else ""
        )
        if isinstance(view, TileView) and view.tiles:
            return "\n".join([title, *self._tile_map(screen, box, legend)])
        return "\n".join([title, *self._sample(screen, box, legend, view)])

    def _spend(self, rows: int, columns: int) -> None:
        self._samples += rows * columns
        if self._samples > MAX_SAMPLES:
            raise Refused(
                f"That is {self._samples:,} samples, and a call reads at most {MAX_SAMPLES:,}. "
                "Give fewer `rows` and `columns`, or a smaller region."
            )

    def _sample(self, screen: Screen, box: Box, legend: Legend, view: PixelView) -> list[str]:
        geometry = screen.geometry
        cells = screen.coordinates.to_frame(screen.within(view.region))
        rows, columns = view.rows or cells.height, view.columns or cells.width
        self._spend(rows, columns)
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
        if screen.origin is None and screen.units != "pixels":
            xs = [screen.coordinates.point(column, 0)[0] for column in across]
            ys = [screen.coordinates.point(0, row)[1] for row in down]
        else:
            xs = [screen.in_original(Box(x, 0, 1, 1)).x for x in xs]
            ys = [screen.in_original(Box(0, y, 1, 1)).y for y in ys]
        numbers = as_grid(screen.pixels[np.ix_(down, across)])
        grid = [[legend.symbol(number) for number in row] for row in numbers.tolist()]
        key = legend.explain(np.unique(numbers).tolist())
        return [*_table(screen, grid, enumerate(xs), enumerate(ys)), *([key] if key else [])]

    def _tile_map(self, screen: Screen, box: Box, legend: Legend) -> list[str]:
        lattice = find_lattice(screen.pixels)
        if lattice is None:
            raise Refused(
                f"{screen.label} shows no clear tiles. Give `rows` and `columns` instead."
            )
        (width, height), (left, top) = lattice.pitch, lattice.offset
        centre = screen.geometry.centre
        xs = [centre(left + i * width + width // 2, 0)[0] for i in range(lattice.columns)]
        ys = [centre(0, top + i * height + height // 2)[1] for i in range(lattice.rows)]
        columns = [(i, x) for i, x in enumerate(xs) if box.x <= x < box.x + box.width]
        rows = [(i, y) for i, y in enumerate(ys) if box.y <= y < box.y + box.height]
        if not columns or not rows:
            raise Refused(f"The region holds no tile: {describe_lattice(screen, lattice)}.")
        self._spend(len(rows), len(columns))
        numbers = as_grid(screen.pixels)[top:, left:]
        names = _TileNames(legend)
        grid = [
            [names.of(numbers[r * height :, c * width :][:height, :width]) for c, _ in columns]
            for r, _ in rows
        ]
        columns = [(c, screen.in_original(Box(x, 0, 1, 1)).x) for c, x in columns]
        rows = [(r, screen.in_original(Box(0, y, 1, 1)).y) for r, y in rows]
        return [
            describe_lattice(screen, lattice),
            *_table(screen, grid, columns, rows),
            *names.explain(),
        ]


class _TileNames:
    """A tile of one colour has that colour's symbol. Equal patterns share a small letter."""

    def __init__(self, legend: Legend) -> None:
        self._legend = legend
        self._solid: set[int] = set()
        self._patterns: dict[bytes, tuple[str, str]] = {}
        self._letters = (
            "".join(letters)
            for length in itertools.count(1)
            for letters in itertools.product(string.ascii_lowercase, repeat=length)
        )

    def of(self, tile: Any) -> str:
        colours, counts = np.unique(tile, return_counts=True)
        if len(colours) == 1:
            self._solid.add(int(colours[0]))
            return self._legend.symbol(int(colours[0]))
        if tile.tobytes() not in self._patterns:
            commonest = colours[np.argsort(-counts, kind="stable")].tolist()
            names = [self._legend.name(colour) for colour in commonest[:_COLOURS_NAMED]]
            more = "+..." if len(commonest) > _COLOURS_NAMED else ""
            self._patterns[tile.tobytes()] = next(self._letters), "+".join(names) + more
        return self._patterns[tile.tobytes()][0]

    def explain(self) -> list[str]:
        patterns = [f"{letter}={colours}" for letter, colours in self._patterns.values()]
        if len(patterns) > _PATTERNS_EXPLAINED:
            patterns[_PATTERNS_EXPLAINED:] = [f"and {len(patterns) - _PATTERNS_EXPLAINED} more"]
        solid = self._legend.explain(self._solid)
        return [
            *([f"Plain tiles: {solid}"] if solid else []),
            *([f"Patterns, lettered for this map only: {', '.join(patterns)}"] if patterns else []),
        ]


def _table(
    screen: Screen,
    grid: Sequence[Sequence[str]],
    columns: Iterable[tuple[int, int]],
    rows: Iterable[tuple[int, int]],
) -> list[str]:
    """Rows of symbols, with each row's and column's index and coordinate."""
    indices, xs = zip(*columns, strict=True)
    where = f" (x and y are in {screen.origin.label})" if screen.origin else ""
    return [
        f"columns c{indices[0]}-c{indices[-1]} at x={' '.join(map(str, xs))}{where}",
        *(f"r{r} y={y}: {' '.join(row)}" for (r, y), row in zip(rows, grid, strict=True)),
    ]
