"""From what a user asks of a sweep to its jobs, checked as far as can be. Nothing is written."""

import errno
import itertools
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, PositiveFloat, PositiveInt

from framekeep.agent.lifecycle.open import needs_playing
from framekeep.agent.lifecycle.recorded import as_recorded
from framekeep.agent.presets import make_settings
from framekeep.agent.runner import check_player
from framekeep.env_adapters.registry import resolve_environments
from framekeep.evaluation.sweep import folders
from framekeep.evaluation.sweep.earlier import following_earlier_runs
from framekeep.evaluation.sweep.folders import StoredJob, read_manifest
from framekeep.evaluation.sweep.throttle import NO_SIBLINGS, SiblingRuns
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import unwritable
from framekeep.models.kinds import kind_of
from framekeep.shared.errors import UsageError, require, unknown
from framekeep.shared.files import expanded
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options

MAX_RUNS = 20_000

Names = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]


class SweepOptions(BaseModel, frozen=True, allow_inf_nan=False):
    envs: Names = ["demo:all"]
    model: Names = [Settings.model_fields["model"].default]
    preset: Names = [Settings.model_fields["preset"].default]
    repeats: int = Field(1, ge=1, le=MAX_RUNS)
    out: Path | None = None
    jobs: PositiveInt | None = None
    """Worker processes. With None, games are played in the calling process."""
    scheduler: str | None = None
    max_total_cost: PositiveFloat | None = None
    hang_seconds: PositiveFloat = 900


@dataclass(frozen=True)
class SweepRequest:
    options: SweepOptions
    out: Path
    players: Sequence[Settings]
    """One for each model and preset."""


def check_names(names: Iterable[str], also: Iterable[str] = ()) -> None:
    known = dict.fromkeys([*SweepOptions.model_fields, *Settings.model_fields, *also])
    for name in names:
        if name not in known:
            raise UsageError(unknown("setting", name, known))


def read_request(values: Mapping[str, Any]) -> SweepRequest:
    check_names(values)
    own = {key: value for key, value in values.items() if key in SweepOptions.model_fields}
    shared = {key: value for key, value in values.items() if key not in own}
    options = parse_options(SweepOptions, own)
    players = [
        make_settings({**shared, "model": model, "preset": preset})
        for model in dict.fromkeys(options.model)
        for preset in dict.fromkeys(options.preset)
    ]
    out = expanded(options.out) if options.out else new_out()
    return SweepRequest(options, out, players)


def new_out() -> Path:
    """A folder of runs that does not exist yet, for a command that was given no --out."""
    out = first = Path("runs", time.strftime("%Y%m%d-%H%M%S"))
    number = 1
    while out.exists():
        number += 1
        out = first.with_name(f"{first.name}-{number}")
    return out


_LOCK_WAIT_SECONDS = 2
"""How long the workers of a command that was just killed may need to leave their runs."""


@dataclass(frozen=True)
class Job:
    """One run of a sweep, with all that a worker needs to play it."""

    name: str
    """Its folder, relative to the sweep's."""
    folder: Path
    env: str
    repeat: int
    part: str
    settings: Settings
    siblings: SiblingRuns = NO_SIBLINGS

    @property
    def stored(self) -> StoredJob:
        return StoredJob(self.env, self.repeat, self.part, as_recorded(self.settings))

    @property
    def begun(self) -> bool:
        return folders.has_begun(self.folder)


@dataclass(frozen=True)
class SweepPlan:
    out: Path
    options: SweepOptions
    jobs: Sequence[Job]
    unfinished: Sequence[Job]
    withdrawn: Sequence[str]
    """The folders of runs that were asked of a player whom these jobs replace."""


def make_plan(request: SweepRequest) -> SweepPlan:
    """Raises UsageError for whatever would stop the sweep from starting."""
    out, options = request.out, request.options
    _check_out(out)
    if options.scheduler:
        require("distributed", "cluster")
    envs = resolve_environments(options.envs, request.players[0])
    if (count := len(envs) * len(request.players) * options.repeats) > MAX_RUNS:
        raise UsageError(f"That is {count:,} runs, and a sweep takes {MAX_RUNS:,}. Split it.")
    earlier = read_manifest(out)
    players = {(player.model, player.preset): player for player in request.players}
    withdrawn = folders.withdrawn_runs(out, earlier, list(players), envs)
    for name in withdrawn:
        del earlier[name]
    parts = folders.parts(earlier, list(players), envs)
    names = folders.folder_names(earlier, envs)
    for player, settings in players.items():
        own = [Path(parts[player, env], names[env]).as_posix() for env in envs]
        players[player] = following_earlier_runs(settings, out, earlier, own)
    # Repeats come last, so that a sweep which is cut short has covered every game.
    jobs = []
    for repeat, env, player in itertools.product(range(1, options.repeats + 1), envs, players):
        part = parts[player, env]
        name = Path(part, names[env] + (f".{repeat}" if repeat > 1 else "")).as_posix()
        seed = (players[player].seed + repeat - 1) % 2**32
        settings = players[player].model_copy(update={"seed": seed})
        jobs.append(Job(name, out / name, env, repeat, part, settings))
    unfinished = [job for job in jobs if needs_playing(job.env, job.folder, job.settings)]
    _check_players(unfinished, options)
    for job in unfinished:
        folders.wait_until_free(job.folder, _LOCK_WAIT_SECONDS)
    return SweepPlan(out, options, jobs, unfinished, withdrawn)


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
        (
            job.settings.model,
            job.settings.preset,
            job.env if kind_of(job.settings.model).reads_path else "",
        ): job
        for job in jobs
    }
    for job in distinct.values():
        # A model that cannot keep a dollar limit of its own cannot keep the sweep's.
        limit = job.settings.max_cost or options.max_total_cost
        check_player(job.env, job.settings.model_copy(update={"max_cost": limit}))
