"""Playing a job in a worker process, which is replaced if its game crashes or hangs.

Jobs and permits go down one pipe. Up another come reports, results, and a boolean whenever the
game's time starts or stops. The worker stops when its pipe closes, which the system sees to however
its parent dies. Whatever its games have started ends with it.
"""

import _thread
import contextlib
import os
import queue
import signal
import sqlite3
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from framekeep.agent.runner import play_run
from framekeep.env_adapters.registry import resolve_environments
from framekeep.evaluation.review.diagnosis import store_diagnosis
from framekeep.evaluation.sweep.folders import wait_until_free
from framekeep.evaluation.sweep.launch import start_worker
from framekeep.evaluation.sweep.plan import Job, check_players
from framekeep.evaluation.sweep.request import SweepOptions
from framekeep.evaluation.sweep.throttle import (
    AskPermit,
    Permit,
    RunFailure,
    RunReport,
    RunThrottle,
)
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import write_lock
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import EndEvent
from framekeep.shared import game_clock, notices
from framekeep.shared.errors import EndReason, FramekeepError, RunStopped
from framekeep.shared.processes import ending_descendants, received, send, take_standard_streams
from framekeep.shared.secrets import without_secrets

CRASH_LOG = "crash.txt"
MAX_TRIES = 3
"""A run whose process dies is resumed in a new one, until it has died this often."""
GRACE_SECONDS = 1.0
"""How long a worker has to record its end and close its game."""
_HANDOVER_SECONDS = 10
"""How long the last holder of a run, whose supervisor was killed, may need to let go."""
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Needs:
    """What a sweep's jobs need of the machine that plays them: keys, extras, games and files."""

    jobs: Sequence[Job]
    options: SweepOptions

    @classmethod
    def of(cls, jobs: Sequence[Job], options: SweepOptions) -> Self:
        """Repeats need nothing more."""
        distinct = {(job.settings.arm, job.part, job.env): job for job in jobs}
        return cls(list(distinct.values()), options)

    def unmet(self) -> RunFailure | None:
        """The first that this process lacks. Nothing is spent."""
        try:
            for job in self.jobs:
                resolve_environments([job.env], job.settings)
            check_players(self.jobs, self.options)
        except FramekeepError as error:
            return RunFailure.refusing(error)
        return None


def play_job(job: Job, ask: AskPermit) -> RunFailure | None:
    """Play the run in this process. Only an interruption is raised."""
    throttle = RunThrottle(job, ask)
    try:
        throttle.admit_request()  # The sweep may have stopped while this process started.
        wait_until_free(job.folder, _HANDOVER_SECONDS)
        with _reporting_each_action(ask) if job.settings.scorecard else contextlib.nullcontext():
            play_run(job.env, job.folder, job.settings, throttle, make_parents=False)
        store_diagnosis(job.folder)
    except RunStopped as stop:
        return RunFailure(stop.reason, without_secrets(str(stop)))
    except FramekeepError as error:
        return RunFailure.refusing(error)
    except Exception as error:
        return _crash(job.folder, error)
    return None


@contextlib.contextmanager
def _reporting_each_action(ask: AskPermit) -> Iterator[None]:
    """A server cannot take an action back, so a cluster's command must have it before it goes."""

    def report(game_asked: bool) -> None:
        if game_asked:
            ask(RunReport())

    game_clock.listeners.append(report)
    try:
        yield
    finally:
        game_clock.listeners.remove(report)


def _crash(folder: Path, error: Exception) -> RunFailure:
    message = without_secrets(f"{error!r:.300}")
    with contextlib.suppress(OSError):
        folder.mkdir(exist_ok=True)
        details = without_secrets("".join(traceback.format_exception(error)))
        (folder / CRASH_LOG).write_text(details, encoding="utf-8", errors="replace")
        message += f". The traceback is in {folder / CRASH_LOG}."
    return RunFailure(EndReason.CRASHED, message)


