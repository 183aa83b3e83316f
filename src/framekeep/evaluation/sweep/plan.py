"""From a request to its list of runs, with everything checked that can be. Nothing is written."""

import errno
import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from framekeep.agent.lifecycle.open import needs_playing
from framekeep.agent.lifecycle.resume import as_recorded
from framekeep.agent.runner import check_player
from framekeep.env_adapters.registry import resolve_environments
from framekeep.evaluation.sweep import folders
from framekeep.evaluation.sweep.manifest import Entry, read_manifest
from framekeep.evaluation.sweep.request import MAX_RUNS, SweepOptions, SweepRequest
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import unwritable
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
        return folders.has_begun(self.folder)


@dataclass(frozen=True)
class Plan:
    out: Path
    options: SweepOptions
    jobs: Sequence[Job]
    unfinished: Sequence[Job]
    withdrawn: Sequence[str]
    """The folders of runs that were asked of a player whom these jobs replace."""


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
    players = {(player.model, player.preset): player for player in request.players}
    withdrawn = folders.withdrawn_runs(out, earlier, list(players), envs)
    for name in withdrawn:
        del earlier[name]
    parts = folders.parts(earlier, list(players), envs)
    names = folders.folder_names(earlier, envs)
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
        folders.wait_until_free(job.folder, _LETTING_GO_SECONDS)
    return Plan(out, options, jobs, unfinished, withdrawn)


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
            job.settings.model.startswith("replay/") and job.env,
        ): job
        for job in jobs
    }
    for job in distinct.values():
        # A model that cannot keep a dollar limit of its own cannot keep the sweep's.
        limit = job.settings.max_cost or options.max_total_cost
        check_player(job.env, job.settings.model_copy(update={"max_cost": limit}))
