"""Writing a run. Each method commits before it returns, unless it is inside `transaction`."""

import contextlib
import dataclasses
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from framekeep.memory import database
from framekeep.memory.record import Record, UsageSum
from framekeep.memory.schema import (
    ESTIMATES,
    HEADER,
    PENDING,
    Estimates,
    Event,
    Header,
    Mark,
    MetaKey,
    PendingAction,
    ReplyEvent,
)
from framekeep.memory.turns import turn_row
from framekeep.shared.game import Action, Observation, Turn
from framekeep.shared.jsonable import to_json
from framekeep.shared.messages import Reply, Usage


class Recorder(Record):
    """One run's database, open for writing. The caller holds the run's lock."""

    _checkpointer: database.Checkpointer | None = None

    @classmethod
    def open(cls, folder: Path) -> Self:
        path = folder / database.DATABASE
        recorder = cls(folder, database.connect(path, write=True))
        recorder._checkpointer = database.Checkpointer(path)
        return recorder

    @classmethod
    @contextlib.contextmanager
    def creating(cls, folder: Path, header: Header) -> Iterator[Self]:
        """Begin a run. It appears in `folder` only if the block ends well, and then whole."""
        draft = folder / f"{database.DATABASE}.new"
        for leftover in folder.glob(f"{draft.name}*"):
            leftover.unlink()
        try:
            with cls(folder, database.create(draft)) as recorder, recorder.transaction():
                recorder.set(HEADER, header)
                yield recorder
            for log in folder.glob(f"{database.DATABASE}-*"):
                log.unlink()
            draft.replace(folder / database.DATABASE)
        finally:
            draft.unlink(missing_ok=True)

    def close(self) -> None:
        if self._checkpointer:
            self._checkpointer.close()
        # Folding the log in leaves one file, which can be copied or read from read-only storage.
        # With a reader attached the log's file stays, but all that it holds has been copied over.
        with contextlib.suppress(sqlite3.Error):
            self._db.execute("PRAGMA busy_timeout = 200")
            self._db.execute("PRAGMA wal_checkpoint(FULL)")
            self._db.execute("PRAGMA journal_mode = DELETE")
        super().close()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all writes in the block land together or not at all. Blocks may nest."""
        outermost = not self._db.in_transaction
        with self._writing():
            try:
                self._db.execute("BEGIN IMMEDIATE" if outermost else "SAVEPOINT block")
                yield
                self._db.execute("COMMIT" if outermost else "RELEASE block")
            except BaseException:
                self._recent_turns, self._level_span, self._usage_sum = {}, (0, 0, 0), UsageSum()
                if self._db.in_transaction and outermost:
                    self._db.execute("ROLLBACK")
                elif self._db.in_transaction:
                    self._db.execute("ROLLBACK TO block")
                    self._db.execute("RELEASE block")
                raise

    def _writing(self) -> contextlib.AbstractContextManager[object]:
        return self._checkpointer.lock if self._checkpointer else contextlib.nullcontext()

    def _write(self, sql: str, values: Sequence[object]) -> None:
        with self._writing():
            self._db.execute(sql, values)

    def set[T](self, key: MetaKey[T], value: T | None) -> None:
        self._write("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key.name, to_json(value)))

    def raise_format(self) -> None:
        """Call it before going on with a run, so that an older release asks to be upgraded."""
        self._write(f"PRAGMA user_version = {database.FORMAT_VERSION}", ())

    def amend_header(self, **changes: Any) -> None:
        self.header = dataclasses.replace(self.header, **changes)
        self.set(HEADER, self.header)

    def mark(self, mark: Mark) -> None:
        if mark not in self.header.marks:
            self.amend_header(marks=[*self.header.marks, mark])

    def announce(self, turn: int, action: Action, label: str) -> None:
        """Record an action before it is sent."""
        self.set(PENDING, PendingAction(turn, action, label))

    def add_turn(
        self, action: Action | None, label: str, observation: Observation, at: float | None = None
    ) -> Turn:
        """Record an action's result with all its frames. `at` is its time, if that is not now."""
        with self.transaction():
            number = self.last_turn + 1
            row = turn_row(number, action, label, observation, at or time.time())
            self._write("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            self._frames.add(number, observation.frames)
        return self.turn(number)

    def add_note(self, name: str, content: str) -> None:
        self._write("INSERT INTO notes VALUES (NULL, ?, ?, ?)", (name, self.last_turn, content))

    def add_event(self, event: Event) -> None:
        self._write(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?)",
            (self.last_turn, event.kind, time.time(), to_json(event.stored())),
        )

    def add_reply(self, reply: Reply, seconds: float, request_bytes: int = 0) -> None:
        with self.transaction():
            self.add_event(ReplyEvent(reply, request_bytes))
            self.add_usage(reply.usage, seconds)

    def add_usage(self, usage: Usage, seconds: float) -> None:
        """Count a model call, also one that is no part of the conversation."""
        cached = usage.cache_read_tokens, usage.cache_write_tokens
        row = self.last_turn, usage.input_tokens, usage.output_tokens, *cached, usage.cost, seconds
        with self.transaction():
            self._write("INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            if usage.estimated_requests:
                before = self.get(ESTIMATES) or Estimates()
                requests = before.requests + usage.estimated_requests
                self.set(ESTIMATES, Estimates(requests, before.cost + usage.estimated_cost))
