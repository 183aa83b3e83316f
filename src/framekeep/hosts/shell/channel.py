"""The line between a command and a run's background process: JSON messages, for the owner only.

It is a Unix socket in a private folder, or a named pipe on Windows. Both ends must show a key,
which is kept with the address in a file that only the owner can read.
"""

import contextlib
import json
import os
import queue
import sys
import tempfile
import threading
from collections.abc import Iterator
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection
from multiprocessing.connection import Listener as SocketListener
from pathlib import Path
from typing import Any

ADDRESS = ".address"
_MAX_TEMP_FOLDER = 70
"""A socket's whole path may take about 100 bytes."""

type Message = dict[str, Any]


def send(line: Connection, message: Message) -> None:
    line.send_bytes(json.dumps(message).encode())


def receive(line: Connection) -> Message:
    message: Message = json.loads(line.recv_bytes())
    return message


def connect(run: Path) -> Connection | None:
    """A line to the run's background process, if there is one."""
    try:
        found = json.loads((run / ADDRESS).read_bytes())
        # A copy of a run holds the original's address.
        if not run.samefile(found["run"]):
            return None
        return Client(found["address"], authkey=bytes.fromhex(found["key"]))
    except (OSError, EOFError, ValueError, AuthenticationError):
        return None


class Listener:
    """The background process's end. Callers wait in `lines`."""

    def __init__(self, run: Path, listener: SocketListener, key: bytes) -> None:
        self._run = run
        self._listener = listener
        self._key = key
        self.lines: queue.Queue[Connection] = queue.Queue()
        self.published = False

    def publish(self) -> None:
        """Let commands find this process. Only the holder of the run's lock may do so."""
        found = {"run": str(self._run), "address": self._listener.address, "key": self._key.hex()}
        with tempfile.NamedTemporaryFile("w", dir=self._run, prefix=".", delete=False) as file:
            json.dump(found, file)
        Path(file.name).replace(self._run / ADDRESS)
        self.published = True
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while self.published:
            with contextlib.suppress(OSError, EOFError, AuthenticationError):
                self.lines.put(self._listener.accept())


@contextlib.contextmanager
def listening(run: Path) -> Iterator[Listener]:
    key = os.urandom(32)
    with (
        _private_address() as address,
        SocketListener(address, backlog=64, authkey=key) as listener,
    ):
        ours = Listener(run, listener, key)
        try:
            yield ours
        finally:
            if ours.published:
                ours.published = False
                (run / ADDRESS).unlink(missing_ok=True)


@contextlib.contextmanager
def _private_address() -> Iterator[str]:
    if sys.platform == "win32":
        yield rf"\\.\pipe\framekeep-{os.urandom(16).hex()}"
    else:
        short = len(os.fsencode(tempfile.gettempdir())) <= _MAX_TEMP_FOLDER
        with tempfile.TemporaryDirectory(prefix="framekeep-", dir=None if short else "/tmp") as own:
            yield f"{own}/line"
