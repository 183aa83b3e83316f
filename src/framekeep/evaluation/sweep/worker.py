"""A process that plays one task after another, and the handle on it.

Tasks go down one pipe and results come up another. The worker stops when its pipe closes, which
the system sees to however its parent dies.
"""

import _thread
import contextlib
import gc
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from typing import IO, Any

from framekeep.evaluation.sweep.progress import Watcher
from framekeep.evaluation.sweep.task import RunFailure, Task, play_task
from framekeep.shared.processes import received, send, take_standard_streams

GRACE_SECONDS = 1.0
"""How long a worker has to record its end and close its game."""

_START = (
    "import json, signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL); "
    f"sys.path[:] = json.loads(sys.argv[1]); import {__name__} as worker; worker.serve()"
)


class Worker:
    def __init__(self, cwd: str | None = None) -> None:
        command = [sys.executable, "-P", "-c", _START, json.dumps(sys.path, default=str)]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=cwd)
        self._results: queue.SimpleQueue[RunFailure | None] = queue.SimpleQueue()
        arguments = (self._process.stdout, self._results)
        threading.Thread(target=_read_all, args=arguments, daemon=True).start()

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    def send(self, task: Task) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # A dead worker shows in its exit status.
            send(self._process.stdin, task)

    def result(self, seconds: float) -> RunFailure | None:
        """Raises queue.Empty if the task is not done within this time."""
        return self._results.get(timeout=seconds)

    def stop(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        try:
            self._process.wait(GRACE_SECONDS + 0.1)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def serve() -> None:
    """The worker's own side."""
    incoming, outgoing = take_standard_streams()
    tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
    watcher = Watcher()
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        _on_stop_signals(_interrupt_once)
        threading.Thread(target=_follow_parent, args=(incoming, tasks), daemon=True).start()
        while True:
            with contextlib.suppress(queue.Empty):  # Windows interrupts no endless wait.
                send(outgoing, play_task(tasks.get(timeout=0.2), watcher))
    gc.freeze()  # Or Python would search all that the SDKs and games have loaded as it exits.


def _follow_parent(incoming: IO[bytes], tasks: queue.SimpleQueue[Task]) -> None:
    _read_all(incoming, tasks)
    if sys.platform == "win32":
        _thread.interrupt_main()
    else:  # A real signal also ends a wait for the network.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def _interrupt_once(*_: object) -> None:
    _on_stop_signals(lambda *_: None)
    raise KeyboardInterrupt


def _on_stop_signals(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _read_all(pipe: IO[bytes], into: queue.SimpleQueue[Any]) -> None:
    for message in received(pipe):
        into.put(message)
