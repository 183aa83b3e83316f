"""Finding everything that there is to score under the paths that a user names."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from framekeep.env_adapters.registry import environment_kind
from framekeep.evaluation.benchmarks import recording_benchmark, shared_benchmark
from framekeep.evaluation.scoring.baselines import Baselines, baselines_for, read_baselines
from framekeep.evaluation.scoring.fingerprint import request_hash, settings_hash
from framekeep.evaluation.scoring.scores import (
    MISSING,
    OWN_BASELINES,
    RHAE,
    UNREADABLE,
    RunScore,
    score_run,
)
from framekeep.evaluation.sweep.folders import MANIFEST, StoredJob, read_manifest
from framekeep.evaluation.sweep.layout import key_of, moved_runs
from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from framekeep.memory.schema import PROMPT, Mark
from framekeep.models.kinds import kind_of
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.grouping import group_by
from framekeep.shared.messages import Usage
from framekeep.shared.settings import completed

log = logging.getLogger(__name__)

type Scorer = Callable[[Path, StoredJob | None], RunScore]


class FoundRun(NamedTuple):
    """A run's folder. One that a sweep asked for may not exist yet."""

    folder: Path
    job: StoredJob | None
    sweep: Path
    """The folder of the manifest that lists the job."""


def collect(
    paths: Sequence[Path], games_dir: Path | None = None, baselines_file: Path | None = None
) -> list[RunScore]:
    """The scores of runs, folders of runs, recordings and scorecards, each counted once.

    A run is known by its id, whatever its folder is called and however often it was copied.
    """
    found: list[FoundRun] = []
    others: list[RunScore] = []
    for path in {path.resolve(): path for path in paths}.values():
        if path.is_file() and path.name not in (DATABASE, MANIFEST):
            others += recording_benchmark().score_file(path, games_dir)
            continue
        under = list(runs_under(path.parent if path.is_file() else path))
        if not under:
            raise UsageError(
                f"There is no run in {path}. Give the --out folder of a run, or a recording's file."
            )
        found += under
    baselines = read_baselines(baselines_file) if baselines_file else {}
    scores, left_out = score_distinct(found, partial(_score, baselines=baselines))
    if left_out:
        message = "warning: copies of a run count once. Left out: %d, such as %s."
        log.warning(message, len(left_out), left_out[0])
    if baselines and not any(OWN_BASELINES in score.marks for score in scores):
        raise UsageError(
            f"{baselines_file} names none of these runs' games, but {next(iter(baselines))!r:.80}. "
            "Write each game_id as `framekeep baselines` does."
        )
    plays = group_by(others, lambda play: play.id or id(play))
    recorded = {score.id for score in scores}
    return scores + [copies[0] for key, copies in plays.items() if key not in recorded]


def score_distinct(found: Iterable[FoundRun], score: Scorer) -> tuple[list[RunScore], list[Path]]:
    """The score of each run, ready to be pooled, and the folders that are left out as copies."""
    runs: dict[Path, StoredJob | None] = {}
    spellings: dict[Path, Path] = {}
    sweeps: dict[Path, Path] = {}
    for folder, job, sweep in found:
        first = spellings.setdefault(folder.resolve(), folder)
        runs[first] = job or runs.get(first)
        if job:
            sweeps[first] = sweep.resolve()
    listed = {folder: job for folder, job in runs.items() if job}
    moved = moved_runs(listed, [folder for folder in runs if folder not in listed])
    sweeps |= {new: sweeps[old] for old, new in moved.items()}
    taken = set(moved.values())
    runs = {moved.get(folder, folder): job for folder, job in runs.items() if folder not in taken}
    scores = _pooled_scores(runs, score)
    distinct, copies = _without_copies(runs, scores, sweeps)
    return _pooled_scores(distinct, score) if len(distinct) < len(runs) else scores, copies


def _without_copies(
    runs: Mapping[Path, StoredJob | None], scores: Sequence[RunScore], sweeps: Mapping[Path, Path]
) -> tuple[dict[Path, StoredJob | None], list[Path]]:
    """The runs, each as its furthest copy, and the other copies.

    `sweeps` has the folder of each job's manifest.
    """
    scored = dict(zip(runs, scores, strict=True))
    kept = dict(runs)
    originals: dict[Path, Path] = {}  # Two sweeps that share a run are copies of one.
    for copies in group_by(runs, lambda folder: scored[folder].id or folder).values():
        listed = [
            folder
            for folder in copies
            if (job := runs[folder]) and job.settings["seed"] == scored[folder].seed
        ]
        for folder in listed[1:]:
            originals[sweeps[folder]] = originals.get(sweeps[listed[0]], sweeps[listed[0]])
        best = max([*listed, *copies], key=lambda f: (scored[f].actions, scored[f].calls))
        if listed and best not in listed:
            kept[best] = runs[listed[0]]
        for folder in copies:
            if folder != best:
                del kept[folder]
    left_out = [folder for folder in runs if folder not in kept]

    def place(folder: Path) -> object:
        if not (job := runs[folder]):
            return folder
        return (
            originals.get(sweeps[folder], sweeps[folder]),
            key_of(job.settings),
            job.env,
            job.repeat,
        )

    # A run that is missing from one copy of a sweep is no second zero, nor any if another has it.
    for folders in group_by(runs, place).values():
        unplayed = [folder for folder in folders if not scored[folder].id]
        for folder in unplayed[1:] if len(unplayed) == len(folders) else unplayed:
            del kept[folder]
    return kept, left_out


