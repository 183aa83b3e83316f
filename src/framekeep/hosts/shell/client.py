"""How a command reaches a run's background process. It runs for every call, so it imports little.

They exchange JSON over a Unix socket in a private folder, or a named pipe on Windows. Both ends
must show a key.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

from framekeep.shared.errors import FramekeepError, UsageError

LAUNCH = ".launch"
"""A file in the run: the `cwd` of `framekeep start`, and its `idle_seconds`."""
LOG = ".log"
"""Whatever the latest background process and its game printed."""
ADDRESS = ".address"
"""A file in the run that only its owner can read: where the process listens, and the key."""
_ATTEMPTS = 5

type Packet = dict[str, Any]


def send(line: Connection, message: Packet) -> None:
    line.send_bytes(json.dumps(message).encode())


def receive(line: Connection) -> Packet:
    message: Packet = json.loads(line.recv_bytes())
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


def ask(run: Path, request: Packet) -> Packet:
    """Have the run's background process, started if need be, answer one request.

    If it dies first, the request is put to a new one, which knows what has been played of it.
    """
    request = {**request, "id": os.urandom(8).hex()}
    for _ in range(_ATTEMPTS):
        with contextlib.suppress(EOFError, ConnectionError):
            if line := connect(run) or _revive(run):
                return _exchange(line, request)
    raise _died(run)


def stop(run: Path) -> None:
    """Have the background process, if there is one, let go of the run."""
    if line := connect(run):
        with contextlib.suppress(EOFError, ConnectionError):
            _exchange(line, {"do": "stop"})


def read_launch(run: Path) -> Packet:
    """How the run was started. Raises UsageError if that was not for a shell."""
    try:
        order: Packet = json.loads((run / LAUNCH).read_bytes())
    except (OSError, ValueError):
        raise UsageError(
            f"{run} was not opened for a shell. Open a run with `framekeep start`."
        ) from None
    return order


@contextlib.contextmanager
def starting_alone(run: Path) -> Iterator[None]:
    """Of two commands that find no background process, only one may start it."""
    import filelock

    from framekeep.memory.lock import unwritable

    lock = filelock.FileLock(run / ".start-lock")
    try:
        run.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise unwritable(run, error) from error
    try:
        yield
    finally:
        lock.release()


def launch(run: Path, order: Packet) -> None:
    """Start the background process, and wait until it serves. See `server.main` for `order`."""
    detached = getattr(subprocess, "DETACHED_PROCESS", 0)
    with (run / LOG).open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "framekeep.hosts.shell.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=order["cwd"] if Path(order["cwd"]).is_dir() else run,
            start_new_session=True,
            creationflags=detached,
        )
    assert process.stdin and process.stdout
    with process.stdin:
        process.stdin.write(json.dumps({**order, "run": str(run)}).encode())
    with process.stdout:
        verdict = process.stdout.readline()
    if not verdict:
        raise _died(run)
    _checked(json.loads(verdict))


def _revive(run: Path) -> Connection | None:
    order = read_launch(run)
    with starting_alone(run):
        if line := connect(run):
            return line
        launch(run, order)
        return connect(run)


def _exchange(line: Connection, request: Packet) -> Packet:
    with line:
        send(line, request)
        answer = receive(line)
        # The line is closed once the receipt is noted and, after a last answer, the run is let go.
        with contextlib.suppress(EOFError, ConnectionError):
            send(line, {"do": "receipt"})
            receive(line)
    return _checked(answer)


def _checked(answer: Packet) -> Packet:
    if "error" in answer:
        raise (UsageError if answer["usage"] else FramekeepError)(answer["error"])
    return answer


def _died(run: Path) -> FramekeepError:
    return FramekeepError(
        f"The game's process died; {run / LOG} may say why. The run is kept: call again to go on."
    )
