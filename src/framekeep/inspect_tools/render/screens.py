"""The record's frames as the player addresses them: by turn and frame, in its coordinates.

A picture that a tool made is addressed by its handle, and is a screen like any other.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, get_args

import numpy as np
from pydantic import Field, create_model

from framekeep.inspect_tools.render.colours import Legend
from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.inspect_tools.render.geometry import Box, Geometry
from framekeep.inspect_tools.render.tiles import TileGrid
from framekeep.memory.artifacts import (
    HANDLE,
    Artifact,
    ArtifactKind,
    find_artifact,
    list_artifacts,
    load_artifact,
)
from framekeep.memory.record import Record
from framekeep.memory.schema import GRIDS
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame, palette_bytes
from framekeep.shared.messages import Picture
from framekeep.shared.settings import Units
from framekeep.shared.tools import Arguments


class BoxArgument(Arguments):
    """A box as a player gives it, in its coordinates. `Screen.clip` makes a Box of it."""

    x: int
    y: int
    width: int
    height: int


class View(Arguments):
    """The part of a frame that a tool is asked about."""

    label: str = ""
    turn: int | None = Field(None, description="Default: latest")
    frame: int | None = Field(None, description="Default: the turn's last")
    region: BoxArgument | None = None


class WithHandle(Arguments):
    handle: str | None = Field(None, description="A picture's handle, in place of turn and frame")


def with_options[A: Arguments](
    arguments: type[A], options: Mapping[type[Arguments], bool]
) -> type[A]:
    """The same arguments, each of whose `views` also has the fields of the options that are on."""
    views = arguments.model_fields["views"]
    [view] = get_args(views.annotation)
    added = [option for option, on in options.items() if on]
    wider = create_model(view.__name__, __base__=(*reversed(added), view))
    return create_model(arguments.__name__, __base__=arguments, views=(list[wider], views))  # type: ignore[valid-type]


@dataclass(frozen=True)
class Origin:
    """The place of a crop or an overlay in its original, in that picture's pixels."""

    label: str
    size: Sequence[int]
    """The original's width and height."""
    box: Sequence[float]
    """x, y, width and height."""


@dataclass(frozen=True)
class Screen:
    """One stored frame, or a picture that a tool made."""

    label: str
    address: Mapping[str, Any]
    """The arguments with which `Screens.get` finds it again."""
    pixels: Frame
    geometry: Geometry
    origin: Origin | None = None
    units: Units = "pixels"
    original: Geometry | None = None
    """That of the picture which `origin` names."""
    was_listed: Callable[[Box], bool] | None = None
    """Whether a tool has listed a box, in the original's coordinates, as found on this picture."""

    @cached_property
    def coordinates(self) -> Coordinates:
        """Those in which the player names places on this picture."""
        own = Coordinates.of(self.geometry, self.units)
        if self.units != "cells" or self.origin is None or self.original is None:
            return own
        # An overlay is stored enlarged. Its cells are still those of the frame under it.
        *_, width, height = self.origin.box
        across = max(1, round(width * self.original.frame_width / self.original.width))
        down = max(1, round(height * self.original.frame_height / self.original.height))
        return replace(own, width=across, height=down)

    @property
    def original_coordinates(self) -> Coordinates:
        """Those of the picture that this one was cut from. A frame is its own original."""
        return Coordinates.of(self.original or self.geometry, self.units)

    @property
    def picture(self) -> Picture:
        return Picture(self.label, self.geometry.width, self.geometry.height, self.address)

    def clip(self, region: BoxArgument | None) -> Box:
        """The picture's pixels under a region."""
        if region is None:
            return self.geometry.whole
        return self.coordinates.to_picture(self.within(region))

    def within(self, region: BoxArgument | None) -> Box:
        """The part of a region that lies on the picture, in the player's coordinates.

        A region is in this picture's own, unless it is a box that a tool listed for this picture.
        """
        whole = Box(0, 0, self.coordinates.width, self.coordinates.height)
        if region is None:
            return whole
        box = Box(region.x, region.y, region.width, region.height)
        if self.was_listed and self.was_listed(box):
            box = self.told(Box(*self.marked(box)))
        if (part := box.shared(whole)) is None:
            raise Refused(
                f"The region holds no pixel of {self.label}: x runs from 0 to {whole.width - 1}, "
                f"y from 0 to {whole.height - 1}, and width and height are at least 1."
            )
        return part

    def told(self, box: Box) -> Box:
        """A rectangle of this picture's pixels in the player's coordinates."""
        return self.coordinates.from_picture(box)

    def in_original(self, box: Box) -> Box:
        """As `told`, but in the coordinates of the picture that this one was cut from."""
        if self.origin is None:
            return self.told(box)
        x, y, width, height = self.origin.box
        across, down = width / self.geometry.width, height / self.geometry.height
        placed = Box(
            int(x + box.x * across),
            int(y + box.y * down),
            max(1, round(box.width * across)),
            max(1, round(box.height * down)),
        )
        return self.original_coordinates.from_picture(placed)

    def marked(self, mark: Sequence[int]) -> list[int]:
        """An [x, y] or [x, y, width, height] of the original in this picture's pixels."""
        if self.origin is None:
            return self.coordinates.marked_on_picture(mark)
        x, y, *size = self.original_coordinates.marked_on_picture(mark)
        left, top, width, height = self.origin.box
        across, down = self.geometry.width / width, self.geometry.height / height
        if not size:
            return [int((x + 0.5 - left) * across), int((y + 0.5 - top) * down)]
        corner = [round((x - left) * across), round((y - top) * down)]
        return [*corner, max(1, round(size[0] * across)), max(1, round(size[1] * down))]

    def cut(self, box: Box) -> Frame:
        """The frame's pixels under a rectangle of the picture."""
        x, y, width, height = self.geometry.to_frame(box)
        return self.pixels[y : y + height, x : x + width]


