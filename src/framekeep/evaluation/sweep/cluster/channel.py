"""What the command and a slot say to each other, and the Dask queues that carry it."""

import asyncio
import concurrent.futures
import contextlib
import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from framekeep.evaluation.sweep.plan import Job
from framekeep.evaluation.sweep.throttle import RunFailure, RunReport
from framekeep.memory.copying import Rows
from framekeep.shared.errors import require

LOST_SECONDS = 60.0
"""How long either side may be silent before the other gives it up."""
_PIECE_BYTES = 4_000_000
"""A long record crosses the scheduler in pieces, each of which is a sign of life."""
_MORE, _LAST, _CLOSED = b"+", b".", b"x"
_POLL_SECONDS = 0.1
_CLOSE_SECONDS = 1.0


@dataclass(frozen=True)
class Assignment:
    """From the command: a run to play. Each Update is answered, up to its RunEnding."""

    job: Job
    record: Rows | None
    """All that the command has of it."""
    follows: Sequence[Rows]
    """The `meta` of each run that its settings follow."""


@dataclass(frozen=True)
class RunEnding:
    failure: RunFailure | None
    crash_log: str | None


@dataclass(frozen=True)
class Update:
    """From a slot: what its run has recorded since the last update."""

    rows: Rows | None
    news: RunReport | RunEnding | None


class ChannelClosed(Exception):
    """The other side has left, is silent, or cannot be reached."""


class Channel:
    """One end of a two-way line through the scheduler. Messages are pickles, as all of Dask's are.

    A call raises ChannelClosed as soon as `give_up` returns True.
    """

    def __init__(
        self, client: Any, incoming: str, outgoing: str, give_up: Callable[[], bool]
    ) -> None:
        distributed = require("distributed", "cluster")
        self._loop = client.loop.asyncio_loop
        self._give_up = give_up
        self._incoming = distributed.Queue(incoming, client)
        self._outgoing = distributed.Queue(outgoing, client)

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        for start in range(0, len(data), _PIECE_BYTES):
            end = start + _PIECE_BYTES
            piece = (_MORE if end < len(data) else _LAST) + data[start:end]
            self._wait(self._start(self._outgoing.put, piece))

    def receive(self) -> Any:
        pieces = []
        while True:
            piece = bytes(self._wait(self._start(self._incoming.get)))
            if piece == _CLOSED:
                raise ChannelClosed("the other side has left")
            pieces.append(piece[1:])
            if piece.startswith(_LAST):
                return pickle.loads(b"".join(pieces))

    def close(self) -> None:
        """Tell the other side, and end any read that still waits on the scheduler."""
        queues = self._incoming, self._outgoing
        with contextlib.suppress(ChannelClosed):
            told = [self._start(queue.put, _CLOSED) for queue in queues]
            concurrent.futures.wait(told, _CLOSE_SECONDS)
            for queue in queues:
                queue.close()

    def _start(self, call: Any, *values: bytes) -> concurrent.futures.Future[Any]:
        """Dask's own blocking calls cannot be given up, so this makes them on its event loop."""

        async def run() -> Any:
            return await call(*values, asynchronous=True)

        if not self._loop.is_running():
            raise ChannelClosed("Dask has closed")
        return asyncio.run_coroutine_threadsafe(run(), self._loop)

    def _wait(self, future: concurrent.futures.Future[Any]) -> Any:
        began = time.monotonic()
        while not concurrent.futures.wait([future], _POLL_SECONDS).done:
            if self._give_up() or time.monotonic() - began > LOST_SECONDS:
                future.cancel()
                raise ChannelClosed("no answer came")
        try:
            return future.result()
        except Exception as error:
            raise ChannelClosed(repr(error)) from error
