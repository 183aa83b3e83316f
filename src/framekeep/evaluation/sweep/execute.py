"""Playing a plan's jobs: in this process, in worker processes, or on a Dask cluster.

A pool is a generator that plays the jobs of a Schedule. It yields often, so that its caller can
show progress, and closing it stops whatever is still being played.
"""

import contextlib
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from framekeep.evaluation.benchmarks import sweep_setup
from framekeep.evaluation.scoring.collect import score_runs
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.sweep.folders import clear_false_start, make_parts, update_manifest
from framekeep.evaluation.sweep.plan import Job, SweepPlan
from framekeep.evaluation.sweep.schedule import Schedule
from framekeep.evaluation.sweep.throttle import RunFailure, SweepThrottle
from framekeep.evaluation.sweep.workers import Supervisor, play_job
from framekeep.shared.errors import EndReason, FramekeepError, UsageError

_TICK_SECONDS = 0.25

type WorkerPool = Callable[[Schedule], Generator[None]]


@dataclass(frozen=True)
class SweepStatus:
    """Where a sweep stands. It names runs by their jobs' names, and only those that may change."""

    playing: Sequence[str]
    newly_ended: Mapping[str, RunFailure | None]
    spent: float | None
    """The dollars of all its runs, or None if some are unknown."""


@dataclass(frozen=True)
class SweepResult:
    runs: Sequence[RunScore]
    failures: Mapping[str, RunFailure]

    def raise_refusal(self) -> None:
        """Raise the first error that no run's end reason tells of."""
        for failure in self.failures.values():
            if failure.reason is None:
                error = UsageError if failure.wrong_call else FramekeepError
                raise error(failure.message)


def play_sweep(
    plan: SweepPlan, on_progress: Callable[[SweepStatus], None] = lambda status: None
) -> SweepResult:
    """`on_progress` is called when a run ends, and with workers also a few times a second."""
    limit = plan.options.max_total_cost
    stored = {job.name: replace(job.stored, max_total_cost=limit) for job in plan.jobs}
    ended: dict[str, RunFailure | None] = {}
    with (
        open_pool(plan) as pool,
        sweep_setup(plan.out, [job.env for job in plan.jobs], plan.jobs[0].settings) as settings,
    ):
        for name in [*plan.withdrawn, *(job.name for job in plan.unfinished)]:
            clear_false_start(plan.out / name)
        update_manifest(plan.out, stored, remove=set(plan.withdrawn))
        make_parts([job.folder for job in plan.unfinished])
        throttle = SweepThrottle(plan)
        schedule = Schedule(_ready_jobs(plan, settings.scorecard), throttle)
        with contextlib.closing(pool(schedule)) as playing:
            while len(ended) < len(plan.unfinished):
                next(playing)
                newly_ended = schedule.newly_ended(_TICK_SECONDS)
                ended |= newly_ended
                on_progress(SweepStatus(schedule.playing, newly_ended, throttle.spent))
        throttle.raise_if_lost()
    failures = {name: failure for name, failure in ended.items() if failure}
    for job in plan.unfinished:
        if (failure := failures.get(job.name)) and not job.begun:
            reason = failure.reason if failure.reason and failure.reason.failed else None
            stored[job.name] = replace(
                stored[job.name], end_reason=reason, end_message=failure.message
            )
    with contextlib.suppress(UsageError):  # A full disk must not cost the scores.
        update_manifest(plan.out, stored)
    return SweepResult(score_runs({job.folder: stored[job.name] for job in plan.jobs}), failures)


def _ready_jobs(plan: SweepPlan, card: Path | None) -> list[Job]:
    return [
        replace(
            job,
            folder=job.folder.absolute(),
            settings=job.settings.model_copy(update={"scorecard": card}),
        )
        for job in plan.unfinished
    ]


@contextlib.contextmanager
def open_pool(plan: SweepPlan) -> Iterator[WorkerPool]:
    """Raises UsageError if a cluster cannot be reached, or one of its workers cannot play."""
    if plan.options.scheduler:
        from framekeep.evaluation.sweep.cluster.command import open_cluster

        with open_cluster(plan) as cluster:
            yield cluster.play
    elif workers := plan.options.jobs:
        yield partial(_in_workers, workers=workers, hang_seconds=plan.options.hang_seconds)
    else:
        yield _here


def _here(schedule: Schedule) -> Generator[None]:
    while True:
        if job := schedule.take():
            schedule.finish(job, play_job(job, partial(schedule.throttle.permit, job)))
        yield


def _in_workers(schedule: Schedule, workers: int, hang_seconds: float) -> Generator[None]:
    stop = threading.Event()

    def work() -> None:
        # With none to take, every waiting job's arm is full, and that arm's threads go on with it.
        with contextlib.closing(Supervisor(hang_seconds, stop.is_set)) as supervisor:
            while not stop.is_set() and (job := schedule.take()):
                try:
                    failure = supervisor.play(job, partial(schedule.throttle.permit, job))
                except Exception as error:  # Such as a system that starts no more processes.
                    supervisor.close()
                    failure = RunFailure(EndReason.CRASHED, repr(error))
                schedule.finish(job, failure)

    threads = [threading.Thread(target=work) for _ in range(min(workers, schedule.startable))]
    try:
        for thread in threads:
            thread.start()
        while True:
            yield
    finally:
        stop.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