class Screens:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.palette = record.header.spec.palette
        self._scale = record.header.settings.get("scale") or record.header.spec.scale
        self.units: Units = record.header.settings["coordinates"]
        allowed = all(record.header.settings.get(name) for name in ("tiles", "grids"))
        self.has_grids = allowed and not record.header.spec.still
        """Whether the player may declare grids of tiles."""

    def get(
        self, turn: int | None = None, frame: int | None = None, handle: str | None = None
    ) -> Screen:
        """A frame by its address. Negative numbers count from the end."""
        if handle:
            if turn is not None or frame is not None:
                raise Refused("Give either `handle`, or `turn` and `frame`.")
            return self._artifact(handle)
        number = -1 if turn is None else turn
        if number < 0:
            number += self.record.last_turn + 1
        if not self.record.has_turn(number):
            raise Refused(f"There is no turn {turn}: turns run from 0 to {self.record.last_turn}.")
        count = self.record.turn(number).frame_count
        index = count - 1 if frame is None else frame + (count if frame < 0 else 0)
        if not 0 <= index < count:
            raise Refused(f"There is no frame {frame} in t{number}: it has 0 to {count - 1}.")
        pixels = self.record.frame(number, index)
        geometry = Geometry.of(pixels.shape, self._scale)
        address = {"turn": number, "frame": index}
        return Screen(f"t{number} f{index}", address, pixels, geometry, units=self.units)

    def of(self, view: View) -> Screen:
        handle = view.handle if isinstance(view, WithHandle) else None
        return self.get(view.turn, view.frame, handle)

    def grid(self, screen: Screen) -> TileGrid | None:
        """The grid that the player has declared for a frame's level."""
        declared = self.record.get(GRIDS) if self.has_grids and "turn" in screen.address else None
        for each in declared or ():
            level = self.record.turn(screen.address["turn"]).levels_completed
            if (each.level, each.frame_size) == (level, screen.pixels.shape[1::-1]):
                return TileGrid(Box(*each.box), each.columns, each.rows)
        return None

    def rgb(self, pixels: Frame) -> Frame:
        """A frame's colours, whether it holds palette indices or not."""
        if pixels.ndim == 3:
            return pixels
        return np.frombuffer(palette_bytes(self.palette), np.uint8).reshape(-1, 3)[pixels]

    def legend(self, screen: Screen) -> Legend:
        return self._palette_legend if screen.pixels.ndim == 2 else self._rgb_legend

    def _artifact(self, handle: str) -> Screen:
        artifact = find_artifact(self.record, handle, ArtifactKind.PICTURE)
        pixels, layout = load_artifact(self.record, artifact), artifact.layout
        geometry = Geometry(pixels.shape[1], pixels.shape[0], *layout["size"])
        origin = Origin(**layout["origin"]) if layout["origin"] else None
        original = self.geometry_of(origin) if origin else None
        listed = partial(self._was_listed, artifact) if origin else None
        address = {"handle": artifact.handle}
        return Screen(
            artifact.handle, address, pixels, geometry, origin, self.units, original, listed
        )

    def _was_listed(self, picture: Artifact, box: Box) -> bool:
        """Whether the box is a row of a table that was made from the picture, or with it."""
        for table in list_artifacts(self.record, ArtifactKind.TABLE):
            is_overlay = (table.tool, table.source) == (picture.tool, picture.source)
            if is_overlay or table.source.partition(" ")[0] == picture.handle:
                rows = load_artifact(self.record, table)
                if any("n" in row and tuple(map(row.get, Box._fields)) == box for row in rows):
                    return True
        return False

    def geometry_of(self, origin: Origin) -> Geometry:
        """That of the original. Only cells need its stored size, so only they look it up."""
        width, height = origin.size
        if self.units == "cells":
            if address := re.fullmatch(r"t(\d+) f(\d+)", origin.label):
                return self.get(int(address[1]), int(address[2])).geometry
            if HANDLE.fullmatch(origin.label):
                return self._artifact(origin.label).geometry
        return Geometry(width, height, width, height)

    @cached_property
    def _palette_legend(self) -> Legend:
        return Legend.of_palette(self.palette)

    @cached_property
    def _rgb_legend(self) -> Legend:
        return Legend.of_rgb(self.record.frame(0), words=self.record.header.settings["arcade"])
