"""Seeing a task through in a worker process, whether the game there crashes, hangs or ends."""

import contextlib
import queue
import sqlite3
import time
from collections.abc import Callable

from framekeep.evaluation.sweep.progress import Progress, Watcher
from framekeep.evaluation.sweep.task import RunFailure, Task
from framekeep.evaluation.sweep.worker import Worker
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import write_lock
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import EndEvent, ReplyEvent
from framekeep.shared.errors import EndReason, FramekeepError

TRIES = 3
"""A run whose process dies is resumed in a new one, until it has died this often."""
_POLL_SECONDS = 0.05
_LOOK_SECONDS = 1.0


class _Died(Exception):
    pass


class Supervisor:
    """Keeps one worker, and replaces it when it is lost."""

    def __init__(self, cancelled: Callable[[], bool], cwd: str | None = None) -> None:
        self._cancelled = cancelled
        self._cwd = cwd
        self._worker: Worker | None = None

    def play(self, task: Task) -> RunFailure | None:
        for _ in range(TRIES):
            try:
                return self._try(task)
            except _Died as died:
                self.close()
                message = f"The game's process died {TRIES} times (exit status {died})."
        return _recorded(task, RunFailure(EndReason.CRASHED, message))

    def close(self) -> None:
        if self._worker:
            self._worker.stop()
            self._worker = None

    def _try(self, task: Task) -> RunFailure | None:
        if not self._cancelled():
            worker = self._worker = self._worker or Worker(self._cwd)
            watchdog = _Watchdog(task)
            worker.send(task)
        while not self._cancelled():
            status = worker.exit_status
            with contextlib.suppress(queue.Empty):
                return worker.result(_POLL_SECONDS)
            if status is not None:
                raise _Died(status)
            if watchdog.hung():
                self.close()
                message = (
                    f"The game did not answer for {task.hang_seconds:g} s. "
                    "If it is only slow, give more: --set hang_seconds=N."
                )
                return _recorded(task, RunFailure(EndReason.ENVIRONMENT_ERROR, message))
        self.close()
        return RunFailure(EndReason.INTERRUPTED, "")


class _Watchdog:
    """Times the game and the tools. A model's silence is timed by its provider."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._watcher = Watcher()
        self._before = self._seen = self._watcher.read(task.folder)
        self._changed = self._looked = time.monotonic()

    def hung(self) -> bool:
        now = time.monotonic()
        if now - self._looked < _LOOK_SECONDS:
            return False
        self._looked = now
        if (progress := self._watcher.read(self._task.folder)) != self._seen:
            self._seen, self._changed = progress, now
        return now - self._changed > self._task.hang_seconds and self._games_turn(progress)

    def _games_turn(self, progress: Progress | None) -> bool:
        if progress is None or progress == self._before:
            return True
        return bool(progress.acting or progress.just(ReplyEvent) or progress.just(EndEvent))


def _recorded(task: Task, trouble: RunFailure) -> RunFailure:
    """Write the end that the worker could not."""
    if (task.folder / DATABASE).exists():
        with (
            contextlib.suppress(FramekeepError, sqlite3.Error),
            write_lock(task.folder),
            Recorder.open(task.folder) as recorder,
        ):
            if recorder.end_reason in (None, EndReason.INTERRUPTED):
                recorder.add_event(EndEvent(trouble.reason or EndReason.CRASHED, trouble.message))
    return trouble
