"""The numbers by which a player names places. Every point or box said to or by it passes here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from framekeep.inspect_tools.render.geometry import Box, Geometry
from framekeep.shared.game import Action, Param
from framekeep.shared.model import Status
from framekeep.shared.settings import Units

THOUSAND = 1000

EXPLANATIONS: dict[Units, str] = {
    "pixels": "Coordinates are pixels of the picture as shown, from its top left corner.",
    "cells": "Coordinates count the game's own pixels (cells) from the top left corner, "
    "whatever size the picture is shown at.",
    "thousandths": "Coordinates run from 0 to 1000 across (x, first) and down (y) the whole "
    "picture, from its top left corner.",
}


@dataclass(frozen=True)
class Coordinates:
    """Maps a player's coordinates to a frame's pixels and to those of its picture, and back."""

    units: Units
    geometry: Geometry
    width: int
    height: int
    """The size of the whole picture in these units."""

    @classmethod
    def of(cls, geometry: Geometry, units: Units = "pixels") -> Self:
        sizes = {
            "pixels": (geometry.width, geometry.height),
            "cells": (geometry.frame_width, geometry.frame_height),
            "thousandths": (THOUSAND, THOUSAND),
        }
        return cls(units, geometry, *sizes[units])

    @classmethod
    def of_status(cls, status: Status) -> Self:
        geometry = Geometry(*status.frame_size, status.picture.width, status.picture.height)
        return cls.of(geometry, status.coordinates)

    @property
    def last(self) -> tuple[int, int]:
        """The greatest x and y that name a place. Models that count to 1000 include it."""
        if self.units == "thousandths":
            return THOUSAND, THOUSAND
        return self.width - 1, self.height - 1

    @property
    def ranges(self) -> str:
        return "x runs from 0 to {} and y from 0 to {}".format(*self.last)

    def column(self, x: int) -> int:
        """The frame's column at the player's `x`."""
        return min(self._of_frame.column(x), self.geometry.frame_width - 1)

    def row(self, y: int) -> int:
        return min(self._of_frame.row(y), self.geometry.frame_height - 1)

    def point(self, column: int, row: int) -> tuple[int, int]:
        """The player's x and y at the centre of a frame's pixel."""
        return self._of_frame.centre(column, row)

    def box(self, x: int, y: int, width: int, height: int) -> Box:
        """A rectangle of the frame as the player is told it."""
        return self._told(self._of_frame, Box(x, y, width, height))

    def shift(self, dx: int, dy: int) -> tuple[int, int]:
        """A move in the frame as the player is told it. Only no move at all is told as 0."""
        return (
            _scaled(dx, self.width, self.geometry.frame_width),
            _scaled(dy, self.height, self.geometry.frame_height),
        )

    def to_frame(self, box: Box) -> Box:
        """The frame's pixels under a player's rectangle, which must lie on the picture."""
        if self.units != "thousandths":
            return self._of_frame.to_frame(box)
        return _nearest_box(box, self.geometry.frame_width, self.geometry.frame_height)

    def to_picture(self, box: Box) -> Box:
        """The picture's pixels under a player's rectangle, which must lie on the picture."""
        return box if self.units == "pixels" else self.geometry.to_picture(*self.to_frame(box))

    def from_picture(self, box: Box) -> Box:
        """A rectangle of the picture as the player is told it."""
        return self._told(self._of_picture, box)

    def marked_on_picture(self, mark: Sequence[int]) -> list[int]:
        """A player's [x, y] or [x, y, width, height] in the picture's pixels, on it or off it."""
        picture = self._of_picture
        if len(mark) == 2:
            return [picture.column(mark[0]), picture.row(mark[1])]
        box = Box(*mark)
        if self.units == "thousandths":
            return list(_nearest_box(box, self.geometry.width, self.geometry.height))
        return list(picture.to_frame(box))

    def arguments(self, action: Action, params: Sequence[Param]) -> dict[str, Any]:
        """The arguments that a player gives for this action, whose points are the frame's."""

        def moved(value: Any, axis: int) -> Any:
            if isinstance(value, list):
                return [moved(item, axis) for item in value]
            return self.point(value, value)[axis] if isinstance(value, int) else value

        given = dict(action.args)
        for param in params:
            if param.kind in ("x", "y") and param.name in given:
                given[param.name] = moved(given[param.name], "xy".index(param.kind))
        return given

    @property
    def _of_frame(self) -> Geometry:
        """The frame, as if shown with one pixel for each unit."""
        geometry = self.geometry
        return Geometry(geometry.frame_width, geometry.frame_height, self.width, self.height)

    @property
    def _of_picture(self) -> Geometry:
        return Geometry(self.geometry.width, self.geometry.height, self.width, self.height)

    def _told(self, source: Geometry, box: Box) -> Box:
        if self.units != "thousandths":
            return source.to_picture(*box)
        # A size is rounded by itself, so that a thing keeps its size wherever it is.
        return Box(
            min(round(box.x * THOUSAND / source.frame_width), THOUSAND - 1),
            min(round(box.y * THOUSAND / source.frame_height), THOUSAND - 1),
            _scaled(box.width, THOUSAND, source.frame_width),
            _scaled(box.height, THOUSAND, source.frame_height),
        )


def _scaled(length: int, target: int, source: int) -> int:
    if length == 0:
        return 0
    size = max(1, round(abs(length) * target / source))
    return size if length > 0 else -size


def _nearest_box(box: Box, columns: int, rows: int) -> Box:
    """A thousandth is rarely a whole pixel, so each edge goes to the nearest."""
    left, width = _nearest(box.x, box.width, columns)
    top, height = _nearest(box.y, box.height, rows)
    return Box(left, top, width, height)


def _nearest(start: int, length: int, pixels: int) -> tuple[int, int]:
    """A span of thousandths as the first of its pixels and their number, which is at least 1."""
    first, end = (round(edge * pixels / THOUSAND) for edge in (start, start + length))
    if end > first:
        return first, end - first
    return min((2 * start + length) * pixels // (2 * THOUSAND), pixels - 1), 1
