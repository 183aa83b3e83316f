"""What a tool works with: the run's pictures, its artifacts, and the model that plays.

A crop keeps its place in its original, so that what is found in it has the original's coordinates.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from framekeep.inspect_tools.render.canvas import Canvas
from framekeep.inspect_tools.render.geometry import Box, Geometry
from framekeep.inspect_tools.render.screens import BoxArgument, Origin, Screen, Screens, WithHandle
from framekeep.inspect_tools.toolbox.vision.evidence import Found, draw_numbered, listing
from framekeep.memory.artifacts import Artifact, ArtifactKind, add_artifact
from framekeep.memory.recorder import Recorder
from framekeep.shared.game import Frame
from framekeep.shared.messages import Part, Picture, Reply
from framekeep.shared.settings import Settings


def origin_of(screen: Screen) -> Origin:
    """Where a screen lies in its original. A frame is its own."""
    whole = screen.geometry.whole
    return screen.origin or Origin(screen.label, whole[2:], whole)


def cropped(screen: Screen, region: BoxArgument | None) -> Screen:
    """The stored pixels under a region, as a screen that has no address until it is kept."""
    box = screen.clip(region)
    if box == screen.geometry.whole:
        return screen
    pixels = screen.cut(box)
    place = _place(screen, screen.geometry.to_frame(box), screen.pixels.shape)
    origin = replace(origin_of(screen), box=place)
    label, geometry = f"{screen.label} {screen.told(box)}", Geometry.of(pixels.shape, None)
    original = screen.original or screen.geometry
    return Screen(label, {}, pixels, geometry, origin, screen.units, original)


def to_original(screen: Screen, box: Sequence[float], shape: Sequence[int]) -> Box:
    """A box on an array of `shape` that spans the screen, in the original's coordinates."""
    return screen.original_coordinates.from_picture(_in_original_pixels(screen, box, shape))


def _in_original_pixels(screen: Screen, box: Sequence[float], shape: Sequence[int]) -> Box:
    x, y, width, height = _place(screen, box, shape)
    limit_x, limit_y = origin_of(screen).size
    left, top = min(max(round(x), 0), limit_x - 1), min(max(round(y), 0), limit_y - 1)
    right, bottom = min(round(x + width), limit_x), min(round(y + height), limit_y)
    return Box(left, top, max(1, right - left), max(1, bottom - top))


def extent(screen: Screen) -> Box:
    """The part of the original that a screen shows."""
    return to_original(screen, (0, 0, 1, 1), (1, 1))


def spread_over_original(screen: Screen, values: NDArray[Any], outside: float) -> NDArray[Any]:
    """An array that spans the screen, as one with a value for each pixel of the original."""
    x, y, width, height = _in_original_pixels(screen, (0, 0, 1, 1), (1, 1))
    whole = np.full(tuple(reversed(origin_of(screen).size)), outside, values.dtype)
    whole[y : y + height, x : x + width] = resampled(values, width, height)
    return whole