def score_runs(runs: Mapping[Path, StoredJob | None]) -> list[RunScore]:
    """Score each folder. A run that a sweep asked for is never dropped, even with no record."""
    return _pooled_scores(runs, partial(_score, baselines={}))


def _pooled_scores(runs: Mapping[Path, StoredJob | None], scorer: Scorer) -> list[RunScore]:
    scores = {folder: scorer(folder, job) for folder, job in runs.items()}
    scores |= _pooled_without_prompt(runs, scores)
    # A run with no record belongs with the runs that were asked for in the same way: with those
    # of its own game, or else with those that have an RHAE, which it must not escape.
    siblings: dict[tuple[str, ...], RunScore] = {}
    unplayed = {folder: job for folder, job in runs.items() if job and not scores[folder].frames}
    for folder, job in runs.items() if unplayed else ():
        if job and (score := scores[folder]).frames:
            request = _request(job)
            siblings[*request, job.env] = score
            if request not in siblings or score.measure == RHAE:
                siblings[request] = score
    for folder, job in unplayed.items():
        request = _request(job)
        if sibling := siblings.get((*request, job.env), siblings.get(request)):
            scores[folder] = replace(scores[folder], setup=sibling.setup, measure=sibling.measure)
    return list(scores.values())


def _pooled_without_prompt(
    runs: Mapping[Path, StoredJob | None], scores: Mapping[Path, RunScore]
) -> dict[Path, RunScore]:
    """A run that stopped before it had a prompt takes the setup of one asked for in the same way.

    One in the same folder comes first.
    """
    stopped = []
    for folder, score in scores.items():
        if score.frames and (not score.actions or Mark.FORKED in score.marks):
            with Record(folder) as record:
                if record.get(PROMPT) is None:
                    stopped.append(folder)
    if not stopped:
        return {}
    requests: dict[Path, str] = {}
    setups: dict[tuple[str, Path | None], str] = {}
    for folder, job in runs.items():
        if scores[folder].frames:
            with Record(folder) as record:
                request = requests[folder] = request_hash(record, job.settings if job else None)
                if record.get(PROMPT) is not None:
                    setups[request, folder.parent] = setups[request, None] = scores[folder].setup
    pooled = {}
    for folder in stopped:
        request = requests[folder]
        if setup := setups.get((request, folder.parent)) or setups.get((request, None)):
            pooled[folder] = replace(scores[folder], setup=setup)
    return pooled


def runs_under(path: Path, *, follow_links: bool = True) -> Iterator[FoundRun]:
    """Each run at or below a folder, and each that a manifest there asks for."""
    if not path.is_dir():
        raise UsageError(f"{path} does not exist. Give a run, a folder of runs or a recording.")
    asked: set[Path] = set()
    walked: set[Path] = set()
    for folder, folders, files in path.walk(follow_symlinks=follow_links):
        if (real := folder.resolve()) in walked:
            folders.clear()
            continue
        walked.add(real)
        folders.sort()
        if MANIFEST in files:
            for name, job in read_manifest(folder).items():
                asked.add(folder / name)
                yield FoundRun(folder / name, job, folder)
        if DATABASE in files:
            folders.clear()
            if folder not in asked:
                yield FoundRun(folder, None, path)


def _score(folder: Path, job: StoredJob | None, baselines: Baselines) -> RunScore:
    if job and not os.path.lexists(folder / DATABASE):
        return score_unplayed(folder, job, job.end_reason or MISSING, job.end_message)
    try:
        with Record(folder) as record:
            record.warn_of_missing_log()
            return score_played(record, job, baselines)
    except UsageError:
        raise
    except (FramekeepError, sqlite3.Error) as error:
        if job is None:
            raise
        return score_unplayed(folder, job, UNREADABLE, str(error))


def score_played(record: Record, job: StoredJob | None, baselines: Baselines) -> RunScore:
    """A record's score, as the job that a sweep has for it, if any."""
    human = baselines_for(baselines, record.header)
    score = score_run(record, human, job.settings if job else None)
    return replace(score, part=_part(job)) if job else score


def score_unplayed(folder: Path, job: StoredJob, reason: str, message: str) -> RunScore:
    """The score of a job with no record that can be read."""
    settings, benchmark = job.settings, shared_benchmark([job.env])
    return RunScore(
        env=job.env,
        path=str(folder),
        model=settings["model"],
        end_reason=reason,
        end_message=message,
        measure=benchmark.measure if benchmark else "score",
        usage=Usage(cost=None if reason == UNREADABLE else 0.0),
        preset=settings["preset"],
        seed=settings["seed"],
        setup=settings_hash(settings),
        part=_part(job),
        arm=settings.get("arm"),
        settings=completed(settings),
    )


def _part(job: StoredJob) -> str:
    """The hash tells a sweep's players apart, except for replays of different paths."""
    return job.part if kind_of(job.settings["model"]).reads_path else ""


def _request(job: StoredJob) -> tuple[str, str, str]:
    return job.part, environment_kind(job.env), settings_hash(job.settings)
