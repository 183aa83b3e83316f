"""A board of tiles is measured; anything else gets silence."""

import numpy as np
import pytest

from framekeep.inspect_tools.lattice import Lattice, find_lattice


def board(pitch, offset, gap=0, shape=(64, 80), tiles=(7, 6)):
    rng = np.random.default_rng(0)
    frame = np.zeros(shape, np.uint8)
    for column, row in np.ndindex(tiles):
        x, y = offset[0] + column * pitch[0], offset[1] + row * pitch[1]
        frame[y : y + pitch[1] - gap, x : x + pitch[0] - gap] = rng.integers(1, 4)
    return frame


@pytest.mark.parametrize(
    ("pitch", "gap"), [((3, 3), 0), ((5, 5), 0), ((8, 8), 0), ((8, 8), 2), ((6, 6), 1), ((8, 5), 0)]
)
def test_pitch_and_offset(pitch, gap):
    lattice = find_lattice(board(pitch, (10, 7), gap))
    assert (lattice.pitch, lattice.offset) == (pitch, (10 % pitch[0], 7 % pitch[1]))


def test_the_lattice_spans_the_frame():
    assert find_lattice(board((8, 8), (10, 7))) == Lattice((8, 8), (2, 7), columns=9, rows=7)


def test_a_status_bar_and_small_sprites_do_not_hide_it():
    frame = board((6, 6), (8, 3))
    frame[59:61, 5:70], frame[10:12, 21:24], frame[23:25, 16:18] = 5, 6, 7
    assert find_lattice(frame).pitch == (6, 6)


def test_detail_within_tiles_does_not_hide_it():
    frame = board((8, 8), (6, 4), gap=2)
    for x, y in [(6 + 8 * column, 4 + 8 * row) for column, row in np.ndindex(7, 6)][::4]:
        frame[y : y + 6, x : x + 6] = np.kron([[5, 6, 5], [6, 7, 6], [5, 6, 5]], np.ones((2, 2)))
    assert find_lattice(frame).pitch == (8, 8)


def test_a_coarse_drawing_is_no_board():
    frame = np.zeros((64, 64), np.uint8)
    for n in range(5):
        frame[3 + 3 * n : 45 + 3 * n, 3 + 12 * n : 9 + 12 * n] = [2, 2, 2, 1, 1, 1]
    frame[55:59, 4:8] = 2
    assert find_lattice(frame) is None


def test_a_large_rgb_board():
    palette = np.random.default_rng(0).integers(0, 256, (4, 3), np.uint8)
    lattice = find_lattice(palette[board((64, 64), (300, 90), 4, shape=(720, 1280))])
    assert (lattice.pitch, lattice.offset) == ((64, 64), (44, 26))


@pytest.mark.parametrize("seed", range(30))
def test_scattered_rectangles_are_no_lattice(seed):
    rng = np.random.default_rng(seed)
    frame = np.zeros((64, 64), np.uint8)
    for y, x in rng.integers(0, 60, (3 + seed, 2)):
        frame[y : y + rng.integers(2, 12), x : x + rng.integers(2, 12)] = rng.integers(1, 9)
    assert find_lattice(frame) is None


@pytest.mark.parametrize("shape", [(1, 1), (2, 90), (64, 64), (360, 640, 3)])
def test_blank_and_noisy_frames_are_no_lattice(shape):
    assert find_lattice(np.zeros(shape, np.uint8)) is None
    assert find_lattice(np.random.default_rng(0).integers(0, 16, shape, np.uint8)) is None
