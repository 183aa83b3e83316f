"""Progress through a long run's turns, on standard error."""

import contextlib
import sys
import time
from collections.abc import Iterator

from framekeep.shared import progress

_TERMINAL_SECONDS, _LOG_SECONDS = 0.5, 5.0


@contextlib.contextmanager
def turn_counter() -> Iterator[None]:
    """Show the passes that the block counts. Work that is soon done prints nothing."""
    terminal = sys.stderr.isatty()
    seconds = _TERMINAL_SECONDS if terminal else _LOG_SECONDS
    due, line = time.monotonic() + seconds, ""

    def clear() -> None:
        nonlocal line
        if terminal and line:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)
        line = ""

    def count(doing: str, turn: int, last: int) -> None:
        nonlocal due, line
        if time.monotonic() >= due:
            due, line = time.monotonic() + seconds, f"{doing} turn {turn:,} of {last:,}"
            print(line, end="\r" if terminal else "\n", file=sys.stderr, flush=True)
        if turn == last:
            clear()

    progress.listeners.append(count)
    try:
        yield
    finally:
        progress.listeners.remove(count)
        clear()
