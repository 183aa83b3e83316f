"""From a request to its list of runs, with everything checked that can be. Nothing is written."""

import errno
import hashlib
import itertools
import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from framekeep.agent.resume import as_recorded
from framekeep.agent.session import needs_playing
from framekeep.env_adapters.registry import resolve_environments, short_name
from framekeep.evaluation.runner import check_player
from framekeep.evaluation.sweep.manifest import Entry, read_manifest
from framekeep.evaluation.sweep.request import MAX_RUNS, SweepOptions, SweepRequest
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import RunInUse, unwritable, write_lock
from framekeep.shared.errors import UsageError, require
from framekeep.shared.settings import Settings

_LETTING_GO_SECONDS = 2
"""How long the workers of a command that was just killed may need to leave their runs."""


@dataclass(frozen=True)
class Job:
    """One run of a sweep."""

    name: str
    """Its folder, relative to the sweep's."""
    folder: Path
    env: str
    repeat: int
    part: str
    settings: Settings

    @property
    def entry(self) -> Entry:
        return Entry(self.env, self.repeat, self.part, as_recorded(self.settings))

    @property
    def begun(self) -> bool:
        return (self.folder / DATABASE).exists()


@dataclass(frozen=True)
class Plan:
    out: Path
    options: SweepOptions
    jobs: Sequence[Job]
    unfinished: Sequence[Job]


def make_plan(request: SweepRequest) -> Plan:
    """Raises UsageError for whatever would stop the sweep from starting."""
    out, options = request.out, request.options
    _check_out(out)
    if options.scheduler:
        require("distributed", "cluster")
    envs = resolve_environments(options.envs, request.players[0])
    if (count := len(envs) * len(request.players) * options.repeats) > MAX_RUNS:
        raise UsageError(f"That is {count:,} runs, and a sweep takes {MAX_RUNS:,}. Split it.")
    earlier = read_manifest(out)
    parts = _parts(request, envs, earlier)
    folders = _folder_names(envs, earlier)
    # Repeats come last, so that a sweep which is cut short has covered every game.
    jobs = []
    for repeat, env, part in itertools.product(range(1, options.repeats + 1), envs, parts):
        name = Path(part, folders[env] + (f".{repeat}" if repeat > 1 else "")).as_posix()
        seed = (parts[part].seed + repeat - 1) % 2**32
        settings = parts[part].model_copy(update={"seed": seed})
        jobs.append(Job(name, out / name, env, repeat, part, settings))
    unfinished = [job for job in jobs if needs_playing(job.env, job.folder, job.settings)]
    _check_players(unfinished, options)
    for job in unfinished:
        wait_until_free(job.folder, _LETTING_GO_SECONDS)
    return Plan(out, options, jobs, unfinished)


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


def _check_out(out: Path) -> None:
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        code = errno.EACCES if nearest.is_dir() else errno.ENOTDIR
        raise unwritable(out, OSError(code, os.strerror(code)))
    if os.path.lexists(out / DATABASE):
        raise UsageError(f"{out} is one run, and --out is a folder of runs. Give {out.parent}.")


def _check_players(jobs: Sequence[Job], options: SweepOptions) -> None:
    # Only a replay's checks depend on the game.
    distinct = {
        (job.part, job.settings.model.startswith("replay/") and job.env): job for job in jobs
    }
    for job in distinct.values():
        # A model that cannot keep a dollar limit of its own cannot keep the sweep's.
        limit = job.settings.max_cost or options.max_total_cost
        check_player(job.env, job.settings.model_copy(update={"max_cost": limit}))


def _parts(
    request: SweepRequest, envs: Sequence[str], earlier: Mapping[str, Entry]
) -> dict[str, Settings]:
    """Each model and preset by its subfolder. One that was played here before keeps its place."""
    asked = {(player.model, player.preset): player for player in request.players}
    games = set(envs)
    played = {
        (entry.settings["model"], entry.settings["preset"]): entry.part
        for name, entry in earlier.items()
        if entry.env in games and (request.out / name / DATABASE).exists()
    }
    new = [key for key in asked if key not in played]
    if new and (dropped := [key for key in played if key not in asked]):
        differences = "; ".join(
            f"{what} was {then!r}, not {now!r}"
            for what, then, now in zip(("model", "preset"), dropped[0], new[0], strict=True)
            if then != now
        )
        raise UsageError(
            f"{request.out} holds other runs: {differences}. Give the same settings to go on "
            "with them, name both to add one, or give another --out."
        )
    listed = {
        (e.settings["model"], e.settings["preset"]): e.part for e in earlier.values() if e.part
    }
    parts: dict[str, Settings] = {}
    for key, player in asked.items():
        part = played.get(key, listed.get(key, "" if len(asked) == 1 else _slug(*key)))
        parts[_distinct(part, repr(key)) if part in parts else part] = player
    return parts


def _folder_names(envs: Sequence[str], earlier: Mapping[str, Entry]) -> dict[str, str]:
    """A new version of a game gets the old one's folder, where it is then refused."""
    kept = {entry.env: Path(name).name for name, entry in earlier.items() if entry.repeat == 1}
    names = {env: kept[env] for env in envs if env in kept}
    taken = {name.casefold() for name in names.values()}
    for env in envs:
        if env not in names:
            short = short_name(env)
            names[env] = _distinct(short, env) if short.casefold() in taken else short
            taken.add(short.casefold())
    return names


def _slug(model: str, preset: str) -> str:
    words = model if preset == "default" else f"{model}-{preset}"
    return re.sub(r"[^\w.]+", "-", words)[-80:].strip("-.")


def _distinct(name: str, identity: str) -> str:
    return f"{name}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:6]}"
