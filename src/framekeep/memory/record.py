"""Reading a run. Any number of readers may do so while it is being played."""

import functools
import itertools
import json
import logging
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

from framekeep.memory import database
from framekeep.memory.frames import FrameTable
from framekeep.memory.schema import (
    ESTIMATES,
    EVENT_TYPES,
    HEADER,
    PENDING,
    CallEvent,
    EndEvent,
    Estimates,
    Event,
    Header,
    MetaKey,
    StartEvent,
    read_as,
    upgrade,
)
from framekeep.memory.turns import read_turn
from framekeep.shared.errors import EndReason
from framekeep.shared.game import Action, Frame, State, Turn
from framekeep.shared.messages import Usage, total_usage

_NO_END = 2**62
_PAGE = 512
_REMEMBERED = 4


@dataclass(frozen=True)
class NoteVersion:
    name: str
    turn: int
    content: str


@dataclass(frozen=True)
class UsageSum:
    """The sum over a run's model calls, up to and including one row of their table."""

    last_row: int = 0
    usage: Usage = field(default_factory=lambda: Usage(cost=0.0))


class Record:
    """One run's database, open for reading. One thread may use it at a time."""

    def __init__(self, folder: Path, db: sqlite3.Connection | None = None) -> None:
        self.folder = folder
        self._db = db or database.connect(folder / database.DATABASE, write=False)
        self._frames = FrameTable(self._db)
        self._recent_turns: dict[int, Turn] = {}
        self._level_span = 0, 0, 0
        """The level last asked about, its first turn, and the last turn known to be in it."""
        self._usage_sum = UsageSum()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def reopen(self) -> Self:
        """Read a closed record again. Whatever was worked out from its turns still holds."""
        self._db = database.connect(self.folder / database.DATABASE, write=False)
        self._frames = FrameTable(self._db)
        return self

    @classmethod
    def snapshot(cls, folder: Path) -> Self:
        """A record in which every query sees the same moment of a run that is being played."""
        record = cls(folder)
        record._db.execute("BEGIN")
        return record

    def _query(self, sql: str, *values: object) -> list[Any]:
        """All rows of a query, with damage reported as such."""
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            # An error with no name is Python's own, about text that is not UTF-8.
            name = getattr(error, "sqlite_errorname", None)
            undecodable = name is None and isinstance(error, sqlite3.OperationalError)
            if undecodable or str(name).startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise database.DamagedRun(f"{self.folder}: {error}") from error
            raise

    def check(self) -> None:
        """Read the whole file, and raise DamagedRun unless all of it can be read."""
        [(verdict,)] = self._query("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise database.DamagedRun(f"{self.folder}: {' '.join(verdict.split())}")
        for _ in itertools.chain([self.header], self.turns(), self.events()):
            pass

    @property
    def log_missing(self) -> bool:
        """Whether it was evidently killed or copied while open, and then parted from its log."""
        if self._query("PRAGMA journal_mode") != [("wal",)] or self.end:
            return False
        # Any reader makes an empty log where there is none.
        log = self.folder / database.LOG
        return not log.exists() or not log.stat().st_size

    def warn_of_missing_log(self) -> None:
        if self.log_missing:
            logging.getLogger(__name__).warning(
                "warning: %s was not closed and lacks its %s, so turns after %d may be missing. "
                "Copy the whole folder again.",
                self.folder,
                database.LOG,
                self.last_turn,
            )

    def get[T](self, key: MetaKey[T]) -> T | None:
        """A value of the `meta` table, or None."""
        rows = self._query("SELECT value FROM meta WHERE key = ?", key.name)
        with database.decoding():
            stored = json.loads(rows[0][0]) if rows else None
            return None if stored is None else read_as(key.type, stored)

    @functools.cached_property
    def header(self) -> Header:
        if (header := self.get(HEADER)) is None:
            raise database.DamagedRun(f"{self.folder} has no header")
        return upgrade(header)

    @property
    def revision(self) -> str:
        """Changes whenever the run goes on."""
        [(event,)] = self._query("SELECT max(id) FROM events")
        [(reply,)] = self._query("SELECT max(rowid) FROM usage")
        return f"{self.last_turn} {event} {reply}"

    # Turns and frames

    @property
    def last_turn(self) -> int:
        """The latest turn's number, which is the count of actions played."""
        return int(self._query("SELECT coalesce(max(turn), -1) FROM turns")[0][0])

    @property
    def latest(self) -> Turn:
        return self.turn(self.last_turn)

    def has_turn(self, number: int) -> bool:
        return number in self._recent_turns or 0 <= number <= self.last_turn

    def turn(self, number: int) -> Turn:
        if number not in self._recent_turns:
            rows = self._query("SELECT * FROM turns WHERE turn = ?", number)
            if not rows:
                raise IndexError(f"The run has turns 0 to {self.last_turn}, not {number}.")
            return self._read_turn(rows[0])
        return self._recent_turns[number]

    def _read_turn(self, row: Sequence[Any]) -> Turn:
        """The turn is remembered, since whoever reads one soon asks for its frames."""
        turn = self._recent_turns[row[0]] = read_turn(row, self.header)
        if len(self._recent_turns) > _REMEMBERED:
            del self._recent_turns[next(iter(self._recent_turns))]
        return turn

    def turns(self, first: int = 0, last: int = _NO_END) -> Iterator[Turn]:
        """The turns from `first` to `last`, both included."""
        while first <= last and first in self._recent_turns:
            yield self._recent_turns[first]
            first += 1
        sql = "SELECT * FROM turns WHERE turn BETWEEN ? AND ? ORDER BY turn LIMIT ?"
        while first <= last and (rows := self._query(sql, first, last, _PAGE)):
            yield from map(self._read_turn, rows)
            if len(rows) < _PAGE:
                return
            first = rows[-1][0] + 1

    def level_start(self, turn: Turn) -> int:
        """The turn that first showed the level on which `turn` ends."""
        level, start, read = self._level_span
        if level != turn.levels_completed or turn.number < start:
            start = read = 0
        rows = self._query(
            "SELECT turn FROM turns WHERE turn >= ? AND turn < ? AND levels_completed != ?"
            " ORDER BY turn DESC LIMIT 1",
            read,
            turn.number,
            turn.levels_completed,
        )
        start = int(rows[0][0]) + 1 if rows else start
        self._level_span = turn.levels_completed, start, max(read, turn.number)
        return start

    def level_starts(self) -> dict[int, int]:
        """For each count of completed levels, the first turn that had it."""
        sql = "SELECT levels_completed, min(turn) FROM turns GROUP BY levels_completed"
        return dict(self._query(sql))

    def turns_in_state(self, state: State) -> list[int]:
        return [turn for (turn,) in self._query("SELECT turn FROM turns WHERE state = ?", state)]

    def turns_made_by(self, actions: Collection[str]) -> list[int]:
        sql = f"SELECT turn FROM turns WHERE action IN ({_marks(actions)})"
        return [turn for (turn,) in self._query(sql, *actions)]

    @property
    def frame_count(self) -> int:
        return int(self._query("SELECT total(frame_count) FROM turns")[0][0])

    @property
    def frame_bytes(self) -> int:
        """What all frames take on disk."""
        return int(self._query("SELECT total(length(data)) FROM frames")[0][0])

    def frames_of_each_size(self, turn: int) -> list[int]:
        """The index of one frame for each size that the turn's frames have."""
        sql = "SELECT max(first) FROM frames WHERE turn = ? GROUP BY width, height"
        return [index for (index,) in self._query(sql, turn)]

    def frame(self, turn: int, index: int = -1) -> Frame:
        """One frame, read-only and as the environment returned it. By default the turn's last."""
        count = self.turn(turn).frame_count
        if not -count <= index < count:
            raise IndexError(f"Turn {turn} has frames 0 to {count - 1}, not {index}.")
        index %= count
        return self._frames.last(turn) if index == count - 1 else self._frames.animated(turn, index)

    def frames(self, turn: int) -> list[Frame]:
        """All frames of a turn, in order."""
        count = self.turn(turn).frame_count
        frames = self._frames.all(turn) if count > 1 else [self._frames.last(turn)]
        if len(frames) != count:
            raise database.DamagedRun(f"turn {turn} has {len(frames)} of its {count} frames")
        return frames

    @property
    def pending(self) -> tuple[Action, str] | None:
        """An action that was sent and whose result never arrived, with its label."""
        sent = self.get(PENDING)
        if sent is None or sent.turn <= self.last_turn:
            return None
        return sent.action, sent.label

    # Notes

    def note(self, name: str, turn: int = _NO_END) -> str:
        """A note as it stood before the action that followed `turn`; by default, now."""
        rows = self._query(
            "SELECT content FROM notes WHERE name = ? AND turn <= ? ORDER BY id DESC LIMIT 1",
            name,
            turn,
        )
        return str(rows[0][0]) if rows else ""

    def note_versions(self) -> list[NoteVersion]:
        rows = self._query("SELECT name, turn, content FROM notes ORDER BY id")
        return [NoteVersion(*row) for row in rows]

    def note_version_id(self, name: str, turn: int = _NO_END) -> int | None:
        """The id of the version that `note` gives."""
        sql = "SELECT max(id) FROM notes WHERE name = ? AND turn <= ?"
        version: int | None = self._query(sql, name, turn)[0][0]
        return version

    def note_version(self, id: int) -> NoteVersion | None:
        rows = self._query("SELECT name, turn, content FROM notes WHERE id = ?", id)
        return NoteVersion(*rows[0]) if rows else None

    # Events

    def events[E: Event](self, *types: type[E], after: int = 0) -> Iterator[E]:
        """Events of these types, or of all, in order from the one after the id `after`."""
        wanted = f"AND +kind IN ({_marks(types)})" if types else ""
        clause = f"WHERE id > ? {wanted} ORDER BY id LIMIT ?"
        while page := self._events(clause, after, *(each.kind for each in types), _PAGE):
            yield from cast(list[E], page)
            if len(page) < _PAGE:
                return
            after = page[-1].id

    def event(self, id: int) -> Event | None:
        return next(iter(self._events("WHERE id = ?", id)), None)

    def events_at(self, turn: int) -> list[Event]:
        # Naming every kind lets SQLite use its index of kinds and turns.
        clause = f"WHERE kind IN ({_marks(EVENT_TYPES)}) AND turn = ?"
        return sorted(self._events(clause, *EVENT_TYPES, turn), key=lambda event: event.id)

    def first_events[E: Event](self, type: type[E], turn: int, count: int) -> list[E]:
        """The first `count` events of this type at or after `turn`."""
        clause = "WHERE kind = ? AND turn >= ? ORDER BY turn, id LIMIT ?"
        return cast(list[E], self._events(clause, type.kind, turn, count))

    def last_event[E: Event](self, *types: type[E], turn: int = _NO_END) -> E | None:
        """The newest event of any of these types, at or before `turn`."""
        clause = "WHERE kind = ? AND turn <= ? ORDER BY turn DESC, id DESC LIMIT 1"
        found = [event for each in types for event in self._events(clause, each.kind, turn)]
        return cast(E | None, max(found, key=lambda event: event.id, default=None))

    @property
    def newest_event(self) -> Event | None:
        return next(iter(self._events("ORDER BY id DESC LIMIT 1")), None)

    def count(self, type: type[Event]) -> int:
        return int(self._query("SELECT count(*) FROM events WHERE kind = ?", type.kind)[0][0])

    def event_turns(self, type: type[Event]) -> list[int]:
        sql = "SELECT turn FROM events WHERE kind = ? ORDER BY turn"
        return [turn for (turn,) in self._query(sql, type.kind)]

    def idle_calls(self) -> int:
        """The tool calls since the last action."""
        calls = self.first_events(CallEvent, self.last_turn, _NO_END)
        return sum(call.start == call.turn for call in calls)

    def _events(self, clause: str, *values: object) -> list[Event]:
        rows = self._query(f"SELECT id, turn, kind, time, data FROM events {clause}", *values)
        with database.decoding():
            return [
                EVENT_TYPES[kind].from_stored(id, turn, time, json.loads(data))
                for id, turn, kind, time, data in rows
            ]

    @property
    def end(self) -> EndEvent | None:
        """How the run stopped. None while it goes on, and after its process was killed."""
        event = self.last_event(StartEvent, EndEvent)
        return event if isinstance(event, EndEvent) else None

    @property
    def end_reason(self) -> EndReason | None:
        return end.reason if (end := self.end) else None

    # Usage

    def latencies(self, first: int = 0) -> list[float]:
        """The seconds that each model call took, of those made at turn `first` or later."""
        sql = "SELECT seconds FROM usage WHERE turn >= ?"
        return [seconds for (seconds,) in self._query(sql, first)]

    def tokens_by_turn(self) -> list[tuple[int, int]]:
        """For each turn at which a model was asked, the tokens used up to then."""
        return self._query(
            "SELECT turn, sum(sum(input_tokens + output_tokens)) OVER (ORDER BY turn)"
            " FROM usage GROUP BY turn"
        )

    def usage(self) -> Usage:
        """The sum over all replies. The cost is None if any reply's is unknown."""
        self._usage_sum = self.usage_sum(self._usage_sum)
        return self._usage_sum.usage

    def usage_sum(self, earlier: UsageSum) -> UsageSum:
        """An earlier sum of this run, brought up to date by reading only the newer calls."""
        [(*tokens, cost, replies, priced, last_row)] = self._query(
            "SELECT total(input_tokens), total(output_tokens), total(cache_read_tokens),"
            " total(cache_write_tokens), total(cost), count(*), count(cost), max(rowid)"
            " FROM usage WHERE rowid > ?",
            earlier.last_row,
        )
        if not replies:
            return earlier
        used, written, cache_read, cache_write = map(int, tokens)
        newer = Usage(used, written, cache_read, cache_write, cost if priced == replies else None)
        guessed = self.get(ESTIMATES) or Estimates()
        summed = total_usage([earlier.usage, newer])
        return UsageSum(
            last_row,
            replace(summed, estimated_requests=guessed.requests, estimated_cost=guessed.cost),
        )

    def seconds(self) -> float:
        """The time for which processes have held the run, without the pauses between them."""
        sql = "SELECT id, time FROM events WHERE kind = ? ORDER BY id"
        starts = self._query(sql, StartEvent.kind)
        ends = [start[0] for start in starts[1:]] + [_NO_END]
        sql = "SELECT time FROM events WHERE id < ? ORDER BY id DESC LIMIT 1"
        return sum(
            float(self._query(sql, end)[0][0] - began)
            for (_, began), end in zip(starts, ends, strict=False)
        )


def _marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))
