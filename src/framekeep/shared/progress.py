"""Telling whoever waits how far a pass through a long run's turns has come."""

from collections.abc import Callable, Iterable, Iterator

from framekeep.shared.game import Turn

listeners: list[Callable[[str, int, int], None]] = []
"""Each is called with what is being done, such as "Copying", the turn, and the last turn."""


def counted(doing: str, turns: Iterable[Turn], last: int) -> Iterator[Turn]:
    for turn in turns:
        for listener in listeners:
            listener(doing, turn.number, last)
        yield turn
