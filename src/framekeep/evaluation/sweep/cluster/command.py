"""The command's side of a cluster: checking workers, keeping slots filled, and storing records."""

import contextlib
import logging
import pickle
import sqlite3
import threading
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from framekeep.evaluation.sweep.cluster import slot
from framekeep.evaluation.sweep.cluster.channel import (
    LOST_SECONDS,
    Assignment,
    Channel,
    ChannelClosed,
    RunEnding,
    Update,
)
from framekeep.evaluation.sweep.folders import clear_false_start
from framekeep.evaluation.sweep.plan import Job, SweepPlan
from framekeep.evaluation.sweep.schedule import Schedule
from framekeep.evaluation.sweep.throttle import RunFailure, RunReport
from framekeep.evaluation.sweep.workers import CRASH_LOG, MAX_TRIES, Needs, record_failure
from framekeep.memory.copying import RowReader, RowWriter
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import write_lock
from framekeep.memory.record import Record
from framekeep.notes.notebook import Notebook
from framekeep.shared.errors import EndReason, FramekeepError, UsageError, require

_CONNECT_SECONDS = 10
_MAX_CONNECTIONS = 16_384
"""Each slot keeps one to the scheduler busy, and Dask would allow 512."""
_MAX_QUEUED_SLOTS = 256
"""Slots that wait for a worker. They are what makes an adaptive cluster grow."""
_TEND_SECONDS = 0.25
_SCHEDULER_LOST = "The Dask scheduler was lost, or it dropped the sweep."

log = logging.getLogger(__name__)


@contextlib.contextmanager
def open_cluster(plan: SweepPlan) -> Iterator["Cluster"]:
    """Connect, and raise UsageError unless all workers that are there can play the plan."""
    distributed, address = require("distributed", "cluster"), plan.options.scheduler
    try:
        client = distributed.Client(
            address,
            timeout=_CONNECT_SECONDS,
            set_as_default=False,
            connection_limit=_MAX_CONNECTIONS,
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {address}. Give --scheduler the address that "
            "`dask scheduler` prints."
        ) from error
    with client:
        cluster = Cluster(client, plan)
        if not (workers := list(client.nthreads())):
            log.warning("warning: the cluster has no worker yet. Each is checked as it joins.")
        elif plan.unfinished:
            cluster.check(workers)
        yield cluster


@dataclass
class _SlotTask:
    """A slot as Dask knows it. It has a worker and a thread once it has greeted the command."""

    future: Any
    worker: str | None = None
    thread: threading.Thread | None = None
    given_up: threading.Event = field(default_factory=threading.Event)


