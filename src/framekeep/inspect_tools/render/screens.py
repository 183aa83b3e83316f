"""The record's frames as the player addresses them: by turn and frame, in picture pixels.

A picture that a tool made is addressed by its handle, and is a screen like any other.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np
from pydantic import Field, create_model

from framekeep.inspect_tools.render.colours import Legend
from framekeep.inspect_tools.render.geometry import Box, Geometry
from framekeep.memory.artifacts import ArtifactKind, find_artifact, load_artifact
from framekeep.memory.record import Record
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame, palette_bytes
from framekeep.shared.messages import Picture
from framekeep.shared.tools import Arguments


class BoxArgument(Arguments):
    """A box as a player gives it, in picture pixels. `Screen.clip` makes a Box of it."""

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


def taking_handles[A: Arguments](arguments: type[A]) -> type[A]:
    """The same arguments, each of whose `views` may name a handle."""
    views = arguments.model_fields["views"]
    [view] = get_args(views.annotation)
    wider = create_model(view.__name__, __base__=(WithHandle, view))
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

    @property
    def picture(self) -> Picture:
        return Picture(self.label, self.geometry.width, self.geometry.height, self.address)

    def clip(self, region: BoxArgument | None) -> Box:
        """The part of `region` that lies on the picture."""
        whole = self.geometry.whole
        if region is None:
            return whole
        left, top = max(region.x, 0), max(region.y, 0)
        right = min(region.x + region.width, whole.width)
        bottom = min(region.y + region.height, whole.height)
        if right <= left or bottom <= top:
            raise Refused(
                f"The region holds no pixel of {self.label}: x runs from 0 to {whole.width - 1}, "
                f"y from 0 to {whole.height - 1}, and width and height are at least 1."
            )
        return Box(left, top, right - left, bottom - top)

    def in_original(self, box: Box) -> Box:
        """A rectangle of this picture in the coordinates of the one that it was cut from."""
        if self.origin is None:
            return box
        x, y, width, height = self.origin.box
        across, down = width / self.geometry.width, height / self.geometry.height
        return Box(
            int(x + box.x * across),
            int(y + box.y * down),
            max(1, round(box.width * across)),
            max(1, round(box.height * down)),
        )

    def cut(self, box: Box) -> Frame:
        """The frame's pixels under a rectangle of the picture."""
        x, y, width, height = self.geometry.to_frame(box)
        return self.pixels[y : y + height, x : x + width]


class Screens:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.palette = record.header.spec.palette
        self._scale = record.header.settings.get("scale") or record.header.spec.scale

    def get(
        self, turn: int | None = None, frame: int | None = None, handle: str | None = None
    ) -> Screen:
        """A frame by its address. Negative numbers count from the end."""
        if handle:
            if turn is not None or frame is not None:
                raise Refused("Give either `handle`, or `turn` and `frame`.")
            return self._artifact(handle)
        latest = self.record.last_turn
        number = latest if turn is None else turn + (latest + 1 if turn < 0 else 0)
        if not 0 <= number <= latest:
            raise Refused(f"There is no turn {turn}: turns run from 0 to {latest}.")
        count = self.record.turn(number).frame_count
        index = count - 1 if frame is None else frame + (count if frame < 0 else 0)
        if not 0 <= index < count:
            raise Refused(f"There is no frame {frame} in t{number}: it has 0 to {count - 1}.")
        pixels = self.record.frame(number, index)
        geometry = Geometry.of(pixels.shape, self._scale)
        return Screen(f"t{number} f{index}", {"turn": number, "frame": index}, pixels, geometry)

    def of(self, view: View) -> Screen:
        handle = view.handle if isinstance(view, WithHandle) else None
        return self.get(view.turn, view.frame, handle)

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
        return Screen(handle, {"handle": handle}, pixels, geometry, origin)

    @cached_property
    def _palette_legend(self) -> Legend:
        return Legend.of_palette(self.palette)

    @cached_property
    def _rgb_legend(self) -> Legend:
        return Legend.of_rgb(self.record.frame(0))
