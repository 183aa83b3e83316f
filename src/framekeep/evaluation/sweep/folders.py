"""A sweep's folder: the manifest `sweep.json`, and the state of each run's own folder.

The manifest lists the runs that were asked for, so that none can go missing unseen.
"""

import json
import sqlite3
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel, ValidationError

from framekeep.agent.lifecycle.resume import never_began
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import unwritable, write_lock
from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError
from framekeep.shared.files import replace_file

MANIFEST = "sweep.json"
MAX_MANIFEST_BYTES = 200_000_000


@dataclass(frozen=True)
class StoredJob:
    """A job as the manifest holds it."""

    env: str
    repeat: int
    part: str
    """The subfolder of its arm, model and preset. Empty for a sweep that began with only one."""
    settings: Mapping[str, Any]
    end_reason: str | None = None
    """Why it could not begin, for a run with no record."""
    end_message: str = ""
    max_total_cost: float | None = None
    """The dollar limit that it shares with the other jobs of the command that last asked for it."""

    def __post_init__(self) -> None:
        texts = self.settings.get("model"), self.settings.get("preset")
        if not all(isinstance(text, str) for text in texts) or "seed" not in self.settings:
            raise ValueError("its settings lack the model, the preset or the seed")


class _Manifest(BaseModel):
    runs: dict[str, StoredJob]


def read_manifest(out: Path) -> dict[str, StoredJob]:
    """The jobs by their folders, which are relative to `out`."""
    path = out / MANIFEST
    try:
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise _unreadable(path, f"it is larger than {MAX_MANIFEST_BYTES:,} bytes")
        return _Manifest.model_validate(json.loads(path.read_bytes())).runs
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValidationError as error:
        first = error.errors()[0]
        raise _unreadable(path, ": ".join(map(str, [*first["loc"], first["msg"]]))) from error
    except (OSError, ValueError, RecursionError) as error:
        raise _unreadable(path, str(error)) from error


def _unreadable(path: Path, cause: str) -> FramekeepError:
    return FramekeepError(
        f"Cannot read {path} ({cause!r:.200}). Delete it and run the sweep's command again: "
        "the runs are kept."
    )


def update_manifest(out: Path, jobs: Mapping[str, StoredJob], remove: Collection[str] = ()) -> None:
    """Add, replace or remove jobs. Several commands may share one folder."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(out / f".{MANIFEST}.lock"):
            old = read_manifest(out)
            kept = {name: job for name, job in old.items() if name not in remove}
            if (new := kept | dict(jobs)) == old:
                return
            runs = {name: asdict(job) for name, job in new.items()}
            replace_file(out / MANIFEST, json.dumps({"runs": runs}))
    except OSError as error:
        raise unwritable(out, error) from error


def make_parts(run_folders: Collection[Path]) -> None:
    """Make the folders that hold these. No run does, lest it remake a sweep's that has gone."""
    for part in {folder.parent for folder in run_folders}:
        try:
            part.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(part, error) from error


def has_begun(folder: Path) -> bool:
    """Whether it holds a run with something to lose."""
    if not (folder / DATABASE).exists():
        return False
    try:
        with Record(folder) as record:
            return not never_began(record)
    except (FramekeepError, sqlite3.Error):
        return True


def clear_false_start(folder: Path) -> None:
    """Remove the record of a run that failed before its first reply, lest it be scored."""
    if (folder / DATABASE).exists():
        with write_lock(folder, make_parents=False):
            if not has_begun(folder):
                for file in folder.glob(f"{DATABASE}*"):
                    file.unlink()


def wait_until_free(folder: Path, seconds: float) -> None:
    """Raise RunInUse if another process holds the run for longer than this."""
    if folder.exists():
        with write_lock(folder, make_parents=False, wait=seconds):
            pass
