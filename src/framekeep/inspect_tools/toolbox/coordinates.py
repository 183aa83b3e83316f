"""Crops, and the way from a crop's pixels back to those of its original."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framekeep.inspect_tools.render.geometry import Geometry, Rect
from framekeep.inspect_tools.render.screens import Origin, Region, Screen


def origin_of(screen: Screen) -> Origin:
    """Where a screen lies in its original. A frame is its own."""
    whole = screen.geometry.whole
    return screen.origin or Origin(screen.label, whole[2:], whole)


def cropped(screen: Screen, region: Region | None) -> Screen:
    """The stored pixels under a region, as a screen that has no address until it is kept."""
    rect = screen.clip(region)
    if rect == screen.geometry.whole:
        return screen
    pixels = screen.cut(rect)
    box = _place(screen, screen.geometry.to_frame(rect), screen.pixels.shape)
    origin = replace(origin_of(screen), box=box)
    return Screen(f"{screen.label} {rect}", {}, pixels, Geometry.of(pixels.shape, None), origin)


def to_original(screen: Screen, box: Sequence[float], shape: Sequence[int]) -> Rect:
    """A box on an array of `shape` that spans the screen, in the original's coordinates."""
    x, y, width, height = _place(screen, box, shape)
    limit_x, limit_y = origin_of(screen).size
    left, top = min(max(round(x), 0), limit_x - 1), min(max(round(y), 0), limit_y - 1)
    right, bottom = min(round(x + width), limit_x), min(round(y + height), limit_y)
    return Rect(left, top, max(1, right - left), max(1, bottom - top))


def extent(screen: Screen) -> Rect:
    """The part of the original that a screen shows."""
    return to_original(screen, (0, 0, 1, 1), (1, 1))


def spread_over_original(screen: Screen, values: NDArray[Any], outside: float) -> NDArray[Any]:
    """An array that spans the screen, as one with a value for each pixel of the original."""
    x, y, width, height = extent(screen)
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
