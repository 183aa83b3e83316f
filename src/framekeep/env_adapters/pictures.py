"""Reading a picture as people save it into an upright RGB frame."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from framekeep.shared.errors import UsageError
from framekeep.shared.game import Frame

MAX_PIXELS = 25_000_000
MAX_BYTES = 100_000_000
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "PPM")


def load_picture(path: Path) -> Frame:
    """The picture in a file. Its content decides the format, whatever its extension says."""
    with _reading(path) as file:
        return decode_picture(file.read(), str(path))


def check_picture(path: Path) -> None:
    """Raise what `load_picture` would, as far as the file's header tells."""
    with _reading(path) as file, _opened(file, str(path)):
        pass


def decode_picture(data: bytes, name: str) -> Frame:
    """The picture in `data`: turned as its EXIF says, on white where it is transparent.

    An animation gives its first frame. `name` is what an error calls the picture.
    """
    with _opened(io.BytesIO(data), name) as picture:
        return _on_white(_eight_bit(ImageOps.exif_transpose(picture)))


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[IO[bytes]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Shrink it.")
        with path.open("rb") as file:
            yield file
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UsageError(f"Cannot read the picture {path}: {cause}.") from None


@contextlib.contextmanager
def _opened(file: IO[bytes], name: str) -> Iterator[Image.Image]:
    too_large = f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it."
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture = Image.open(file, formats=FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise UsageError(too_large)
        yield picture
    except Image.DecompressionBombError:
        raise UsageError(too_large) from None
    except UnidentifiedImageError:
        raise UsageError(
            f"{name} is not a picture in a known format ({', '.join(FORMATS)}). Save it as PNG."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UsageError(f"{name} is damaged ({error}). Save it again.") from None


def _eight_bit(picture: Image.Image) -> Image.Image:
    """Pillow's own conversion would clip 16-bit and floating-point greys instead of scaling."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    values = np.asarray(picture)
    white = max(1 if picture.mode == "F" else 65535, float(values.max()))
    grey = np.rint(values.clip(0) * (255 / white)).astype(np.uint8)
    if "transparency" in picture.info:
        grey[values == picture.info["transparency"]] = 255
    return Image.fromarray(grey)


def _on_white(picture: Image.Image) -> Frame:
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return np.array(picture.convert("RGB"))
