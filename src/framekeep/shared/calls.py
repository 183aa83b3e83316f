"""Handing calls from a server's threads to the one thread that may touch the game."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from framekeep.shared.errors import Refused

CLOSED = "This run has stopped, and takes no more calls."
_WAKE_SECONDS = 0.2
"""On Windows, Ctrl-C does not end a longer wait."""


@dataclass(frozen=True, eq=False)
class PendingCall[Answer]:
    """A tool call whose sender waits on `answer`, and may withdraw it by cancelling that."""

    name: str
    arguments: str
    meta: Mapping[str, Any] = field(default_factory=dict)
    answer: Future[Answer] = field(default_factory=Future)

    def claim(self) -> bool:
        """Call this once, before answering. False if the call was withdrawn: it must not run."""
        return self.answer.set_running_or_notify_cancel()

    def refuse(self, message: str) -> None:
        """Raise Refused in the sender of a claimed call."""
        self.answer.set_exception(Refused(message))


class CallQueue[Call]:
    """Any thread may `put` and `close`. The game's thread takes the calls, oldest first."""

    def __init__(self) -> None:
        self.closed = False
        self._calls: deque[Call] = deque()
        self._lock = threading.Lock()
        """Not a Condition, whose Python code Ctrl-C can leave with the lock still held."""
        self._changed = threading.Lock()
        """Released to wake `take`. A SimpleQueue can wait for ever on a very short timeout."""

    @property
    def empty(self) -> bool:
        return not self._calls

    def put(self, call: Call) -> None:
        """Raises Refused if the queue is closed."""
        with self._lock:
            if self.closed:
                raise Refused(CLOSED)
            self._calls.append(call)
            self._wake()

    def take(self, seconds: float = math.inf) -> Call | None:
        """The next call. None if none comes in time, or if the queue is closed and empty."""
        deadline = time.monotonic() + seconds
        while True:
            remaining = deadline - time.monotonic()
            with self._lock:
                if self._calls:
                    return self._calls.popleft()
                if self.closed or remaining <= 0:
                    return None
            self._changed.acquire(timeout=min(remaining, _WAKE_SECONDS))

    def close(self) -> None:
        """Refuse further calls. Those that wait can still be taken."""
        with self._lock:
            self.closed = True
            self._wake()

    def __iter__(self) -> Iterator[Call]:
        """Each call as it comes, until the queue is closed and empty."""
        while (call := self.take()) is not None:
            yield call

    def _wake(self) -> None:
        if self._changed.locked():
            self._changed.release()
