"""A sweep's folder: the subfolder that each run gets, and the manifest `sweep.json`.

The manifest lists the runs that were asked for, so that none can go missing unseen.
"""

import hashlib
import json
import os
import re
import sqlite3
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel, ValidationError

from framekeep.agent.lifecycle.resume import never_began
from framekeep.env_adapters.registry import short_name
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import RunInUse, unwritable, write_lock
from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.files import replace_file

MANIFEST = "sweep.json"
MAX_MANIFEST_BYTES = 200_000_000


@dataclass(frozen=True)
class StoredJob:
    """A job as the manifest holds it."""

    env: str
    repeat: int
    part: str
    """The subfolder of its model and preset. Empty for a sweep that began with only one."""
    settings: Mapping[str, Any]
    end_reason: str | None = None
    """Why it could not begin, for a run with no record."""
    end_message: str = ""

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


type Player = tuple[str, str]
"""A model and a preset."""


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
        with write_lock(folder):
            if not has_begun(folder):
                for file in folder.glob(f"{DATABASE}*"):
                    file.unlink()


def withdrawn_runs(
    out: Path, earlier: Mapping[str, StoredJob], players: Sequence[Player], envs: Sequence[str]
) -> list[str]:
    """The runs of players that new ones replace, as when a mistyped model is corrected.

    Raises UsageError if such a player has begun to play.
    """
    games = set(envs)
    before = dict.fromkeys(_player(job) for job in earlier.values() if job.env in games)
    new = [player for player in players if player not in before]
    if not new:
        return []
    replaced = before.keys() - set(players)
    names = [name for name, job in earlier.items() if _player(job) in replaced]
    if begun := next((name for name in names if has_begun(out / name)), None):
        differences = "; ".join(
            f"{what} was {then!r}, not {now!r}"
            for what, then, now in zip(
                ("model", "preset"), _player(earlier[begun]), new[0], strict=True
            )
            if then != now
        )
        raise UsageError(
            f"{out} holds other runs: {differences}. Give the same settings to go on "
            "with them, name both to add one, or give another --out."
        )
    return names


def parts(
    earlier: Mapping[str, StoredJob], players: Sequence[Player], envs: Sequence[str]
) -> dict[tuple[Player, str], str]:
    """The subfolder for each player and game. Whatever was asked for before keeps its place."""
    places = {(_player(job), job.env): job.part for job in earlier.values()}
    usual = {player: part for (player, _), part in places.items()}
    taken = {(part, env) for (_, env), part in places.items()}
    for player in players:
        slug = _slug(*player)
        choices = usual.get(player, "" if len(players) == 1 else slug), slug
        for env in envs:
            if (player, env) not in places:
                free = (part for part in choices if (part, env) not in taken)
                places[player, env] = next(free, _distinct(slug, repr(player)))
                taken.add((places[player, env], env))
    return places


def folder_names(earlier: Mapping[str, StoredJob], envs: Sequence[str]) -> dict[str, str]:
    """A new version of a game gets the old one's folder, where it is then refused."""
    kept = {job.env: Path(name).name for name, job in earlier.items() if job.repeat == 1}
    names = {env: kept[env] for env in envs if env in kept}
    taken = {name.casefold() for name in names.values()}
    for env in envs:
        if env not in names:
            short = short_name(env)
            names[env] = _distinct(short, env) if short.casefold() in taken else short
            taken.add(short.casefold())
    return names


def _player(job: StoredJob) -> Player:
    return job.settings["model"], job.settings["preset"]


def _slug(model: str, preset: str) -> str:
    words = model if preset == "default" else f"{model}-{preset}"
    return re.sub(r"[^\w.]+", "-", words)[-80:].strip("-.")


def _distinct(name: str, identity: str) -> str:
    return f"{name}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:6]}"


def wait_until_free(folder: Path, seconds: float) -> None:
    """Raise RunInUse if another process holds the run for longer than this."""
    deadline = time.monotonic() + seconds
    while folder.exists():
        try:
            with write_lock(folder):
                return
        except RunInUse:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
