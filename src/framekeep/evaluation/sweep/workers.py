"""Playing a job in a worker process, which is replaced if its game crashes or hangs.

Jobs go down one pipe. Up another come their results, and a boolean whenever the game's time starts
or stops. The worker stops when its pipe closes, which the system sees to however its parent dies.
"""

import _thread
import contextlib
import gc
import json
import os
import queue
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from framekeep.agent.runner import play_run
from framekeep.evaluation.review.diagnosis import store_diagnosis
from framekeep.evaluation.sweep.folders import wait_until_free
from framekeep.evaluation.sweep.plan import Job
from framekeep.evaluation.sweep.progress import Watcher
from framekeep.evaluation.sweep.throttle import SweepThrottle
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import write_lock
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import EndEvent
from framekeep.shared import game_clock
from framekeep.shared.errors import EndReason, FramekeepError, RunStopped, UsageError
from framekeep.shared.processes import received, send, take_standard_streams
from framekeep.shared.secrets import without_secrets

CRASH_LOG = "crash.txt"
MAX_TRIES = 3
"""A run whose process dies is resumed in a new one, until it has died this often."""
GRACE_SECONDS = 1.0
"""How long a worker has to record its end and close its game."""
_HANDOVER_SECONDS = 10
"""How long the last holder of a run, whose supervisor was killed, may need to let go."""
_POLL_SECONDS = 0.05
_START = (
    "import json, signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL); "
    f"sys.path[:] = json.loads(sys.argv[1]); import {__name__} as worker; worker.serve()"
)


@dataclass(frozen=True)
class RunFailure:
    """Why a run did not end by its game or its own limits."""

    reason: EndReason | None
    """None where the run was refused, and its record left as it was."""
    message: str
    wrong_call: bool = False


def play_job(job: Job, watcher: Watcher) -> RunFailure | None:
    """Play the run in this process. Only an interruption is raised."""
    throttle = SweepThrottle(job.folder, job.siblings, watcher)
    try:
        throttle.check()
        wait_until_free(job.folder, _HANDOVER_SECONDS)
        play_run(job.env, job.folder, job.settings, throttle)
        store_diagnosis(job.folder)
    except RunStopped as stop:
        return RunFailure(stop.reason, without_secrets(str(stop)))
    except FramekeepError as error:
        return RunFailure(None, without_secrets(str(error)), isinstance(error, UsageError))
    except Exception as error:
        return _crash(job.folder, error)
    return None


def _crash(folder: Path, error: Exception) -> RunFailure:
    message = without_secrets(f"{error!r:.300}")
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        details = without_secrets("".join(traceback.format_exception(error)))
        (folder / CRASH_LOG).write_text(details, encoding="utf-8", errors="replace")
        message += f". The traceback is in {folder / CRASH_LOG}."
    return RunFailure(EndReason.CRASHED, message)


class Worker:
    """The handle on a process that plays one job after another."""

    def __init__(self, cwd: str | None = None) -> None:
        command = [sys.executable, "-P", "-c", _START, json.dumps(sys.path, default=str)]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=cwd)
        self._results: queue.SimpleQueue[RunFailure | None] = queue.SimpleQueue()
        self._game_asked_at: float | None = None
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        for message in received(self._process.stdout):
            if isinstance(message, bool):
                self._game_asked_at = time.monotonic() if message else None
            else:
                self._results.put(message)

    @property
    def game_silence(self) -> float:
        """The seconds for which the game has owed an answer. Zero while it owes none."""
        asked_at = self._game_asked_at
        return 0.0 if asked_at is None else time.monotonic() - asked_at

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    def send(self, job: Job) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # A dead worker shows in its exit status.
            send(self._process.stdin, job)

    def result(self, seconds: float) -> RunFailure | None:
        """Raises queue.Empty if the job is not done within this time."""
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
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    watcher = Watcher()

    def report_game_time(running: bool) -> None:
        with contextlib.suppress(OSError):  # The parent is gone, which `_follow_parent` handles.
            send(outgoing, running)

    game_clock.listeners.append(report_game_time)
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        _on_stop_signals(_interrupt_once)
        threading.Thread(target=_follow_parent, args=(incoming, jobs), daemon=True).start()
        while True:
            with contextlib.suppress(queue.Empty):  # Windows interrupts no endless wait.
                send(outgoing, play_job(jobs.get(timeout=0.2), watcher))
    gc.freeze()  # Or Python would search all that the SDKs and games have loaded as it exits.


def _follow_parent(incoming: IO[bytes], jobs: queue.SimpleQueue[Job]) -> None:
    for job in received(incoming):
        jobs.put(job)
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


class _Died(Exception):
    pass


class Supervisor:
    """Keeps one worker, and replaces it when it dies or its game hangs."""

    def __init__(
        self, hang_seconds: float, cancelled: Callable[[], bool], cwd: str | None = None
    ) -> None:
        self._hang_seconds = hang_seconds
        self._cancelled = cancelled
        self._cwd = cwd
        self._worker: Worker | None = None

    def play(self, job: Job) -> RunFailure | None:
        for _ in range(MAX_TRIES):
            try:
                return self._try(job)
            except _Died as died:
                self.close()
                message = f"The game's process died {MAX_TRIES} times (exit status {died})."
        return _recorded(job, RunFailure(EndReason.CRASHED, message))

    def close(self) -> None:
        if self._worker:
            self._worker.stop()
            self._worker = None

    def _try(self, job: Job) -> RunFailure | None:
        if not self._cancelled():
            worker = self._worker = self._worker or Worker(self._cwd)
            worker.send(job)
        while not self._cancelled():
            status = worker.exit_status
            with contextlib.suppress(queue.Empty):
                return worker.result(_POLL_SECONDS)
            if status is not None:
                raise _Died(status)
            if worker.game_silence > self._hang_seconds:
                self.close()
                message = (
                    f"The game did not answer for {self._hang_seconds:g} s. "
                    "If it is only slow, give more: --set hang_seconds=N."
                )
                return _recorded(job, RunFailure(EndReason.ENVIRONMENT_ERROR, message))
        self.close()
        return RunFailure(EndReason.INTERRUPTED, "")


def _recorded(job: Job, failure: RunFailure) -> RunFailure:
    """Write the end that the worker could not."""
    if (job.folder / DATABASE).exists():
        with (
            contextlib.suppress(FramekeepError, sqlite3.Error),
            write_lock(job.folder),
            Recorder.open(job.folder) as recorder,
        ):
            if recorder.end_reason in (None, EndReason.INTERRUPTED):
                recorder.add_event(EndEvent(failure.reason or EndReason.CRASHED, failure.message))
    return failure
