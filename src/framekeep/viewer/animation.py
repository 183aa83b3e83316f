"""A run's frames as a GIF or as PNG files, at the size at which the player saw them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import GifImagePlugin, Image, ImageChops, ImageOps

from framekeep.inspect_tools.render.screens import Screens
from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Frame
from framekeep.viewer.pictures import frame_image

ANIMATION_MS, TURN_MS, END_MS = 50, 300, 2000
_GIF_END = b";"


class _Still(NamedTuple):
    turn: int
    frame: int
    pixels: Frame
    milliseconds: int


def export_png(record: Record, to: Path, turns: range) -> None:
    """A file for each frame, in the folder `to`, named so that they sort in order."""
    to.mkdir(parents=True, exist_ok=True)
    if any(to.glob("t*-f*.png")):
        raise UsageError(f"{to} holds exported frames already. Give another --to.")
    screens = Screens(record)
    sizes: dict[tuple[int, ...], tuple[int, int]] = {}
    for turn, index, pixels, _ in _stills(record, turns):
        if pixels.shape not in sizes:
            sizes[pixels.shape] = _full_size(screens, turn, index)
        image = frame_image(record, pixels).resize(sizes[pixels.shape], Image.Resampling.NEAREST)
        image.save(to / f"t{turn:06}-f{index:04}.png", compress_level=3)


def export_gif(record: Record, to: Path, turns: range) -> None:
    """Written frame by frame: Pillow's `save` would hold them all in memory."""
    geometry = Screens(record).get(turns[0]).geometry
    size, before = (geometry.width, geometry.height), None
    with to.open("wb") as file:
        header, _ = GifImagePlugin.getheader(Image.new("P", size), info={"loop": 0})
        file.writelines(header)
        for still in _stills(record, turns):
            image = frame_image(record, still.pixels).convert("RGB")
            shrunk = image.width > size[0] or image.height > size[1]
            method = Image.Resampling.BOX if shrunk else Image.Resampling.NEAREST
            image = ImageOps.pad(image, size, method)
            box = _changed(before, image)
            patch = image.crop(box).quantize(method=Image.Quantize.MAXCOVERAGE)
            file.writelines(
                GifImagePlugin.getdata(
                    patch, box[:2], duration=still.milliseconds, include_color_table=True
                )
            )
            before = image
        file.write(_GIF_END)


def _changed(before: Image.Image | None, image: Image.Image) -> tuple[int, int, int, int]:
    if before is None:
        return 0, 0, image.width, image.height
    return ImageChops.difference(before, image).getbbox() or (0, 0, 1, 1)


def _full_size(screens: Screens, turn: int, index: int) -> tuple[int, int]:
    """The picture's size, unless the player saw the frame shrunk: no pixel is lost."""
    geometry = screens.get(turn, index).geometry
    return max((geometry.width, geometry.height), (geometry.frame_width, geometry.frame_height))


def _stills(record: Record, turns: range) -> Iterator[_Still]:
    for turn in turns:
        *animation, last = record.frames(turn)
        for index, pixels in enumerate(animation):
            yield _Still(turn, index, pixels, ANIMATION_MS)
        yield _Still(turn, len(animation), last, END_MS if turn == turns[-1] else TURN_MS)