class Cluster:
    def __init__(self, client: Any, plan: SweepPlan) -> None:
        self._client = client
        self._options = slot.SlotOptions(plan.options.hang_seconds, str(Path.cwd()))
        self._needs = Needs.of(plan.unfinished, plan.options)
        self._tasks: dict[str, _SlotTask] = {}
        self._checked: set[str] = set()
        self._checking: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._losses: Counter[tuple[str, int]] = Counter()
        """How often each run has lost its worker at each turn."""
        self._slot_lost = threading.Event()
        self._stopping = threading.Event()
        self._error: Exception | None = None

    def check(self, workers: Sequence[str]) -> None:
        """Raise UsageError if one of them cannot play. One that does not answer stays unchecked."""

        async def check_here(version: str, pickled: bytes) -> str | None:
            # A nested function travels whole, so it runs where Framekeep is not installed.
            import asyncio
            import importlib

            module = "framekeep.evaluation.sweep.cluster.slot"
            try:
                check = (await asyncio.to_thread(importlib.import_module, module)).check
            except ImportError as error:
                return f"It lacks this version of Framekeep ({error}). Install it there."
            problem: str | None = await asyncio.to_thread(check, version, pickled)
            return problem

        arguments = slot.code_version(), pickle.dumps((self._options, self._needs))
        answers = self._client.run(check_here, *arguments, workers=workers, on_error="return")
        self._checked.update(worker for worker, answer in answers.items() if answer is None)
        for worker, answer in answers.items():
            if answer is not None and not isinstance(answer, OSError):
                raise UsageError(f"The Dask worker at {worker} cannot play this sweep. {answer}")

    def play(self, schedule: Schedule) -> Generator[None]:
        """The pool of a sweep: see `execute`."""
        greetings = require("distributed", "cluster").Queue(client=self._client)
        tended_at = 0.0
        try:
            while True:
                if self._error:
                    raise self._error
                if time.monotonic() - tended_at > _TEND_SECONDS:
                    tended_at = time.monotonic()
                    self._tend(schedule, greetings)
                yield
        finally:
            self._stopping.set()
            for task in self._tasks.values():
                if task.thread:
                    task.thread.join()
                task.future.release()
            greetings.close()

    # The main thread

    def _tend(self, schedule: Schedule, greetings: Any) -> None:
        if self._client.status != "running":
            raise FramekeepError(_SCHEDULER_LOST)
        try:
            greeted = greetings.get(batch=True, callback_timeout=LOST_SECONDS)
            workers = self._client.nthreads(callback_timeout=LOST_SECONDS)
        except (OSError, KeyError) as error:
            raise FramekeepError(_SCHEDULER_LOST) from error
        for key, worker, incoming, outgoing in greeted:
            if (task := self._tasks.get(key)) and task.thread:
                task.given_up.set()  # Dask has lost its worker, and runs the task again.
            elif task:
                serve = partial(self._serve, task, worker, schedule, incoming, outgoing)
                task.worker, task.thread = worker, threading.Thread(target=serve)
                task.thread.start()
        for key, task in list(self._tasks.items()):
            if self._is_over(task, workers):
                self._tasks.pop(key).future.release()
        self._queue_slots(schedule, greetings.name)

    def _queue_slots(self, schedule: Schedule, greetings: str) -> None:
        """Have a slot waiting for a worker for each job that could begin."""
        if self._slot_lost.is_set():
            # Those that wait may do so on the silent worker.
            self._slot_lost.clear()
            for key in [key for key, task in self._tasks.items() if task.thread is None]:
                self._tasks.pop(key).future.release()
        schedule.end_refused()
        queued = sum(task.thread is None for task in self._tasks.values())
        for _ in range(min(schedule.startable, _MAX_QUEUED_SLOTS) - queued):
            self._submit(greetings)

    def _is_over(self, task: _SlotTask, workers: Sequence[str]) -> bool:
        future = task.future
        if future.cancelled():
            raise FramekeepError(_SCHEDULER_LOST)
        if task.thread:
            if future.done() or task.worker not in workers:
                task.given_up.set()
            # A silent task is kept, or Dask would take its worker for idle and send it the next.
            return task.given_up.is_set() and not task.thread.is_alive()
        error = future.exception() if future.done() else None
        if isinstance(error, ImportError):
            raise UsageError(
                f"A Dask worker lacks this version of Framekeep ({error}). Install it there."
            )
        # Dask fails a task that has waited on several workers as they died.
        if error and not isinstance(
            error, OSError | require("distributed", "cluster").KilledWorker
        ):
            raise FramekeepError(f"A Dask worker could not begin to play: {error!r:.300}")
        return bool(future.done())

    def _submit(self, greetings: str) -> None:
        def framekeep_slot(greetings: str, options: bytes) -> None:
            # As a nested function, it needs no Framekeep on the scheduler.
            from framekeep.evaluation.sweep.cluster.slot import serve

            serve(greetings, options)

        key = f"framekeep-{uuid.uuid4().hex}"
        options = pickle.dumps(self._options)
        self._tasks[key] = _SlotTask(
            self._client.submit(framekeep_slot, greetings, options, key=key)
        )

    # A slot's thread

    def _serve(
        self, task: _SlotTask, worker: str, schedule: Schedule, incoming: str, outgoing: str
    ) -> None:
        def give_up() -> bool:
            return task.given_up.is_set() or self._stopping.is_set()

        try:
            with contextlib.closing(Channel(self._client, incoming, outgoing, give_up)) as channel:
                with self._checking[worker]:
                    if worker not in self._checked:
                        self.check([worker])
                while worker in self._checked and not give_up() and (job := schedule.take()):
                    if not self._play_job(job, schedule, channel, worker):
                        return
        except OSError:
            pass  # The main thread sees whether it is the scheduler that has gone.
        except Exception as error:
            self._error = self._error or error

    def _play_job(self, job: Job, schedule: Schedule, channel: Channel, worker: str) -> bool:
        """Returns whether the slot can take another."""
        try:
            schedule.finish(job, _play_remotely(job, schedule, channel))
        except ChannelClosed:
            self._lose(job, schedule, worker)
        except FramekeepError as error:
            schedule.finish(job, RunFailure.refusing(error))
        except (OSError, sqlite3.OperationalError) as error:
            message = f"The run cannot be written ({error}). Free some disk space."
            schedule.finish(job, RunFailure(EndReason.DISK_FULL, message))
        else:
            return True
        return False

    def _lose(self, job: Job, schedule: Schedule, worker: str) -> None:
        if self._stopping.is_set():
            record_failure(job, RunFailure(EndReason.INTERRUPTED, ""))
            return
        self._slot_lost.set()
        place = job.name, _last_turn(job.folder)
        self._losses[place] += 1
        if self._losses[place] < MAX_TRIES:
            log.warning(
                "warning: %s lost its worker (%s), and goes on elsewhere.", job.name, worker
            )
            schedule.give_back(job)
        else:
            message = f"It lost its Dask worker {MAX_TRIES} times at the same turn."
            schedule.finish(job, record_failure(job, RunFailure(EndReason.CRASHED, message)))


def _play_remotely(job: Job, schedule: Schedule, channel: Channel) -> RunFailure | None:
    """Have a slot play the run, and store what it records. Raises ChannelClosed if it is lost."""
    clear_false_start(job.folder)
    with write_lock(job.folder, make_parents=False), RowWriter(job.folder) as writer:
        if (job.folder / DATABASE).exists():
            with Record(job.folder) as record:
                record.warn_of_missing_log()
                record.check()
        follows = [RowReader(folder).new_rows(only_meta=True) for folder in job.settings.follows]
        channel.send(Assignment(job, RowReader(job.folder).new_rows(), [*filter(None, follows)]))
        while True:
            update: Update = channel.receive()
            if rows := update.rows:
                recorder = writer.write(rows)
                if rows.from_start or "notes" in rows.tables:
                    Notebook(recorder).publish()
            match update.news:
                case RunEnding(failure, crash_log):
                    if crash_log:
                        (job.folder / CRASH_LOG).write_text(crash_log, encoding="utf-8")
                    return failure
                case RunReport() as report:
                    channel.send(schedule.throttle.permit(job, report))
                case None:
                    channel.send(None)


def _last_turn(folder: Path) -> int:
    try:
        with Record(folder) as record:
            return record.last_turn
    except FramekeepError:
        return -1
