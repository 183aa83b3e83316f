import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from framekeep.env_adapters import pictures
from framekeep.env_adapters.pictures import decode_picture, load_picture
from framekeep.shared.errors import UsageError

RGB = np.array(
    [[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[0, 0, 0], [9, 9, 9], [255] * 3]], np.uint8
)


def saved(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM"])
def test_content_decides_the_format(tmp_path, kind):
    file = tmp_path / "picture.jpg"
    file.write_bytes(saved(Image.fromarray(RGB), kind, lossless=True))
    assert np.array_equal(load_picture(file), RGB)


def test_a_palette_with_a_transparent_entry():
    picture = Image.fromarray(np.array([[0, 1]], np.uint8))
    picture.putpalette([10, 20, 30, 0, 0, 0])
    assert decode_picture(saved(picture, transparency=1), "p").tolist() == [
        [[10, 20, 30], [255] * 3]
    ]


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_black_ink_on_nothing_is_shown_on_white(mode):
    ink = Image.fromarray(np.array([[[0, 0, 0, 255], [0, 0, 0, 128], [0, 0, 0, 0]]], np.uint8))
    assert decode_picture(saved(ink.convert(mode)), "p")[0, :, 0].tolist() == [0, 127, 255]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.array([[0, 257 * 100, 65535]], np.uint16), "PNG"),
        (np.array([[0, 257 * 100, 65535]], ">u2"), "TIFF"),
        (np.array([[0, 100 / 255, 1]], np.float32), "TIFF"),
    ],
)
def test_deep_greys_are_scaled(values, kind):
    assert decode_picture(saved(Image.fromarray(values), kind), "p")[0, :, 1].tolist() == [
        0,
        100,
        255,
    ]


def test_cmyk():
    red = decode_picture(saved(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG"), "p")
    assert np.allclose(red, (255, 0, 0), atol=3)


def test_exif_rotation():
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = decode_picture(saved(Image.fromarray(RGB), exif=exif), "p")
    assert np.array_equal(upright, np.rot90(RGB, -1))


@pytest.mark.parametrize("side", [5001, 10_000, 60_000])
def test_an_oversized_picture_is_refused_from_its_header(side):
    data = saved(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(UsageError, match="limit of 25 megapixels"):
        decode_picture(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:], "p")


def test_bad_files_are_named(tmp_path, monkeypatch):
    file = tmp_path / "p.png"
    with pytest.raises(UsageError, match="Cannot read the picture"):
        load_picture(file)
    file.write_text("<svg/>")
    with pytest.raises(UsageError, match="not a picture"):
        load_picture(file)
    monkeypatch.setattr(pictures, "MAX_BYTES", 3)
    with pytest.raises(UsageError, match="over the limit"):
        load_picture(file)


@given(st.sampled_from(pictures.FORMATS), st.floats(0, 1), st.binary(max_size=4), st.booleans())
def test_a_damaged_picture_is_read_or_refused(kind, place, junk, cut):
    data = saved(Image.fromarray(RGB), kind)
    at = int(place * len(data))
    try:
        frame = decode_picture(data[:at] + junk + (b"" if cut else data[at + len(junk) :]), "name")
    except UsageError as error:
        assert str(error).startswith("name is")
    else:
        assert (frame.dtype, frame.shape[2]) == (np.uint8, 3)
