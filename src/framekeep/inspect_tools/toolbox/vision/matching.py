"""Finding a crop or a colour in a picture, with numpy alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from framekeep.inspect_tools.changes.regions import split
from framekeep.inspect_tools.toolbox.capability import Backend
from framekeep.inspect_tools.toolbox.vision.evidence import Found
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame

MAX_MATCHES = 2_000
"""In one frame."""
MAX_RUNS = 2_000_000
"""Stretches of a row that are all inside a colour's mask, or all outside it."""
NOISE = 8
"""Levels of 255 that count as contrast even in a flat crop, so that it can match at all."""
_TOO_MANY = f"There are over {MAX_MATCHES:,} matches in one picture."

type Labels = NDArray[np.int16]
"""For each pixel, the number of the match that covers it, or 0."""


class Correlation(Backend):
    """Matches a crop at its own size and angle."""

    def like(self, picture: Frame, crop: Frame, similarity: float) -> list[Found]:
        """The places in an RGB picture that look like the crop. No two overlap by over half."""
        scores = _similarities(picture, crop)
        height, width = crop.shape[:2]
        candidates = np.flatnonzero(scores >= similarity)
        candidates = candidates[np.argsort(-scores.flat[candidates], kind="stable")]
        free = np.ones(scores.shape, bool)
        found: list[Found] = []
        for batch in np.array_split(candidates, len(candidates) // 1024 + 1):
            for index in batch[free.flat[batch]].tolist():
                y, x = divmod(index, scores.shape[1])
                if free[y, x]:
                    rows = slice(max(0, y - height // 2), y + height // 2 + 1)
                    free[rows, max(0, x - width // 2) : x + width // 2 + 1] = False
                    score = round(float(scores[y, x]), 2)
                    found.append(Found((x, y, width, height), {"score": score}))
            if len(found) > MAX_MATCHES:
                raise Refused(f"{_TOO_MANY} Give a more distinctive crop, or a region.")
        return found


def _similarities(picture: Frame, crop: Frame) -> NDArray[np.float64]:
    """For each place, 1 - squared difference / the two patches' summed variance.

    That is 1 only for equal pixels. It is the normalised correlation where colour and contrast
    agree, and lower where they do not, so that a red key does not match a blue one.
    """
    size, (height, width) = [_fast_length(side) for side in picture.shape[:2]], crop.shape[:2]
    spectrum: Any = 0
    sums_squared: Any = 0
    for channel in range(3):
        plane = picture[..., channel].astype(float)
        pattern = np.fft.rfft2(crop[..., channel].astype(float), size)
        spectrum = spectrum + np.fft.rfft2(plane, size) * pattern.conj()
        sums_squared = sums_squared + _window_sums(plane, height, width) ** 2
    products = np.rint(np.fft.irfft2(spectrum, size))
    squares = _window_sums(np.square(picture, dtype=np.uint16).sum(axis=2), height, width)
    products = products[: squares.shape[0], : squares.shape[1]]
    difference = squares - 2 * products + np.square(crop, dtype=float).sum()
    count = height * width
    variance = squares - sums_squared / count + count * (crop.var(axis=(0, 1)).sum() + 3 * NOISE**2)
    return np.asarray(1 - difference / variance)


def _fast_length(length: int) -> int:
    """A length no shorter, with only small prime factors."""
    step = 1 << max(0, length.bit_length() - 4)
    return next(n * step for n in (8, 9, 10, 12, 14, 15, 16) if n * step >= length)


def _window_sums(plane: NDArray[Any], height: int, width: int) -> NDArray[np.float64]:
    total = np.zeros((plane.shape[0] + 1, plane.shape[1] + 1))
    total[1:, 1:] = plane.cumsum(axis=0).cumsum(axis=1)
    rows = total[height:] - total[:-height]
    return np.asarray(rows[:, width:] - rows[:, :-width])


def box_labels(found: list[Found], shape: tuple[int, ...]) -> Labels:
    labels = np.zeros(shape[:2], np.int16)
    for number, each in enumerate(found, 1):
        x, y, width, height = (max(0, round(side)) for side in each.box)
        labels[y : y + height, x : x + width] = number
    return labels


def patches(mask: NDArray[np.bool_], pixel_area: float, least: int) -> tuple[list[Found], Labels]:
    """The connected parts of a mask with an area of at least `least`, in reading order."""
    regions = split(mask, MAX_RUNS)
    if regions is None:
        raise Refused("That colour is too scattered to split into patches. Give a region.")
    areas = np.bincount(regions.labels[mask], minlength=regions.edges.shape[1]) * pixel_area
    kept = np.flatnonzero((areas > 0) & (areas >= least))
    if len(kept) > MAX_MATCHES:
        raise Refused(f"{_TOO_MANY} Give `min_area`, or a region.")
    numbers = np.zeros(len(areas), np.int16)
    numbers[kept] = np.arange(1, len(kept) + 1)
    found = [Found(regions.box(label), {"area": round(areas[label])}) for label in kept.tolist()]
    return found, numbers[regions.labels]
