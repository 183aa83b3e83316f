"""The record's frames as the player addresses them: by turn and frame, in picture pixels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import Field

from framekeep.inspect_tools.colours import Legend
from framekeep.inspect_tools.geometry import Geometry, Rect
from framekeep.memory.record import Record
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame
from framekeep.shared.messages import Picture
from framekeep.shared.tools import Arguments


class Region(Arguments):
    x: int
    y: int
    width: int
    height: int


class View(Arguments):
    """The part of a frame that a tool is asked about."""

    label: str = ""
    turn: int | None = Field(None, description="Default: latest")
    frame: int | None = Field(None, description="Default: the turn's last")
    region: Region | None = None


@dataclass(frozen=True)
class Screen:
    """One stored frame."""

    label: str
    address: Mapping[str, Any]
    """The arguments with which `Screens.get` finds it again."""
    pixels: Frame
    geometry: Geometry

    @property
    def picture(self) -> Picture:
        return Picture(self.label, self.geometry.width, self.geometry.height, self.address)

    def clip(self, region: Region | None) -> Rect:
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
        return Rect(left, top, right - left, bottom - top)

    def cut(self, rect: Rect) -> Frame:
        """The frame's pixels under a rectangle of the picture."""
        x, y, width, height = self.geometry.to_frame(rect)
        return self.pixels[y : y + height, x : x + width]


class Screens:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.palette = record.header.spec.palette
        self._scale = record.header.settings.get("scale") or record.header.spec.scale

    def get(self, turn: int | None = None, frame: int | None = None) -> Screen:
        """A frame by its address. Negative numbers count from the end."""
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
        return self.get(view.turn, view.frame)

    def legend(self, screen: Screen) -> Legend:
        return self._palette_legend if screen.pixels.ndim == 2 else self._rgb_legend

    @cached_property
    def _palette_legend(self) -> Legend:
        return Legend.of_palette(self.palette)

    @cached_property
    def _rgb_legend(self) -> Legend:
        return Legend.of_rgb(self.record.frame(0))
