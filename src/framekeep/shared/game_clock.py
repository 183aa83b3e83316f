"""Timing how long a game takes to answer each call of one of its methods.

A sweep's worker reports this to its supervisor, which ends a game that keeps it for too long.
"""

import contextlib
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

listeners: list[Callable[[bool], None]] = []
"""Each is called with True when the game's time starts anew, and with False when it stops."""

_running = ContextVar("running", default=False)


@contextlib.contextmanager
def game_time(*, running: bool = True) -> Iterator[None]:
    """Count the block as one question to the game, or with `running=False` as none of its time."""
    before = _running.get()
    _set(running)
    try:
        yield
    finally:
        _set(before)


def pause(seconds: float) -> None:
    """Sleep for a retry or a rate limit, which is not the game's time."""
    with game_time(running=False):
        time.sleep(seconds)


def _set(running: bool) -> None:
    _running.set(running)
    for listener in listeners:
        listener(running)
