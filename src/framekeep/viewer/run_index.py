"""The runs and recordings that a viewer may show, by name. No other run is ever opened."""

import contextlib
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.evaluation.benchmarks import recording_benchmark
from framekeep.evaluation.scoring.collect import (
    FoundRun,
    runs_under,
    score_distinct,
    score_played,
    score_unplayed,
)
from framekeep.evaluation.scoring.scores import MISSING, UNREADABLE, RunScore
from framekeep.evaluation.sweep.folders import StoredJob
from framekeep.memory.database import DATABASE, LOG, find_runs
from framekeep.memory.lock import is_locked
from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError
from framekeep.viewer.experiment import describe_experiment
from framekeep.viewer.overview import figures, summary

type _Stamp = list[tuple[int, int] | None]


@dataclass(frozen=True)
class _Reading:
    """A run, as its files were at `stamp`."""

    stamp: _Stamp
    job: StoredJob | None
    tile: dict[str, Any]
    score: RunScore | None
    """None for a damaged run that no sweep asked for."""


class RunIndex:
    """Any thread may ask it. Only runs whose files have changed are read again."""

    def __init__(self, paths: Sequence[Path], recordings: Mapping[str, Path] | None = None) -> None:
        self._paths = paths
        self._recordings = recordings or {}
        self._found: dict[str, FoundRun] = {}
        self._lock = threading.Lock()
        self._readings: dict[tuple[Path, bool], _Reading] = {}
        self._experiment: tuple[list[_Reading], dict[str, Any]] | None = None

    def open(self, name: str) -> Record:
        """Close it soon: while a reader is attached, a run that ends cannot fold its log in."""
        run = self._found.get(name) or self._find()[0].get(name)
        if run is None or not (run.folder / DATABASE).exists():
            raise LookupError(
                f"There is no run {name[:80]!r} here. It was moved or deleted, or has not begun."
            )
        return Record.snapshot(run.folder)

    def tiles(self) -> list[dict[str, Any]]:
        """A summary of each run that has a record, in order of name."""
        with self._lock:
            found = sorted(self._find()[0].items())
            readings = [self._read(name, run.folder, run.job) for name, run in found]
        return [reading.tile for reading in readings if reading.stamp[0]]

    def experiment(self) -> dict[str, Any]:
        """All runs, begun or not, pooled as `framekeep score` pools them."""
        with self._lock:
            found, problems = self._find()
            readings = [self._read(name, run.folder, run.job) for name, run in found.items()]
            if self._experiment is None or self._experiment[0] != readings:
                self._experiment = readings, self._describe(found, readings)
            return self._experiment[1] | {"problems": problems}

    def _describe(self, found: dict[str, FoundRun], readings: list[_Reading]) -> dict[str, Any]:
        read = {run.folder: each for run, each in zip(found.values(), readings, strict=True)}

        def score(folder: Path, job: StoredJob | None) -> RunScore:
            reading = read[folder]
            if job is not reading.job and job != reading.job:  # It is a job's renamed folder.
                reading = self._read(reading.tile["name"], folder, job)
            assert reading.score
            return reading.score

        scores, copies = score_distinct([r for r in found.values() if read[r.folder].score], score)
        damaged = [folder for folder, reading in read.items() if not reading.score]
        return describe_experiment(
            scores,
            {str(run.folder): (run, read[run.folder].tile) for run in found.values()},
            [read[folder].tile for folder in copies + damaged],
        )

    def _read(self, name: str, folder: Path, job: StoredJob | None) -> _Reading:
        stamp, key = [_stamp(folder / DATABASE), _stamp(folder / LOG)], (folder, job is None)
        known = self._readings.get(key)
        if (
            known is None
            or (known.stamp, known.job) != (stamp, job)
            or _outdated(known.tile, folder)
        ):
            self._readings[key] = _Reading(stamp, job, *_tile_and_score(name, folder, job))
        return self._readings[key]

    def _find(self) -> tuple[dict[str, FoundRun], list[str]]:
        """The runs by name, and why any manifest was not read. A path that is gone holds none."""
        found = {name: FoundRun(run, None, run) for name, run in self._recordings.items()}
        several, problems = len(self._paths) + len(self._recordings) > 1, []
        for path in filter(Path.exists, self._paths):
            root = path.parent if path.is_file() else path
            try:
                runs = list(runs_under(root, follow_links=False))
            except FramekeepError as error:
                problems.append(str(error))
                runs = [FoundRun(folder, None, root) for folder in find_runs(root)]
            inside = root.resolve().parts
            for run in runs:
                if (run.folder / DATABASE).resolve().parts[: len(inside)] == inside:
                    parts = run.folder.parts if several else run.folder.parts[len(root.parts) :]
                    found[Path(*parts).as_posix() if parts else root.resolve().name] = run
        self._found = found
        return found, problems


def _outdated(tile: dict[str, Any], folder: Path) -> bool:
    """Whether to read a run again though its files are the same. A kill changes none of them."""
    locked = tile.get("locked")
    return "error" in tile or (locked is not None and locked != is_locked(folder))


def _tile_and_score(
    name: str, folder: Path, job: StoredJob | None
) -> tuple[dict[str, Any], RunScore | None]:
    if job and not (folder / DATABASE).exists():
        score = score_unplayed(folder, job, job.end_reason or MISSING, job.end_message)
        return figures(name, score), score
    try:
        with Record.snapshot(folder) as record:
            score = score_played(record, job, {})
            return summary(name, record, score), score
    except (FramekeepError, sqlite3.Error) as error:
        if job is None:
            return {"name": name, "error": str(error)}, None
        score = score_unplayed(folder, job, UNREADABLE, str(error))
        return figures(name, score) | {"error": str(error)}, score


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


@contextlib.contextmanager
def imported(
    paths: Sequence[Path], games_dir: Path | None
) -> Iterator[tuple[list[Path], dict[str, Path]]]:
    """The paths that hold runs, and the plays of those that are recordings, named by their files.

    The plays are imported into a folder that lasts as long as the block.
    """
    for path in paths:
        find_runs(path)  # It refuses a path that does not exist.
    files = [path for path in paths if path.is_file() and path.name != DATABASE]
    with tempfile.TemporaryDirectory(prefix="framekeep-") as scratch:
        recordings = {}
        for index, file in enumerate(files):
            name = file.as_posix() if len(paths) > 1 else file.name
            plays = recording_benchmark().import_file(file, Path(scratch, str(index)), games_dir)
            for number, play in enumerate(plays, 1):
                recordings[f"{name} ({number})" if len(plays) > 1 else name] = play
        yield [path for path in paths if path not in files], recordings
