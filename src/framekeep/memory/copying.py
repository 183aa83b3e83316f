"""Keeping a copy of a run up to date on another machine, row by row.

Every table but `meta` only grows at its end, so what a copy lacks is the rows after its last.
"""

import contextlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import HEADER, Header, read_as

_GROWING_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'meta'"


@dataclass(frozen=True)
class Rows:
    """What was written to a run between two moments."""

    from_start: bool
    """These are the run's first rows, and replace whatever the copy holds."""
    meta: Mapping[str, str]
    tables: Mapping[str, Sequence[Sequence[Any]]]


class RowReader:
    """Follows the run in a folder, which another process may be writing. A row is given once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._run_id: str | None = None
        self._meta: dict[str, str] = {}
        self._last_rows: dict[str, int] = {}

    def new_rows(self, *, only_meta: bool = False) -> Rows | None:
        """None if there are none, or no run. With `only_meta` the other rows are passed over."""
        if not (self._folder / DATABASE).exists():
            return None
        with Record.snapshot(self._folder) as record:
            run_id = record.header.id
            from_start = run_id != self._run_id
            old_meta, old_rows = ({}, {}) if from_start else (self._meta, self._last_rows)
            meta = dict(record._query("SELECT key, value FROM meta"))
            tables, last_rows = {}, {}
            for (table,) in record._query(_GROWING_TABLES):
                [(last,)] = record._query(f'SELECT coalesce(max(rowid), -1) FROM "{table}"')
                given, last_rows[table] = old_rows.get(table, -1), last
                if last > given and not only_meta:
                    sql = f'SELECT * FROM "{table}" WHERE rowid > ? ORDER BY rowid'
                    tables[table] = record._query(sql, given)
        self._run_id, self._meta, self._last_rows = run_id, meta, last_rows
        changed = {key: value for key, value in meta.items() if old_meta.get(key) != value}
        return Rows(from_start, changed, tables) if changed or tables else None


class RowWriter(contextlib.AbstractContextManager["RowWriter"]):
    """Writes the copy in a folder that exists. The caller keeps other writers away."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._recorder: Recorder | None = None

    def write(self, rows: Rows) -> Recorder:
        """Add the rows, all or none. Returns the copy, which stays open."""
        if rows.from_start:
            self.close()
            header = read_as(Header, json.loads(rows.meta[HEADER.name]))
            with Recorder.creating(self._folder, header) as recorder:
                _insert(recorder, rows)
        if self._recorder is None:
            self._recorder = Recorder.open(self._folder)
            self._recorder.raise_format()
        if not rows.from_start:
            _insert(self._recorder, rows)
        return self._recorder

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()
            self._recorder = None

    def __exit__(self, *_: object) -> None:
        self.close()


def _insert(recorder: Recorder, rows: Rows) -> None:
    with recorder.transaction():
        recorder._db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", rows.meta.items())
        for table, added in rows.tables.items():
            marks = ", ".join("?" * len(added[0]))
            recorder._db.executemany(f'INSERT INTO "{table}" VALUES ({marks})', added)
