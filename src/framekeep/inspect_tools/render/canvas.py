"""Drawing with Pillow. Pictures stay in palette mode where they can, as that encodes fastest."""

import functools
from collections.abc import Sequence
from enum import Enum

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from framekeep.inspect_tools.render.geometry import Box, Geometry
from framekeep.shared.game import Colour, Frame, palette_bytes

GRID_SHADE = 0.75
LETTER_WIDTH, LETTER_HEIGHT = 12, 22


class Ink(Enum):
    """The colours of everything that is drawn over or around a frame."""

    PAPER = (236, 232, 220)
    TEXT = (20, 20, 20)
    MARK = (0, 255, 234)


class Canvas:
    """Makes and draws on pictures that can be pasted into one another."""

    def __init__(self, palette: Sequence[Colour], *, indexed: bool) -> None:
        self._plain = palette_bytes(palette)
        self._count = len(palette)
        self._indexed = indexed and 2 * len(palette) + len(Ink) <= 256
        # The game's colours, then the same shaded for grid lines, then the inks.
        shaded = bytes(int(value * GRID_SHADE) for value in self._plain)
        self._full = self._plain + shaded + b"".join(bytes(ink.value) for ink in Ink)

    def blank(self, width: int, height: int) -> Image.Image:
        return self._coloured(
            Image.new("P" if self._indexed else "RGB", (width, height), self.ink(Ink.PAPER))
        )

    def ink(self, ink: Ink) -> int | tuple[int, int, int]:
        return 2 * self._count + list(Ink).index(ink) if self._indexed else ink.value

    def enlarge(
        self, frame: Frame, geometry: Geometry, box: Box, size: tuple[int, int], *, grid: bool
    ) -> Image.Image:
        """The picture's rectangle `box` at `size`. Nothing is smoothed unless it is shrunk."""
        if frame.ndim == 2 and not self._indexed:
            frame = np.frombuffer(self._plain, np.uint8).reshape(-1, 3)[frame]
        columns = _sources(box.x, box.width, size[0], geometry.frame_width, geometry.width)
        rows = _sources(box.y, box.height, size[1], geometry.frame_height, geometry.height)
        x, y, width, height = geometry.to_frame(box)
        if frame.ndim == 3 and max(size) < max(width, height):
            edges = (x, y, x + width, y + height)
            return Image.fromarray(frame).resize(size, Image.Resampling.BOX, edges)
        pixels = frame.take(columns, axis=1).take(rows, axis=0)
        if grid and size[0] >= 2 * width:
            lines = (np.diff(rows, prepend=-1) != 0)[:, None] | (np.diff(columns, prepend=-1) != 0)
            pixels[lines] = (
                pixels[lines] + self._count if self._indexed else pixels[lines] * GRID_SHADE
            )
        return self._coloured(Image.fromarray(pixels))

    def write(self, image: Image.Image, x: int, y: int, text: str, ink: Ink = Ink.TEXT) -> None:
        ImageDraw.Draw(image).bitmap((x, y), _lettering(text), self.ink(ink))

    def outline(self, image: Image.Image, points: Sequence[tuple[float, float]]) -> None:
        """A line through the points that shows on any background."""
        draw = ImageDraw.Draw(image)
        draw.line(points, self.ink(Ink.TEXT), width=4)
        draw.line(points, self.ink(Ink.MARK), width=2)

    def _coloured(self, image: Image.Image) -> Image.Image:
        if self._indexed:
            image.putpalette(self._full)
        return image


@functools.lru_cache(maxsize=16)
def _sources(start: int, length: int, out: int, frame: int, picture: int) -> NDArray[np.int64]:
    """For each output pixel along one axis, the frame's pixel under its centre."""
    centres = 2 * start * out + (2 * np.arange(out) + 1) * length
    return centres * frame // (2 * out * picture)


@functools.lru_cache(maxsize=1024)
def _lettering(text: str) -> Image.Image:
    # Pillow's bitmap font draws alike everywhere, so a resumed run sends the same pictures.
    mask = Image.new("1", (max(1, len(text)) * LETTER_WIDTH // 2, LETTER_HEIGHT // 2))
    ImageDraw.Draw(mask).text((0, 0), text.encode("ascii", "replace").decode(), 1, _font())
    return mask.resize((2 * mask.width, 2 * mask.height), Image.Resampling.NEAREST)


@functools.cache
def _font() -> ImageFont.ImageFont:
    return ImageFont.load_default_imagefont()
