"""Playing a plan's jobs: in this process, in worker processes, or on a Dask cluster.

A pool yields each job's place in the list with its result, as they come, and None in between,
so that its caller can show progress. Closing it stops whatever is still being played.
"""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from framekeep.evaluation.benchmarks import sweep_setup
from framekeep.evaluation.scoring.collect import score_runs
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.sweep.folders import clear_false_start, update_manifest
from framekeep.evaluation.sweep.plan import Job, SweepOptions, SweepPlan
from framekeep.evaluation.sweep.progress import Watcher
from framekeep.evaluation.sweep.throttle import NO_SIBLINGS, SiblingRuns
from framekeep.evaluation.sweep.workers import RunFailure, Supervisor, play_job
from framekeep.models.kinds import kind_of
from framekeep.shared.errors import EndReason, FramekeepError, UsageError, require

type Ended = Mapping[str, RunFailure | None]
"""The jobs that are over, by name."""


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
    plan: SweepPlan, on_progress: Callable[[Ended], None] = lambda ended: None
) -> SweepResult:
    """`on_progress` is called when a run ends, and with workers also a few times a second."""
    stored = {job.name: job.stored for job in plan.jobs}
    ended: dict[str, RunFailure | None] = {}
    with (
        open_pool(plan.options, plan.out) as pool,
        sweep_setup(plan.out, [job.env for job in plan.jobs], plan.jobs[0].settings) as settings,
    ):
        for name in [*plan.withdrawn, *(job.name for job in plan.unfinished)]:
            clear_false_start(plan.out / name)
        update_manifest(plan.out, stored, remove=set(plan.withdrawn))
        with contextlib.closing(pool(_ready_jobs(plan, settings.scorecard))) as results:
            for result in results:
                if result:
                    ended[plan.unfinished[result[0]].name] = result[1]
                on_progress(ended)
    failures = {name: failure for name, failure in ended.items() if failure}
    for job in plan.unfinished:
        if (failure := failures.get(job.name)) and not job.begun:
            reason = failure.reason if failure.reason and failure.reason.failed else None
            stored[job.name] = replace(job.stored, end_reason=reason, end_message=failure.message)
    with contextlib.suppress(UsageError):  # A full disk must not cost the scores.
        update_manifest(plan.out, stored)
    return SweepResult(
        score_runs({job.folder: stored[job.name] for job in plan.jobs}, {}), failures
    )


def _ready_jobs(plan: SweepPlan, card: Path | None) -> list[Job]:
    began = time.time()
    models = {job.settings.model for job in plan.unfinished}
    siblings = {model: _siblings(plan, model, began) for model in models}
    return [
        replace(
            job,
            folder=job.folder.absolute(),
            settings=job.settings.model_copy(update={"scorecard": card}),
            siblings=siblings[job.settings.model],
        )
        for job in plan.unfinished
    ]


def _siblings(plan: SweepPlan, model: str, began: float) -> SiblingRuns:
    if not kind_of(model).paid:
        return NO_SIBLINGS  # They ask no provider, and cost nothing.
    same = [job.folder.absolute() for job in plan.unfinished if job.settings.model == model]
    everyone = [job.folder.absolute() for job in plan.jobs]
    return SiblingRuns(began, same, everyone, plan.options.max_total_cost)


type Results = Generator[tuple[int, RunFailure | None] | None]
type Pool = Callable[[Sequence[Job]], Results]

_TICK_SECONDS = 0.25
_CONNECT_SECONDS = 10


@contextlib.contextmanager
def open_pool(options: SweepOptions, out: Path) -> Iterator[Pool]:
    if options.scheduler:
        with _connect(options.scheduler) as client:
            yield lambda jobs: _on_cluster(jobs, client, out, options.hang_seconds)
    elif workers := options.jobs:
        yield lambda jobs: _in_workers(jobs, workers, options.hang_seconds)
    else:
        yield _here


def _here(jobs: Sequence[Job]) -> Results:
    watcher = Watcher()
    for index, job in enumerate(jobs):
        yield index, play_job(job, watcher)


def _in_workers(jobs: Sequence[Job], workers: int, hang_seconds: float) -> Results:
    waiting = iter(list(enumerate(jobs)))
    done: queue.SimpleQueue[tuple[int, RunFailure | None]] = queue.SimpleQueue()
    stop = threading.Event()

    def work() -> None:
        with contextlib.closing(Supervisor(hang_seconds, stop.is_set)) as supervisor:
            for index, job in waiting:
                try:
                    done.put((index, supervisor.play(job)))
                except Exception as error:  # Such as a system that starts no more processes.
                    done.put((index, RunFailure(EndReason.CRASHED, repr(error))))

    threads = [threading.Thread(target=work) for _ in range(min(workers, len(jobs)))]
    left = len(jobs)
    try:
        for thread in threads:
            thread.start()
        while left:
            try:
                yield done.get(timeout=_TICK_SECONDS)
                left -= 1
            except queue.Empty:
                yield None
    finally:
        stop.set()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _connect(address: str) -> Any:
    distributed = require("distributed", "cluster")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {address}. Give --scheduler the address that "
            "`dask scheduler` prints."
        ) from error


def _on_cluster(jobs: Sequence[Job], client: Any, out: Path, hang_seconds: float) -> Results:
    """Dask gives a lost worker's job to another, and the run's lock keeps the two apart."""
    arguments = str(out.resolve()), str(Path.cwd()), hang_seconds
    futures = {
        index: client.submit(_on_dask_worker, job, *arguments, pure=False, priority=-index)
        for index, job in enumerate(jobs)
    }
    try:
        while futures:
            for index in [index for index, future in futures.items() if future.done()]:
                yield index, _result(futures.pop(index))
            yield None
            time.sleep(_TICK_SECONDS)
    finally:
        for future in futures.values():
            future.release()


def _result(future: Any) -> RunFailure | None:
    if future.cancelled():
        raise FramekeepError("The Dask scheduler was lost, or it dropped the sweep.")
    try:
        failure: RunFailure | None = future.result()
    except Exception as error:
        return RunFailure(None, f"The cluster could not play it: {error!r:.300}")
    return failure


def _on_dask_worker(job: Job, out: str, cwd: str, hang_seconds: float) -> RunFailure | None:
    if not Path(out).is_dir():
        message = f"A Dask worker cannot see {out}. Give --out a folder that all workers share."
        return RunFailure(None, message, wrong_call=True)
    dask_worker = require("distributed", "cluster").get_worker()
    state = dask_worker.state.tasks[dask_worker.get_current_task()]

    def cancelled() -> bool:
        # Dask cannot stop a job that has begun. It marks one that nobody waits for any more.
        return bool(state.state == "cancelled" or dask_worker.status.name in ("closing", "closed"))

    supervisor = Supervisor(hang_seconds, cancelled, cwd if Path(cwd).is_dir() else None)
    with contextlib.closing(supervisor):
        return supervisor.play(job)
