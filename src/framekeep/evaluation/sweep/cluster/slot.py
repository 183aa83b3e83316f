"""What runs on a Dask worker: the check that it can play, and the slots that do."""

import contextlib
import hashlib
import importlib.metadata
import importlib.resources
import math
import pickle
import sqlite3
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from framekeep.evaluation.sweep.cluster.channel import (
    Assignment,
    Channel,
    ChannelClosed,
    RunEnding,
    Update,
)
from framekeep.evaluation.sweep.throttle import Permit, RunFailure, RunReport
from framekeep.evaluation.sweep.workers import CRASH_LOG, Needs, Supervisor
from framekeep.memory.copying import RowReader, Rows, RowWriter
from framekeep.shared.errors import FramekeepError, require

_SEND_SECONDS = 0.5
"""How often new rows are sent. Those of a model's reply go at once."""
_HEARTBEAT_SECONDS = 5.0


@dataclass(frozen=True)
class SlotOptions:
    hang_seconds: float
    cwd: str
    """The command's folder. A worker that has it plays there, so that relative paths hold."""

    def supervisor(self, cancelled: Callable[[], bool]) -> Supervisor:
        return Supervisor(
            self.hang_seconds, cancelled, self.cwd if Path(self.cwd).is_dir() else None
        )


@cache
def code_version() -> str:
    """This Framekeep's version and a digest of its source, which checkouts of one version need."""
    digest = hashlib.sha256()
    package = Path(str(importlib.resources.files("framekeep")))
    for file in sorted(package.rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return f"{importlib.metadata.version('framekeep')} (source {digest.hexdigest()[:8]})"


def check(version: str, pickled: bytes) -> str | None:
    """What keeps this worker from playing, given the command's SlotOptions and Needs."""
    if version != code_version():
        return f"It has Framekeep {code_version()}, and the command {version}. Install the same."
    asked: tuple[SlotOptions, Needs] = pickle.loads(pickled)
    options, needs = asked
    with contextlib.closing(options.supervisor(lambda: False)) as supervisor:
        problem: str | None = supervisor.check(needs)
    return problem


def serve(greetings: str, pickled_options: bytes) -> None:
    """Greet the command on the queue of this name, and play what it assigns until it leaves."""
    distributed = require("distributed", "cluster")
    worker, client = distributed.get_worker(), distributed.get_client()
    task = worker.state.tasks[worker.get_current_task()]

    def cancelled() -> bool:
        # Dask cannot stop a task that has begun. It marks one that nobody waits for any more.
        return bool(task.state == "cancelled" or worker.status.name in ("closing", "closed"))

    down, up = (f"framekeep-{uuid.uuid4().hex}" for _ in range(2))
    with (
        contextlib.closing(Channel(client, down, up, cancelled)) as channel,
        contextlib.suppress(ChannelClosed),
    ):
        with contextlib.closing(distributed.Queue(greetings, client)) as queue:
            queue.put([task.key, worker.address, up, down])
        _Slot(channel, pickle.loads(pickled_options), cancelled).serve(worker.local_directory)


class _Slot:
    def __init__(
        self, channel: Channel, options: SlotOptions, cancelled: Callable[[], bool]
    ) -> None:
        self._channel = channel
        self._cancelled = cancelled
        self._supervisor = options.supervisor(self._keep_in_touch)
        self._reader: RowReader | None = None
        self._looked_at = self._sent_at = -math.inf

    def serve(self, disk: str) -> None:
        """Raises ChannelClosed when there is no more to play."""
        with contextlib.closing(self._supervisor):
            while True:
                assignment = self._channel.receive()
                try:
                    with tempfile.TemporaryDirectory(prefix="framekeep-", dir=disk) as scratch:
                        last = self._play_or_stop(assignment, Path(scratch).absolute())
                except (OSError, sqlite3.Error, FramekeepError) as error:
                    message = f"A Dask worker cannot keep the run in {disk}: {error}"
                    last = Update(None, RunEnding(RunFailure(None, message), None))
                self._channel.send(last)

    def _play_or_stop(self, assignment: Assignment, scratch: Path) -> Update:
        try:
            return self._play(assignment, scratch)
        except BaseException:
            self._supervisor.close()  # Before its folder goes.
            raise
        finally:
            self._reader = None

    def _play(self, assignment: Assignment, scratch: Path) -> Update:
        """Returns the run's last update."""
        if (card := assignment.job.settings.scorecard) and not card.exists():
            message = (
                f"Online runs share their scorecard through {card}, which a Dask worker cannot "
                "see. Play them with --jobs."
            )
            return Update(None, RunEnding(RunFailure(None, message, wrong_call=True), None))
        folder = _laid_out(scratch / "run", assignment.record)
        self._reader = reader = RowReader(folder)
        reader.new_rows(only_meta=True)
        follows = _followed(scratch, assignment.follows)
        settings = assignment.job.settings.model_copy(update={"follows": follows})
        job = replace(assignment.job, folder=folder, settings=settings)
        failure = self._supervisor.play(job, self._ask)
        if failure:
            message = failure.message.replace(str(folder), str(assignment.job.folder))
            failure = replace(failure, message=message)
        crash = folder / CRASH_LOG
        crash_log = crash.read_text(encoding="utf-8") if crash.exists() else None
        return Update(reader.new_rows(), RunEnding(failure, crash_log))

    def _ask(self, report: RunReport) -> Permit:
        """A permit comes only once the command has all rows, so one reply at most can be lost."""
        assert self._reader
        permit: Permit = self._exchange(Update(self._reader.new_rows(), report))
        return permit

    def _keep_in_touch(self) -> bool:
        """The supervisor's `cancelled`, which it asks many times a second. It raises for yes."""
        if self._cancelled():
            raise ChannelClosed("Dask has cancelled the task")
        if self._reader and time.monotonic() - self._looked_at > _SEND_SECONDS:
            self._looked_at, rows = time.monotonic(), None
            # It is being made or closed just now, and is read the next time.
            with contextlib.suppress(sqlite3.Error, FramekeepError):
                rows = self._reader.new_rows()
            if rows or time.monotonic() - self._sent_at > _HEARTBEAT_SECONDS:
                self._exchange(Update(rows, None))
        return False

    def _exchange(self, update: Update) -> Any:
        self._channel.send(update)
        answer = self._channel.receive()
        self._looked_at = self._sent_at = time.monotonic()
        return answer


def _laid_out(folder: Path, record: Rows | None) -> Path:
    folder.mkdir()
    if record:
        with RowWriter(folder) as writer:
            writer.write(record)
    return folder


def _followed(scratch: Path, records: Sequence[Rows]) -> tuple[Path, ...]:
    return tuple(_laid_out(scratch / f"follows-{n}", rows) for n, rows in enumerate(records))
