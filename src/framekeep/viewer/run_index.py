"""The runs and recordings that a viewer may show, by name. No other file is ever opened."""

import contextlib
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from framekeep.evaluation.benchmarks import recording_benchmark
from framekeep.memory.database import DATABASE, find_runs
from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError
from framekeep.viewer.overview import summary


class RunIndex:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._folders = self._find()
        self._tiles: dict[str, tuple[object, dict[str, Any]]] = {}

    def open(self, name: str) -> Record:
        """Close it soon: while a reader is attached, a run that ends cannot fold its log in."""
        if name not in self._folders:
            self._folders = self._find()
        if name not in self._folders:
            raise LookupError(f"There is no run {name[:80]!r} here.")
        return Record.snapshot(self._folders[name])

    def tiles(self) -> list[dict[str, Any]]:
        """A summary of each run. Only those whose files have changed are read again."""
        self._folders = folders = self._find()
        return [self._tile(name, folder) for name, folder in folders.items()]

    def _tile(self, name: str, folder: Path) -> dict[str, Any]:
        stamp = [_stamp(folder / file) for file in (DATABASE, f"{DATABASE}-wal")]
        if name not in self._tiles or self._tiles[name][0] != stamp:
            try:
                with Record.snapshot(folder) as record:
                    self._tiles[name] = stamp, summary(name, record)
            except (FramekeepError, sqlite3.Error) as error:
                return {"name": name, "error": str(error)}
        return self._tiles[name][1]

    def _find(self) -> dict[str, Path]:
        """A path that is gone, or not there yet, holds no runs."""
        found = {}
        for path in filter(Path.exists, self._paths):
            root = path.parent if path.is_file() else path
            for folder in find_runs(path):
                if (folder / DATABASE).resolve().is_relative_to(root.resolve()):
                    name = folder if len(self._paths) > 1 else folder.relative_to(root)
                    found[name.as_posix() if name.name else root.resolve().name] = folder
        return found


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


@contextlib.contextmanager
def as_runs(paths: Sequence[Path], games_dir: Path | None) -> Iterator[list[Path]]:
    """The paths, with each recording imported into a folder that lasts as long as the block."""
    for path in paths:
        find_runs(path)  # It refuses a path that does not exist.
    recordings = [path for path in paths if path.is_file() and path.name != DATABASE]
    if not recordings:
        yield list(paths)
        return
    with tempfile.TemporaryDirectory(prefix="framekeep-") as folder:
        for path in recordings:
            recording_benchmark().import_file(path, Path(folder), games_dir)
        yield [*(path for path in paths if path not in recordings), Path(folder)]