def resampled(values: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """The value under the centre of each new pixel."""
    rows = (2 * np.arange(height) + 1) * values.shape[0] // (2 * height)
    columns = (2 * np.arange(width) + 1) * values.shape[1] // (2 * width)
    return values[np.ix_(rows, columns)]


def _place(screen: Screen, box: Sequence[float], shape: Sequence[int]) -> list[float]:
    left, top, width, height = origin_of(screen).box
    across, down = width / shape[1], height / shape[0]
    return [left + box[0] * across, top + box[1] * down, box[2] * across, box[3] * down]


type Ask = Callable[[str, str], Reply]
"""Puts a system prompt and a question to a fresh context of the model that plays."""


class Source(WithHandle):
    """A frame or a picture's handle, and perhaps only a region of it."""

    turn: int | None = Field(None, description="Default: latest")
    frame: int | None = None
    region: BoxArgument | None = None


class ToolContext:
    """One tool's way into the run. `source` and `note` below go into the descriptor."""

    def __init__(
        self, tool: str, recorder: Recorder, screens: Screens, settings: Settings, ask: Ask | None
    ) -> None:
        self.tool = tool
        self.recorder = recorder
        self.screens = screens
        self.settings = settings
        self.ask = ask
        """None where the player brings its own model."""
        self.kept: dict[str, tuple[Artifact, bool]] = {}
        """What this call has kept, by handle, and whether the handle is new."""

    # Looking

    def look(self, source: Source) -> Screen:
        return cropped(self.screens.get(source.turn, source.frame, source.handle), source.region)

    def shown(self, screen: Screen) -> Frame:
        """A screen in RGB, at the size at which the player sees it."""
        geometry, canvas = screen.geometry, Canvas((), indexed=False)
        rgb, whole = self.screens.rgb(screen.pixels), geometry.whole
        return np.asarray(canvas.enlarge(rgb, geometry, whole, whole[2:], grid=False))

    def detailed(self, screen: Screen) -> Frame:
        """A screen in RGB, as shown or as stored, whichever is larger."""
        if screen.geometry.frame_width > screen.geometry.width:
            return self.screens.rgb(screen.pixels)
        return self.shown(screen)

    # Keeping

    def keep_picture(
        self,
        pixels: Frame,
        source: str,
        note: str = "",
        *,
        size: Sequence[int] | None = None,
        origin: Origin | None = None,
        name: str = "",
    ) -> Picture:
        """Keep a picture, to be shown at `size`, or else at the size that a frame would be."""
        indexed = pixels.ndim == 2 and pixels.max() < len(self.screens.palette)
        if pixels.dtype != np.uint8 or not (indexed or pixels.shape[2:] == (3,)):
            raise ValueError(f"a picture is HxWx3 of uint8, not {pixels.shape} of {pixels.dtype}")
        width, height = size or Geometry.of(pixels.shape, None).whole[2:]
        layout = {"size": (width, height), "origin": origin, **({"name": name} if name else {})}
        handle = self._keep(ArtifactKind.PICTURE, pixels, source, note, layout)
        return Picture(handle, width, height, {"handle": handle})

    def keep_overlay(self, screen: Screen, drawing: Image.Image, note: str) -> Picture:
        """Keep a drawing of the size of `shown(screen)`. It has the screen's place."""
        pixels = np.asarray(drawing.convert("RGB"))
        origin = origin_of(screen)
        return self.keep_picture(pixels, screen.label, note, size=drawing.size, origin=origin)

    def keep_array(self, array: NDArray[Any], source: str, note: str = "") -> str:
        return self._keep(ArtifactKind.ARRAY, array, source, note)

    def keep_table(self, rows: Sequence[Mapping[str, Any]], source: str, note: str = "") -> str:
        return self._keep(ArtifactKind.TABLE, rows, source, note)

    def keep_named(self, name: str, value: Any, source: str, note: str) -> str:
        """Keep an array, or JSON data as a table. The name stands for its handle from now on."""
        if isinstance(value, np.ndarray):
            return self._keep(ArtifactKind.ARRAY, value, source, note, {"name": name})
        items = value if isinstance(value, list) else [value]
        rows = [item if isinstance(item, dict) else {"value": item} for item in items]
        form = {"list": items is value, "wrapped": rows != items}
        return self._keep(ArtifactKind.TABLE, rows, source, note, {"name": name, "form": form})

    def keep_url(self, url: str) -> str:
        return self._keep(ArtifactKind.URL, url, "", "")

    def _keep(
        self,
        kind: ArtifactKind,
        value: Any,
        source: str,
        note: str,
        layout: Mapping[str, Any] | None = None,
    ) -> str:
        artifact, new = add_artifact(
            self.recorder, kind, value, tool=self.tool, source=source, note=note, layout=layout
        )
        self.kept.setdefault(artifact.handle, (artifact, new))
        return artifact.handle

    # Reporting

    def report(
        self, screen: Screen, found: Sequence[Found], shape: Sequence[int], what: str
    ) -> list[Part]:
        """A list, a numbered overlay and a table of boxes found on an array of `shape`.

        The array spans the screen. The list and the table are in the original's coordinates.
        """
        if not found:
            return [f"{what}: none in {screen.label}."]
        rows = [
            {"n": number, **to_original(screen, each.box, shape)._asdict(), **each.facts}
            for number, each in enumerate(found, 1)
        ]
        table = self.keep_table(rows, screen.label, what)
        where = f", in the coordinates of {screen.origin.label}" if screen.origin else ""
        return [
            f"{what}: {len(rows)} in {screen.label}{where}.\n{listing(rows, table)}",
            self.keep_overlay(screen, draw_numbered(self.shown(screen), found, shape), "overlay"),
        ]
