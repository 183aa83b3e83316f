"""`sweep.json`: the runs that were asked for in a folder, so that none can go missing unseen."""

import dataclasses
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from framekeep.memory.lock import unwritable
from framekeep.shared.errors import FramekeepError
from framekeep.shared.files import replace_file

MANIFEST = "sweep.json"
MAX_BYTES = 200_000_000


@dataclass(frozen=True)
class Entry:
    env: str
    repeat: int
    part: str
    """The subfolder of its model and preset. Empty for a sweep that began with only one."""
    settings: Mapping[str, Any]
    end_reason: str | None = None
    """Why it could not begin, for a run with no record."""
    end_message: str = ""

    def __post_init__(self) -> None:
        texts = self.env, self.part, self.settings["model"], self.settings["preset"]
        if not all(isinstance(text, str) for text in texts) or "seed" not in self.settings:
            raise ValueError("an entry lacks its game or settings")


def read_manifest(out: Path) -> dict[str, Entry]:
    """The entries by their folders, which are relative to `out`."""
    path = out / MANIFEST
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
        runs = json.loads(path.read_bytes())["runs"]
        return {name: Entry(**entry) for name, entry in runs.items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise FramekeepError(
            f"Cannot read {path} ({error!r:.200}). Delete it and run the sweep's command again: "
            "the runs are kept."
        ) from error


def update_manifest(out: Path, entries: Mapping[str, Entry], remove: Collection[str] = ()) -> None:
    """Add, replace or remove entries. Several commands may share one folder."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(out / f".{MANIFEST}.lock"):
            old = read_manifest(out)
            kept = {name: entry for name, entry in old.items() if name not in remove}
            if (new := kept | dict(entries)) == old:
                return
            runs = {name: dataclasses.asdict(entry) for name, entry in new.items()}
            replace_file(out / MANIFEST, json.dumps({"runs": runs}))
    except OSError as error:
        raise unwritable(out, error) from error
