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
        self._changed = threading.Condition()

    @property
    def empty(self) -> bool:
        return not self._calls

    def put(self, call: Call) -> None:
        """Raises Refused if the queue is closed."""
        with self._changed:
            if self.closed:
                raise Refused(CLOSED)
            self._calls.append(call)
            self._changed.notify()

    def take(self, seconds: float = math.inf) -> Call | None:
        """The next call. None if none comes in time, or if the queue is closed and empty."""
        deadline = time.monotonic() + seconds
        with self._changed:
            while not self._calls:
                remaining = deadline - time.monotonic()
                if self.closed or remaining <= 0:
                    return None
                self._changed.wait(min(remaining, _WAKE_SECONDS))
            return self._calls.popleft()

    def close(self) -> None:
        """Refuse further calls. Those that wait can still be taken."""
        with self._changed:
            self.closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Call]:
        """Each call as it comes, until the queue is closed and empty."""
        while (call := self.take()) is not None:
            yield call