class Worker:
    """The handle on a process that plays one job after another."""

    def __init__(self, cwd: str | None = None) -> None:
        self._process = start_worker(cwd)
        self._messages: queue.SimpleQueue[RunReport | RunFailure | None] = queue.SimpleQueue()
        self._game_asked_at: float | None = None
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for message in received(self._process.stdout):
            if isinstance(message, bool):
                self._game_asked_at = time.monotonic() if message else None
            elif isinstance(message, notices.Notice):
                notices.tell(message.words)
            else:
                self._messages.put(message)

    @property
    def game_silence(self) -> float:
        """The seconds for which the game has owed an answer. Zero while it owes none."""
        asked_at = self._game_asked_at
        return 0.0 if asked_at is None else time.monotonic() - asked_at

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    def send(self, message: Job | Needs | Permit) -> None:
        self._process.send(message)

    def receive(self, seconds: float) -> RunReport | RunFailure | None:
        """A report to answer, or a result. Raises queue.Empty if neither comes within this time."""
        return self._messages.get(timeout=seconds)

    def stop(self) -> None:
        self._process.close_input()
        self._process.end(GRACE_SECONDS + 0.1)


class _Parent:
    """The worker's side of its pipes."""

    def __init__(self) -> None:
        incoming, self._outgoing = take_standard_streams()
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._follow, args=[incoming], daemon=True).start()

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # The parent is gone, which `_follow` handles.
            send(self._outgoing, message)

    def receive(self) -> Any:
        while True:
            with contextlib.suppress(queue.Empty):  # Windows interrupts no endless wait.
                return self._messages.get(timeout=0.2)

    def ask(self, report: RunReport) -> Permit:
        self.send(report)
        permit: Permit = self.receive()
        return permit

    def _follow(self, incoming: IO[bytes]) -> None:
        for message in received(incoming):
            self._messages.put(message)
        if sys.platform == "win32":
            _thread.interrupt_main()
        else:  # A real signal also ends a wait for the network.
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        with ending_descendants(os.getpid()):
            time.sleep(GRACE_SECONDS)
        os._exit(1)


def serve() -> None:
    """The worker's own side."""
    with contextlib.suppress(KeyboardInterrupt):
        _on_stop_signals(_interrupt_once)
        parent = _Parent()
        game_clock.listeners.append(parent.send)
        notices.relays.append(lambda words: parent.send(notices.Notice(words)))
        while True:
            work: Job | Needs = parent.receive()
            parent.send(work.unmet() if isinstance(work, Needs) else play_job(work, parent.ask))
    with ending_descendants(os.getpid()):
        pass  # Nothing that its games have started outlives it.


def _interrupt_once(*_: object) -> None:
    _on_stop_signals(lambda *_: None)
    raise KeyboardInterrupt


def _on_stop_signals(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


class _Died(Exception):
    pass


class _Hung(Exception):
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

    def play(self, job: Job, ask: AskPermit) -> RunFailure | None:
        """`ask` answers the run's reports."""
        for _ in range(MAX_TRIES):
            try:
                return self._try(job, ask)
            except _Died as died:
                message = f"The game's process died {MAX_TRIES} times (exit status {died})."
            except _Hung:
                message = (
                    f"The game did not answer for {self._hang_seconds:g} s. "
                    "If it is only slow, give more: --set hang_seconds=N."
                )
                return record_failure(job, RunFailure(EndReason.ENVIRONMENT_ERROR, message))
        return record_failure(job, RunFailure(EndReason.CRASHED, message))

    def check(self, needs: Needs) -> str | None:
        """What the worker lacks, if anything."""
        try:
            failure = self._try(needs, lambda report: Permit())
        except (_Died, _Hung):
            return "Its process died or hung while it looked for the games and the models."
        return failure.message if failure else None

    def close(self) -> None:
        if self._worker:
            self._worker.stop()
            self._worker = None

    def _try(self, work: Job | Needs, ask: AskPermit) -> RunFailure | None:
        if not self._cancelled():
            worker = self._worker = self._worker or Worker(self._cwd)
            worker.send(work)
        while not self._cancelled():
            status = worker.exit_status
            try:
                message = worker.receive(_POLL_SECONDS)
            except queue.Empty:
                if status is not None or worker.game_silence > self._hang_seconds:
                    self.close()
                    raise (_Hung() if status is None else _Died(status)) from None
                continue
            if not isinstance(message, RunReport):
                return message
            worker.send(ask(message))
        self.close()
        return RunFailure(EndReason.INTERRUPTED, "")


def record_failure(job: Job, failure: RunFailure) -> RunFailure:
    """Write the end that the worker could not."""
    if (job.folder / DATABASE).exists():
        with (
            contextlib.suppress(FramekeepError, sqlite3.Error),
            write_lock(job.folder, make_parents=False),
            Recorder.open(job.folder) as recorder,
        ):
            if recorder.end_reason in (None, EndReason.INTERRUPTED):
                recorder.add_event(EndEvent(failure.reason or EndReason.CRASHED, failure.message))
    return failure
