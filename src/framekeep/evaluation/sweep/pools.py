"""Where a sweep's tasks are played: in this process, in worker processes, or on a Dask cluster.

A pool yields each task's place in the list with its result, as they come, and None in between,
so that its caller can show progress. Closing it stops whatever is still being played.
"""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

from framekeep.evaluation.sweep.progress import Watcher
from framekeep.evaluation.sweep.request import SweepOptions
from framekeep.evaluation.sweep.supervisor import Supervisor
from framekeep.evaluation.sweep.task import RunFailure, Task, play_task
from framekeep.shared.errors import EndReason, FramekeepError, UsageError, require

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
