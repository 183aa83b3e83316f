"""Random choices that are the same on every platform and in every version of Python."""

import random
from collections.abc import Iterable, Sequence


class Dice:
    """A stream of choices named by a text.

    It draws only on `Random.random`, the one method whose sequence Python promises to keep. Give
    it lists, never sets: their order is not promised either.
    """

    def __init__(self, name: str) -> None:
        generator = random.Random()
        generator.seed(name, version=2)
        self._random = generator.random

    def between(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return low + int(self._random() * (high - low + 1))

    def chance(self, percent: int) -> bool:
        return self._random() * 100 < percent

    def pick[T](self, items: Sequence[T]) -> T:
        return items[int(self._random() * len(items))]

    def shuffled[T](self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self._random())
