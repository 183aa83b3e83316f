"""Opening official ARC recordings as runs."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from framekeep.evaluation.benchmarks import recording_benchmark
from framekeep.memory.database import DATABASE, find_runs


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
