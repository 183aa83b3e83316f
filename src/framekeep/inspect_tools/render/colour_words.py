"""Everyday words for RGB colours."""

import colorsys
import functools

import numpy as np
from numpy.typing import NDArray

_GREYS = ((0.1, "black"), (0.28, "dark grey"), (0.65, "grey"), (0.9, "light grey"), (2, "white"))
"""Each with the brightness below which it applies."""
_HUES = (
    (15, "red"),
    (42, "orange"),
    (70, "yellow"),
    (165, "green"),
    (195, "cyan"),
    (255, "blue"),
    (295, "purple"),
    (340, "pink"),
    (361, "red"),
)
"""Each with the degree of the colour wheel below which it applies."""
_LEAST_CHROMA = 0.12
_DARK, _PALE, _BROWN = 0.45, 0.45, 0.7
_LEVELS = 32
"""Of each channel. Colours within one step of 8 have one word."""


def colour_word(rgb: int) -> str:
    """The word for 0xRRGGBB, such as "dark green"."""
    return _word(rgb >> 19, rgb >> 11 & 31, rgb >> 3 & 31)


def is_colour_word(word: str) -> bool:
    return word in _table()[1]


def plain_colours(grid: NDArray[np.integer]) -> NDArray[np.int32]:
    """The grid with each 0xRRGGBB replaced by the one colour that stands for its word."""
    return np.asarray(_table()[0][(grid >> 9 & 0x7C00) | (grid >> 6 & 0x3E0) | (grid >> 3 & 0x1F)])


def _word(*levels: int) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*(level / (_LEVELS - 1) for level in levels))
    if saturation * value < _LEAST_CHROMA:
        return next(word for limit, word in _GREYS if value < limit)
    word = next(word for limit, word in _HUES if hue * 360 < limit)
    if word == "orange" and value < _BROWN:
        return "brown"
    if value < _DARK:
        return f"dark {word}"
    return f"pale {word}" if saturation < _PALE and value >= _BROWN else word


@functools.cache
def _table() -> tuple[NDArray[np.int32], frozenset[str]]:
    """The colour that stands for each combination of levels, and all the words."""
    standing: dict[str, int] = {}
    colours = [
        standing.setdefault(_word(red, green, blue), red << 19 | green << 11 | blue << 3)
        for red, green, blue in np.ndindex(_LEVELS, _LEVELS, _LEVELS)
    ]
    return np.array(colours, np.int32), frozenset(standing)
