"""Reading a run. Any number of readers may do so while it is being played."""

import functools
import itertools
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from framekeep.memory import database
from framekeep.memory.events import Event, Kind
from framekeep.memory.frames import FrameTable
from framekeep.memory.header import Header, read_header
from framekeep.shared.errors import EndReason
from framekeep.shared.game import Action, Frame, State, Turn
from framekeep.shared.messages import Usage

_NO_END = 2**62
_PAGE = 512


@dataclass(frozen=True)
class NoteVersion:
    name: str
    turn: int
    content: str


class Record:
    """One run's database, open for reading. One thread may use it at a time."""

    def __init__(self, folder: Path, db: sqlite3.Connection | None = None) -> None:
        self.folder = folder
        self.db = db or database.connect(folder / database.DATABASE, write=False)
        self._frames = FrameTable(self.db)
        self._turn: Turn | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def query(self, sql: str, *values: object) -> list[Any]:
        """All rows of a query, with damage reported as such."""
        try:
            return self.db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            # An error with no name is Python's own, about text that is not UTF-8.
            name = getattr(error, "sqlite_errorname", None)
            undecodable = name is None and isinstance(error, sqlite3.OperationalError)
            if undecodable or str(name).startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise database.DamagedRun(f"{self.folder}: {error}") from error
            raise

    def check(self) -> None:
        """Read the whole file, and raise DamagedRun unless all of it can be read."""
        [(verdict,)] = self.query("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise database.DamagedRun(f"{self.folder}: {' '.join(verdict.split())}")
        for _ in itertools.chain([self.header], self.turns(), self.events()):
            pass

    def get(self, key: str) -> Any:
        """A value of the `meta` table, or None."""
        rows = self.query("SELECT value FROM meta WHERE key = ?", key)
        return _decoding(json.loads)(rows[0][0]) if rows else None

    @functools.cached_property
    def header(self) -> Header:
        return _decoding(read_header)(self.get("header"))

    # Turns and frames

    @property
    def last_turn(self) -> int:
        """The latest turn's number, which is the count of actions played."""
        return int(self.query("SELECT coalesce(max(turn), -1) FROM turns")[0][0])

    @property
    def latest(self) -> Turn:
        return self.turn(self.last_turn)

    def turn(self, number: int) -> Turn:
        if self._turn is None or self._turn.number != number:
            rows = self.query("SELECT * FROM turns WHERE turn = ?", number)
            if not rows:
                raise IndexError(f"The run has turns 0 to {self.last_turn}, not {number}.")
            self._turn = _read_turn(rows[0])
        return self._turn

    def turns(self, first: int = 0, last: int = _NO_END) -> Iterator[Turn]:
        """The turns from `first` to `last`, both included."""
        sql = "SELECT * FROM turns WHERE turn BETWEEN ? AND ? ORDER BY turn LIMIT ?"
        while rows := self.query(sql, first, last, _PAGE):
            yield from map(_read_turn, rows)
            if len(rows) < _PAGE:
                return
            first = rows[-1][0] + 1

    def level_start(self, turn: Turn) -> int:
        """The turn that first showed the level on which `turn` ends."""
        rows = self.query(
            "SELECT turn FROM turns WHERE turn < ? AND levels_completed != ?"
            " ORDER BY turn DESC LIMIT 1",
            turn.number,
            turn.levels_completed,
        )
        return int(rows[0][0]) + 1 if rows else 0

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
        sent = self.get("pending")
        if sent is None or sent["turn"] <= self.last_turn:
            return None
        return Action(**sent["action"]), sent["label"]

    # Notes

    def note(self, name: str, turn: int = _NO_END) -> str:
        """A note as it stood before the action that followed `turn`; by default, now."""
        rows = self.query(
            "SELECT content FROM notes WHERE name = ? AND turn <= ? ORDER BY id DESC LIMIT 1",
            name,
            turn,
        )
        return str(rows[0][0]) if rows else ""

    def note_versions(self) -> list[NoteVersion]:
        rows = self.query("SELECT name, turn, content FROM notes ORDER BY id")
        return [NoteVersion(*row) for row in rows]

    # Events and usage

    def events(self, kinds: Sequence[Kind] = (), after: int = 0) -> Iterator[Event]:
        """Events of these kinds, or of all, in order from the one after the id `after`."""
        wanted = f"AND +kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        sql = f"SELECT * FROM events WHERE id > ? {wanted} ORDER BY id LIMIT ?"
        while rows := self.query(sql, after, *kinds, _PAGE):
            yield from map(read_event, rows)
            if len(rows) < _PAGE:
                return
            after = rows[-1][0]

    def last_event(self, *kinds: Kind) -> Event | None:
        """The newest event of any of these kinds."""
        sql = "SELECT * FROM events WHERE kind = ? ORDER BY turn DESC, id DESC LIMIT 1"
        rows = [row for kind in kinds for row in self.query(sql, kind)]
        return read_event(max(rows)) if rows else None

    def count(self, kind: Kind) -> int:
        return int(self.query("SELECT count(*) FROM events WHERE kind = ?", kind)[0][0])

    @property
    def end_reason(self) -> EndReason | None:
        """Why the run stopped. None while it goes on, and after its process was killed."""
        event = self.last_event(Kind.START, Kind.END)
        reason = event.data.get("reason") if event else None
        return EndReason(reason) if reason else None

    def usage(self) -> Usage:
        """The sum over all replies. The cost is None if any reply's is unknown."""
        [(*tokens, cost, replies, priced)] = self.query(
            "SELECT total(input_tokens), total(output_tokens), total(cache_read_tokens),"
            " total(cache_write_tokens), total(cost), count(*), count(cost) FROM usage"
        )
        used, written, cache_read, cache_write = map(int, tokens)
        return Usage(used, written, cache_read, cache_write, cost if priced == replies else None)

    def seconds(self) -> float:
        """The time for which processes have held the run, without the pauses between them."""
        starts = self.query("SELECT id, time FROM events WHERE kind = ? ORDER BY id", Kind.START)
        ends = [start[0] for start in starts[1:]] + [_NO_END]
        sql = "SELECT time FROM events WHERE id < ? ORDER BY id DESC LIMIT 1"
        return sum(
            float(self.query(sql, end)[0][0] - began)
            for (_, began), end in zip(starts, ends, strict=False)
        )


def _decoding[T](read: Callable[[Any], T]) -> Callable[[Any], T]:
    """SQLite does not notice damage within a value."""

    @functools.wraps(read)
    def checked(stored: Any) -> T:
        try:
            return read(stored)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise database.DamagedRun(f"a value cannot be read: {error!r:.100}") from error

    return checked


@_decoding
def read_event(row: Sequence[Any]) -> Event:
    """A row of the `events` table."""
    return Event(row[0], row[1], Kind(row[2]), row[3], json.loads(row[4]))


@_decoding
def _read_turn(row: Sequence[Any]) -> Turn:
    number, action, frame_count, state, levels_completed, score, time, rest = row
    data = json.loads(rest)
    return Turn(
        number=number,
        action=None if action is None else Action(action, data.get("args", {})),
        label=data.get("label", ""),
        frame_count=frame_count,
        state=State(state),
        levels_completed=levels_completed,
        available=data.get("available", []),
        text=data.get("text", ""),
        role=data.get("role", ""),
        score=score,
        info=data.get("info", {}),
        time=time,
    )
