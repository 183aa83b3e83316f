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

from framekeep.evaluation.benchmarks.arc.online import scorecard
from framekeep.evaluation.scoring.collect import score_runs
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.sweep.folders import clear_false_start, update_manifest
from framekeep.evaluation.sweep.plan import Plan, SweepOptions
from framekeep.evaluation.sweep.progress import Watcher
from framekeep.evaluation.sweep.throttle import SiblingRuns
from framekeep.evaluation.sweep.workers import RunFailure, Supervisor, Task, play_task
from framekeep.memory.schema import Mark
from framekeep.models.registry import marks_of
from framekeep.shared.errors import EndReason, FramekeepError, UsageError, require

type Ended = Mapping[str, RunFailure | None]
"""The jobs that are over, by name."""


@dataclass(frozen=True)
class Outcome:
    runs: Sequence[RunScore]
    troubles: Mapping[str, RunFailure]

    def raise_refusal(self) -> None:
        """Raise the first error that no run's end reason tells of."""
        for trouble in self.troubles.values():
            if trouble.reason is None:
                raise (UsageError if trouble.wrong_call else FramekeepError)(trouble.message)


def play_sweep(plan: Plan, on_progress: Callable[[Ended], None] = lambda ended: None) -> Outcome:
    """`on_progress` is called when a run ends, and with workers also a few times a second."""
    entries = {job.name: job.entry for job in plan.jobs}
    ended: dict[str, RunFailure | None] = {}
    with (
        open_pool(plan.options, plan.out) as pool,
        scorecard(plan.out, [job.env for job in plan.jobs], plan.jobs[0].settings) as settings,
    ):
        for name in [*plan.withdrawn, *(job.name for job in plan.unfinished)]:
            clear_false_start(plan.out / name)
        update_manifest(plan.out, entries, remove=set(plan.withdrawn))
        with contextlib.closing(pool(_tasks(plan, settings.scorecard))) as results:
            for result in results:
                if result:
                    ended[plan.unfinished[result[0]].name] = result[1]
                on_progress(ended)
    troubles = {name: trouble for name, trouble in ended.items() if trouble}
    for job in plan.unfinished:
        if (trouble := troubles.get(job.name)) and not job.begun:
            reason = trouble.reason if trouble.reason and trouble.reason.failed else None
            entries[job.name] = replace(job.entry, end_reason=reason, end_message=trouble.message)
    with contextlib.suppress(UsageError):  # A full disk must not cost the scores.
        update_manifest(plan.out, entries)
    return Outcome(score_runs({job.folder: entries[job.name] for job in plan.jobs}, {}), troubles)


def _tasks(plan: Plan, card: Path | None) -> list[Task]:
    began = time.time()
    models = {job.settings.model for job in plan.unfinished}
    neighbours = {model: _neighbours(plan, model, began) for model in models}
    return [
        Task(
            job.env,
            job.folder.absolute(),
            job.settings.model_copy(update={"scorecard": card}),
            neighbours[job.settings.model],
            plan.options.hang_seconds,
        )
        for job in plan.unfinished
    ]


def _neighbours(plan: Plan, model: str, began: float) -> SiblingRuns:
    if {Mark.BASELINE, Mark.REPLAYED} & set(marks_of(model)):
        return SiblingRuns(began, [], [], None)  # They ask no provider, and cost nothing.
    same = [job.folder.absolute() for job in plan.unfinished if job.settings.model == model]
    everyone = [job.folder.absolute() for job in plan.jobs]
    return SiblingRuns(began, same, everyone, plan.options.max_total_cost)


type Results = Generator[tuple[int, RunFailure | None] | None]
type Pool = Callable[[Sequence[Task]], Results]

_TICK_SECONDS = 0.25
_CONNECT_SECONDS = 10


@contextlib.contextmanager
def open_pool(options: SweepOptions, out: Path) -> Iterator[Pool]:
    if options.scheduler:
        with _connect(options.scheduler) as client:
            yield lambda tasks: _on_cluster(tasks, client, out)
    elif jobs := options.jobs:
        yield lambda tasks: _in_workers(tasks, jobs)
    else:
        yield _here


def _here(tasks: Sequence[Task]) -> Results:
    watcher = Watcher()
    for index, task in enumerate(tasks):
        yield index, play_task(task, watcher)


def _in_workers(tasks: Sequence[Task], jobs: int) -> Results:
    waiting = iter(list(enumerate(tasks)))
    done: queue.SimpleQueue[tuple[int, RunFailure | None]] = queue.SimpleQueue()
    stop = threading.Event()

    def work() -> None:
        with contextlib.closing(Supervisor(stop.is_set)) as supervisor:
            for index, task in waiting:
                try:
                    done.put((index, supervisor.play(task)))
                except Exception as error:  # Such as a system that starts no more processes.
                    done.put((index, RunFailure(EndReason.CRASHED, repr(error))))

    threads = [threading.Thread(target=work) for _ in range(min(jobs, len(tasks)))]
    left = len(tasks)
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


def _on_cluster(tasks: Sequence[Task], client: Any, out: Path) -> Results:
    """Dask gives a lost worker's task to another, and the run's lock keeps the two apart."""
    places = str(out.resolve()), str(Path.cwd())
    futures = {
        index: client.submit(_on_dask_worker, task, *places, pure=False, priority=-index)
        for index, task in enumerate(tasks)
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
        trouble: RunFailure | None = future.result()
    except Exception as error:
        return RunFailure(None, f"The cluster could not play it: {error!r:.300}")
    return trouble


def _on_dask_worker(task: Task, out: str, cwd: str) -> RunFailure | None:
    if not Path(out).is_dir():
        message = f"A Dask worker cannot see {out}. Give --out a folder that all workers share."
        return RunFailure(None, message, wrong_call=True)
    dask_worker = require("distributed", "cluster").get_worker()
    state = dask_worker.state.tasks[dask_worker.get_current_task()]

    def cancelled() -> bool:
        # Dask cannot stop a task that has begun. It marks one that nobody waits for any more.
        return bool(state.state == "cancelled" or dask_worker.status.name in ("closing", "closed"))

    with contextlib.closing(Supervisor(cancelled, cwd if Path(cwd).is_dir() else None)) as each:
        return each.play(task)
