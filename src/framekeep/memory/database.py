"""A run's SQLite file: its schema, its format version, and how it is opened and found."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from framekeep.shared.errors import FramekeepError, UsageError

DATABASE = "run.sqlite"
LOG = f"{DATABASE}-wal"
"""SQLite's write-ahead log, which holds the newest commits of a run that is open or was killed."""
CHECKPOINT_SECONDS = 1.0
FORMAT_VERSION = 2
"""Raise it when a run can hold something that the last release cannot read, or would misread."""
APPLICATION_ID = int.from_bytes(b"FrKp")

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE turns (
    turn INTEGER PRIMARY KEY, action TEXT, frame_count INTEGER NOT NULL, state TEXT NOT NULL,
    levels_completed INTEGER NOT NULL, score REAL, time REAL NOT NULL, data TEXT NOT NULL
);
CREATE TABLE frames (
    turn INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
    height INTEGER NOT NULL, width INTEGER NOT NULL, channels INTEGER NOT NULL,
    chained INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (turn, first)
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, turn INTEGER NOT NULL, kind TEXT NOT NULL, time REAL NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX events_by_kind ON events (kind, turn);
CREATE TABLE usage (
    turn INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL, cache_write_tokens INTEGER NOT NULL, cost REAL,
    seconds REAL NOT NULL
);
CREATE TABLE notes (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, turn INTEGER NOT NULL, content TEXT NOT NULL
);
CREATE TABLE artifacts (
    handle TEXT PRIMARY KEY, kind TEXT NOT NULL, turn INTEGER NOT NULL, digest TEXT NOT NULL,
    descriptor TEXT NOT NULL
);
CREATE INDEX artifacts_by_digest ON artifacts (digest);
CREATE TABLE artifact_data (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
"""


class DamagedRun(FramekeepError):
    """A database that cannot be read whole."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The run's database is damaged ({cause}). It was left as it is: "
            "restore it from a copy, or use another --out."
        )


@contextlib.contextmanager
def decoding() -> Iterator[None]:
    """Raise DamagedRun if the block cannot decode a value, within which SQLite sees no damage."""
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise DamagedRun(f"a value cannot be read: {error!r:.100}") from error


def create(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
    return db


def connect(path: Path, *, write: bool) -> sqlite3.Connection:
    """Open an existing database. One that is not a run of a known format is never written to."""
    uri = f"{path.resolve().as_uri()}?mode={'rw' if write else 'ro'}"
    try:
        db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    except sqlite3.Error as error:
        raise FramekeepError(f"Cannot open {path}: {error}. Check its permissions.") from error
    try:
        _check_format(db, path)
        if write:
            # Readers never wait for the writer, and a killed process loses no commit.
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
    except BaseException:
        db.close()
        raise
    return db


class Checkpointer:
    """Copies the log's commits into the database every second, so that it is nearly whole alone.

    Whoever writes holds `lock`: older versions of SQLite can lose a write that meets a checkpoint.
    """

    def __init__(self, path: Path) -> None:
        self.lock = threading.RLock()
        self._db = connect(path, write=True)
        self._closed = threading.Event()
        threading.Thread(target=self._keep_up, daemon=True).start()

    def _keep_up(self) -> None:
        while not self._closed.wait(CHECKPOINT_SECONDS):
            # A full disk shows in the run's own next write.
            with self.lock, contextlib.suppress(sqlite3.Error):
                self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        self._closed.set()
        with self.lock:
            self._db.close()


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    try:
        [application] = db.execute("PRAGMA application_id").fetchone()
        [version] = db.execute("PRAGMA user_version").fetchone()
    except sqlite3.OperationalError as error:
        raise FramekeepError(f"Cannot read {path}: {error}.") from error
    except sqlite3.DatabaseError as error:
        raise DamagedRun(f"{path}: {error}") from error
    if application != APPLICATION_ID:
        raise DamagedRun(f"{path} is not a Framekeep database")
    if version > FORMAT_VERSION:
        raise FramekeepError(
            f"{path} has format {version}, and this Framekeep reads up to {FORMAT_VERSION}. "
            "It was left as it is: upgrade Framekeep."
        )


def find_runs(path: Path) -> list[Path]:
    """The run folders at or below `path`, in order of name."""
    if path.name == DATABASE and path.is_file():
        return [path.parent]
    if not path.exists():
        raise UsageError(f"{path} does not exist. Give a run's folder, or the --out that holds it.")
    if (path / DATABASE).exists():
        return [path]
    return sorted(found.parent for found in path.rglob(DATABASE))


def find_run(path: Path) -> Path:
    """The one run at or below `path`."""
    runs = find_runs(path)
    if not runs:
        raise UsageError(f"There is no run in {path}. Give the --out folder of a run.")
    if len(runs) > 1:
        raise UsageError(f"{path} holds {len(runs)} runs. Name one, such as {runs[0]}.")
    return runs[0]
