"""From what a user asks of a sweep to its jobs, checked as far as can be. Nothing is written."""

import errno
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from framekeep.agent.lifecycle.open import needs_playing
from framekeep.agent.lifecycle.recorded import as_recorded
from framekeep.agent.runner import check_player
from framekeep.env_adapters.registry import resolve_environments
from framekeep.evaluation.benchmarks import check_shared_settings
from framekeep.evaluation.sweep import folders, layout
from framekeep.evaluation.sweep.earlier import following_earlier_runs
from framekeep.evaluation.sweep.folders import StoredJob, read_manifest
from framekeep.evaluation.sweep.layout import PlayerKey, key_of
from framekeep.evaluation.sweep.request import (
    MAX_RUNS,
    Player,
    SweepOptions,
    SweepRequest,
)
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import unwritable
from framekeep.models.kinds import kind_of
from framekeep.shared.errors import UsageError, require
from framekeep.shared.settings import Settings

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
    at_once: int | None = None
    """The most runs of its arm that may be played at a time."""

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
    """The folders to forget: those of a player whom these jobs replace, and renamed ones."""
    deadline: float | None = None
    """When to stop playing, in seconds since the epoch."""


def make_plan(request: SweepRequest) -> SweepPlan:
    """Raises UsageError for whatever would stop the sweep from starting."""
    out, options = request.out, request.options
    _check_out(out)
    if options.scheduler:
        require("distributed", "cluster")
    players = {key_of(player.settings): player for player in request.players}
    games = _games(players)
    if (count := sum(len(games[key]) * players[key].repeats for key in players)) > MAX_RUNS:
        raise UsageError(f"That is {count:,} runs, and a sweep takes {MAX_RUNS:,}. Split it.")
    check_shared_settings([(games[key], player.settings) for key, player in players.items()])
    earlier = read_manifest(out)
    renamed = layout.renamed_runs(out, earlier)
    earlier = {renamed.get(name, name): job for name, job in earlier.items()}
    earlier = layout.adopted_by_arms(earlier, [player.settings for player in request.players])
    withdrawn = layout.withdrawn_runs(out, earlier, games)
    for name in withdrawn:
        del earlier[name]
    jobs = _jobs(out, earlier, players, games)
    names = {job.name for job in jobs}
    withdrawn += [old for old, new in renamed.items() if new in names or new not in earlier]
    unfinished = [job for job in jobs if needs_playing(job.env, job.folder, job.settings)]
    check_players(unfinished, options)
    for job in unfinished:
        folders.wait_until_free(job.folder, _LOCK_WAIT_SECONDS)
    return SweepPlan(out, options, jobs, unfinished, withdrawn, request.deadline)


def _games(players: Mapping[PlayerKey, Player]) -> dict[PlayerKey, list[str]]:
    """The full names of each player's games. Looking them up may take a request to a server."""
    found: dict[str, list[str]] = {}
    games = {}
    for key, player in players.items():
        asked = repr((player.envs, player.settings.games_dir, player.settings.env))
        if asked not in found:
            found[asked] = resolve_environments(list(player.envs), player.settings)
        games[key] = found[asked]
    return games


def _jobs(
    out: Path,
    earlier: Mapping[str, StoredJob],
    players: Mapping[PlayerKey, Player],
    games: Mapping[PlayerKey, Sequence[str]],
) -> list[Job]:
    """By repeat and then by game, so that a sweep which is cut short has treated all arms alike."""
    order = {env: n for n, env in enumerate(dict.fromkeys(e for es in games.values() for e in es))}
    parts, names = layout.parts(earlier, games), layout.folder_names(earlier, list(order))
    placed = {(key_of(job.settings), job.env, job.repeat): name for name, job in earlier.items()}
    jobs = []
    for key, player in players.items():
        usual = {env: Path(parts[key, env], names[env]).as_posix() for env in games[key]}
        settings = following_earlier_runs(player.settings, out, earlier, usual.values())
        for repeat in range(1, player.repeats + 1):
            seeded = settings.model_copy(update={"seed": (settings.seed + repeat - 1) % 2**32})
            for env, first in usual.items():
                name = placed.get((key, env, repeat), first + (f".{repeat}" if repeat > 1 else ""))
                part = parts[key, env]
                jobs.append(
                    Job(name, out / name, env, repeat, part, seeded, at_once=player.at_once)
                )
    return sorted(jobs, key=lambda job: (job.repeat, order[job.env]))


def _check_out(out: Path) -> None:
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        code = errno.EACCES if nearest.is_dir() else errno.ENOTDIR
        raise unwritable(out, OSError(code, os.strerror(code)))
    if os.path.lexists(out / DATABASE):
        raise UsageError(f"{out} is one run, and --out is a folder of runs. Give {out.parent}.")


def check_players(jobs: Sequence[Job], options: SweepOptions) -> None:
    """Raise UsageError if one of their players could not start in this process."""
    # Only a replay's checks depend on the game.
    distinct = {
        (key_of(job.settings), job.env if kind_of(job.settings.model).reads_path else ""): job
        for job in jobs
    }
    for job in distinct.values():
        # A model that cannot keep a dollar limit of its own cannot keep the sweep's.
        limit = job.settings.max_cost or options.max_total_cost
        try:
            check_player(job.env, job.settings.model_copy(update={"max_cost": limit}))
        except UsageError as error:
            if not options.arms:
                raise
            # Settings at the top would be given to every arm.
            message = str(error).replace("--set ", f"--set arms.{job.settings.arm}.")
            raise UsageError(f"In the arm {job.settings.arm!r}: {message}") from None
