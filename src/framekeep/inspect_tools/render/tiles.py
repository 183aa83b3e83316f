"""A grid of tiles over a frame, and how a player names them: `c3r4` is column 3, row 4, from 0."""

import re
from dataclasses import dataclass

from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.errors import Refused

TILE = re.compile(r"c(\d{1,4}),? ?r(\d{1,4})", re.IGNORECASE)
_RANGE = re.compile(rf"{TILE.pattern}(?: ?[-:] ?{TILE.pattern})?", re.IGNORECASE)


@dataclass(frozen=True)
class TileGrid:
    """Equal tiles that fill `box`, which is in frame pixels. Any gap belongs to a tile."""

    box: Box
    columns: int
    rows: int

    @property
    def whole(self) -> Box:
        """Every tile. Like each `tiles` below, it is a Box that counts columns and rows."""
        return Box(0, 0, self.columns, self.rows)

    @property
    def pitch(self) -> tuple[int, int]:
        """A tile's width and height, rounded down."""
        return self.box.width // self.columns, self.box.height // self.rows

    def pixels(self, tiles: Box) -> Box:
        """The frame's pixels under these tiles. The last column or row may overhang the frame."""
        left, right = (x * self.box.width // self.columns for x in (tiles.x, tiles.right))
        top, bottom = (y * self.box.height // self.rows for y in (tiles.y, tiles.bottom))
        return Box(self.box.x + left, self.box.y + top, right - left, bottom - top)

    def centre(self, column: int, row: int) -> tuple[int, int]:
        """The frame's pixel at the middle of a tile. Raises Refused if there is no such tile."""
        tile = self.pixels(self.checked(Box(column, row, 1, 1)))
        return tile.x + tile.width // 2, tile.y + tile.height // 2

    def checked(self, tiles: Box) -> Box:
        if tiles.right > self.columns or tiles.bottom > self.rows:
            raise Refused(f"{named(tiles)} is off the grid, {named(self.whole)}.", "off_picture")
        return tiles

    def read(self, text: str) -> Box:
        """The tiles that `c3r4` or `c3r4-c5r6` names."""
        if not (match := _RANGE.fullmatch(text.strip())):
            raise Refused(f"{text[:40]!r} names no tiles. Write c3r4, or c3r4-c5r6 for a range.")
        left, right = sorted((int(match[1]), int(match[3] or match[1])))
        top, bottom = sorted((int(match[2]), int(match[4] or match[2])))
        return self.checked(Box(left, top, right - left + 1, bottom - top + 1))

    def under(self, box: Box) -> Box | None:
        """The tiles that a box of the frame covers the middle of, or else the one that holds it.

        None if any of those is off the grid.
        """
        left, right = _covered(box.x - self.box.x, box.width, self.box.width / self.columns)
        top, bottom = _covered(box.y - self.box.y, box.height, self.box.height / self.rows)
        if min(left, top) < 0 or right > self.columns or bottom > self.rows:
            return None
        return Box(left, top, right - left, bottom - top)

    def name(self, box: Box) -> str | None:
        """A box of the frame in tiles, if it lies on the grid."""
        tiles = self.under(box)
        return named(tiles) if tiles else None

    def steps(self, dx: int, dy: int) -> tuple[int, int] | None:
        """A move in the frame as a number of tiles, if it is a whole one."""
        width, height = self.box.width / self.columns, self.box.height / self.rows
        across, down = round(dx / width), round(dy / height)
        whole = abs(dx - across * width) < 1 and abs(dy - down * height) < 1
        return (across, down) if whole else None

    def describe(self, coordinates: Coordinates) -> str:
        tile = coordinates.box(*self.pixels(Box(0, 0, 1, 1)))
        unit = " px" if coordinates.units == "pixels" else ""
        return (
            f"{self.columns} columns x {self.rows} rows of {tile.width}x{tile.height}{unit} "
            f"tiles from ({tile.x},{tile.y})"
        )


def named(tiles: Box) -> str:
    first = f"c{tiles.x}r{tiles.y}"
    return first if tiles.area == 1 else f"{first}-c{tiles.right - 1}r{tiles.bottom - 1}"


def _covered(start: int, length: int, pitch: float) -> tuple[int, int]:
    """The first tile along one axis, and the one after the last."""
    first, end = (int((edge / pitch + 0.5) // 1) for edge in (start, start + length))
    if end > first:
        return first, end
    middle = int((start + length / 2) // pitch)
    return middle, middle + 1
