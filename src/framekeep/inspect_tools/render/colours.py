"""Names and symbols for colours, the same throughout a run."""

import string
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framekeep.inspect_tools.render.colour_words import colour_word, is_colour_word
from framekeep.shared.game import Colour, Frame

_SYMBOLS = string.digits + string.ascii_uppercase
_RGB_SYMBOLS = string.ascii_uppercase

type Grid = NDArray[np.integer[Any]]
"""A frame with one number for each pixel."""


def as_grid(frame: Frame) -> Grid:
    """A copy of the frame with one number a pixel: its palette index, or 0xRRGGBB."""
    if frame.ndim == 2:
        return frame.copy()
    packed = frame[..., 0].astype(np.int32)
    for channel in (1, 2):
        packed <<= 8
        packed |= frame[..., channel]
    return packed


class Legend:
    """The colours of one kind of frame, by the numbers of `as_grid`.

    A palette's colours have a symbol each, and so have those of a flat-coloured RGB opening
    frame. Any other colour is written as RRGGBB, which needs no legend.
    """

    def __init__(
        self, palette: Sequence[Colour], symbols: dict[int, str], words: bool = False
    ) -> None:
        """With `words`, RGB colours are named in words."""
        self._words = words
        self._palette = palette
        self._symbols = symbols

    @classmethod
    def of_palette(cls, palette: Sequence[Colour]) -> "Legend":
        return cls(palette, dict(enumerate(_SYMBOLS[: len(palette)])))

    @classmethod
    def of_rgb(cls, opening: Frame, *, words: bool = False) -> "Legend":
        step = max(1, max(opening.shape) // 256)
        numbers, counts = np.unique(as_grid(opening[::step, ::step]), return_counts=True)
        if opening.ndim == 2 or len(numbers) > len(_RGB_SYMBOLS):
            return cls((), {}, words)
        commonest_first = numbers[np.argsort(-counts, kind="stable")].tolist()
        return cls((), dict(zip(commonest_first, _RGB_SYMBOLS, strict=False)), words)

    def rgb(self, number: int) -> str:
        return self._palette[number].rgb.upper() if self._palette else f"{number:06X}"

    def name(self, number: int) -> str:
        if self._palette:
            return self._palette[number].name
        if not self._words:
            return f"#{self.rgb(number)}"
        word = colour_word(number)
        commonest = next((each for each in self._symbols if colour_word(each) == word), number)
        return word if commonest == number else f"{word} #{self.rgb(number)}"

    def symbol(self, number: int) -> str:
        return self._symbols.get(number) or self.rgb(number)

    def matches(self, number: int, word: str) -> bool:
        """Whether `word` is the colour's name, symbol or RRGGBB."""
        words = (self.name(number), self.symbol(number), self.rgb(number))
        return word.strip().removeprefix("#").upper() in map(str.upper, words)

    def knows(self, word: str) -> bool:
        """Whether any pixel could match `word`."""
        digits = word.strip().removeprefix("#")
        if not self._palette and len(digits) == 6 and set(digits) <= set(string.hexdigits):
            return True
        if self._words and is_colour_word(word.strip().lower()):
            return True
        return any(self.matches(n, word) for n in (*self._symbols, *range(len(self._palette))))

    def _word(self, number: int) -> str:
        if self._palette:
            return f"{self.name(number)} "
        return f"{colour_word(number)} " if self._words else ""

    def explain(self, numbers: Iterable[int] | None = None) -> str:
        """What the symbols of these colours, or of all, stand for."""
        wanted = set(self._symbols if numbers is None else numbers)
        return ", ".join(
            f"{symbol}={self._word(number)}#{self.rgb(number)}"
            for number, symbol in self._symbols.items()
            if number in wanted
        )
