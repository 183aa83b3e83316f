"""Talking to a child process over its standard streams, and ending it."""

import atexit
import contextlib
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from framekeep.shared import lazy_imports

_GC_THRESHOLD = 20_000
"""At Python's default, collections slow the imports."""


def tune_own_process() -> None:
    """Make a command or a worker quick to start and to end. A caller's process is left alone."""
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # Or Python would search all that was imported as it exits.
    lazy_imports.install()


def take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """This process's input and output, moved out of a game's reach for good.

    From now on, what is printed joins standard error, and standard input is empty.
    """
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return incoming, outgoing


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def received(pipe: IO[bytes]) -> Iterator[Any]:
    """Each message until the other end is gone. They are pickles, so it must be trusted."""
    with pipe, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def read_in_background[T](
    items: Iterable[T], on_end: Callable[[], None] = lambda: None
) -> queue.Queue[T | None]:
    """A queue that gets each item as it comes. After the last, `on_end` runs and None is put."""
    inbox: queue.Queue[T | None] = queue.Queue()

    def read() -> None:
        for item in items:
            inbox.put(item)
        on_end()
        inbox.put(None)

    threading.Thread(target=read, daemon=True).start()
    return inbox


@contextlib.contextmanager
def ending_descendants(pid: int) -> Iterator[None]:
    """After the block, kill what the process had started before it, whichever group that is in."""
    import psutil

    try:
        descendants = psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        descendants = []
    try:
        yield
    finally:
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.kill()


class ChildProcess(subprocess.Popen[bytes]):
    """A process with pipes for its input and output, which its owner must `end`.

    With `own_group`, it does not get the terminal's Ctrl-C, and whatever it starts ends with it.
    `options` are those of Popen.
    """

    stdin: IO[bytes]
    stdout: IO[bytes]

    def __init__(
        self, command: Sequence[str | Path], *, own_group: bool = True, **options: Any
    ) -> None:
        pipe = subprocess.PIPE
        super().__init__(command, stdin=pipe, stdout=pipe, start_new_session=own_group, **options)
        self._own_group = own_group

    def send(self, message: object) -> None:
        """Send a pickle. To a dead child it is lost: that shows in its output and exit status."""
        with contextlib.suppress(OSError):
            send(self.stdin, message)

    def close_input(self) -> None:
        with contextlib.suppress(OSError):
            self.stdin.close()

    def poll(self) -> int | None:
        status = super().poll()
        if status is not None:
            self._end_group()
        return status

    def wait(self, timeout: float | None = None) -> int:
        status = super().wait(timeout)
        self._end_group()
        return status

    def end(self, grace: float = 0, *, term_seconds: float = 0) -> None:
        """Wait `grace` seconds for it to exit, then `term_seconds` after SIGTERM, then kill it."""
        running = self._own_group and self.poll() is None
        with ending_descendants(self.pid) if running else contextlib.nullcontext():
            if grace:
                self._wait_at_most(grace)
            if term_seconds and self._own_group:
                self._signal_group(signal.SIGTERM)
                self._wait_at_most(term_seconds)
            self.kill()
            self.wait()

    def _end_group(self) -> None:
        """Only once, as its exit is first seen: later its number may be another process's."""
        if self._own_group and sys.platform != "win32":
            self._signal_group(signal.SIGKILL)
        self._own_group = False

    def _signal_group(self, number: int) -> None:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, number)

    def _wait_at_most(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(seconds)
