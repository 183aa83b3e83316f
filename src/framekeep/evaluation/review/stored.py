"""Findings that are slow or dear to make, kept in their run until it goes on."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Any

from framekeep.memory.lock import write_lock
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import CachedResult, MetaKey
from framekeep.shared.errors import FramekeepError


def read_stored(record: Record, key: MetaKey[CachedResult]) -> Any:
    """What `store` kept, unless the run has gone on since."""
    stored = record.get(key)
    return stored.value if stored and stored.revision == record.revision else None


def store(folder: Path, key: MetaKey[CachedResult], value: object, at: str) -> None:
    """Keep something that can be worked out again. A run in use or read-only goes without."""
    with (
        contextlib.suppress(FramekeepError, sqlite3.Error),
        write_lock(folder, make_parents=False),
        Recorder.open(folder) as recorder,
    ):
        recorder.set(key, CachedResult(at, value))
