"""Progress through a long run's turns, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_TERMINAL_SECONDS, _LOG_SECONDS = 0.5, 5.0


@contextlib.contextmanager
def turn_counter(doing: str, last: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each turn. Work that is soon done prints nothing."""
    terminal = sys.stderr.isatty()
    seconds = _TERMINAL_SECONDS if terminal else _LOG_SECONDS
    due, line = time.monotonic() + seconds, ""

    def count(turn: int) -> None:
        nonlocal due, line
        if time.monotonic() >= due:
            due, line = time.monotonic() + seconds, f"{doing} turn {turn:,} of {last:,}"
            print(line, end="\r" if terminal else "\n", file=sys.stderr, flush=True)

    try:
        yield count
    finally:
        if terminal and line:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)
