"""A request's time and the command's polling, in a sweep of 2,000 runs against one of 10.

Each plays 10 runs. Half of the large one is finished, and its dollar limit stops the rest.
"""

import contextlib
import io
import itertools
import json
import shutil
import statistics
import time
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import psutil

from benchmarks.plays import scratch_folder
from benchmarks.server import serving, stream_of
from framekeep.cli import sweep as command
from framekeep.evaluation.sweep import execute
from framekeep.evaluation.sweep.plan import SweepPlan, make_plan
from framekeep.evaluation.sweep.request import read_request
from framekeep.evaluation.sweep.schedule import Schedule
from framekeep.memory.database import find_runs
from framekeep.memory.recorder import Recorder

SMALL, LARGE = 10, 2_000
ACTIONS = 20
RUN_COST = ACTIONS * 0.001
ROUNDS = 3
GAME = "demo:glacier"


def _cpu_seconds(request: int) -> float:
    """Of the command and its worker. Read only as the second run begins and as the last ends."""
    if request not in (ACTIONS, SMALL * ACTIONS - 1):
        return 0.0
    workers = psutil.Process().children()
    return time.process_time() + sum(sum(worker.cpu_times()[:2]) for worker in workers)


def _answer(arrivals: list[tuple[float, float]], _: bytes) -> bytes:
    """Step out or restart, and note the request's clocks."""
    arrivals.append((time.perf_counter(), _cpu_seconds(len(arrivals))))
    arguments = json.dumps({"action": "ACTION4" if len(arrivals) % 2 else "RESET"})
    return stream_of("chat", f"call_{len(arrivals)}", "play", arguments, tokens=1000)


@contextlib.contextmanager
def _timing_polls(times: list[float], arrivals: list[tuple[float, float]]) -> Iterator[None]:
    """Note the main thread's CPU time at each turn of the command's loop, while runs are played."""

    class TimedSchedule(Schedule):
        def newly_ended(self, seconds: float):
            if ACTIONS < len(arrivals) < SMALL * ACTIONS:
                times.append(time.thread_time())
            return super().newly_ended(seconds)

    execute.Schedule = TimedSchedule
    try:
        yield
    finally:
        execute.Schedule = Schedule


def _plan(out: Path, runs: int, **values: object) -> SweepPlan:
    values |= {"envs": GAME, "repeats": runs, "jobs": 1, "out": out, "max_actions": ACTIONS}
    values |= {"model": "chat/instant", "price": {"input": 1, "output": 0}, "max_cost": 1e6}
    return make_plan(read_request(values))


def _sweep(out: Path, runs: int, finished: int) -> tuple[float, float, float]:
    """The milliseconds of a request by the clock and in CPU time, and of a poll in CPU time."""
    arrivals: list[tuple[float, float]] = []
    polls: list[float] = []
    limit = (finished + SMALL) * RUN_COST - 1e-6
    with serving(partial(_answer, arrivals)) as url, _timing_polls(polls, arrivals):
        plan, unread = _plan(out, runs, base_url=url, max_total_cost=limit), io.StringIO()
        with contextlib.redirect_stdout(unread), contextlib.redirect_stderr(unread):
            status = command.play(plan, None, as_json=True)
    if status or len(arrivals) != SMALL * ACTIONS:
        raise SystemExit(f"The benchmark's sweep went wrong: {unread.getvalue()[:500]}")
    clock, cpu = zip(*arrivals[ACTIONS:], strict=True)
    return (
        1000 * _median_gap(clock),
        1000 * (cpu[-1] - cpu[0]) / len(cpu),
        1000 * _median_gap(polls),
    )


def _median_gap(times: Sequence[float]) -> float:
    return statistics.median(later - sooner for sooner, later in itertools.pairwise(times))


def _finish_by_copying(run: Path, out: Path, count: int) -> None:
    for job in _plan(out, count, base_url="http://127.0.0.1:1/v1").jobs:
        with Recorder.open(shutil.copytree(run, job.folder)) as copy:
            settings = {**copy.header.settings, "seed": job.settings.seed}
            copy.amend_header(id=str(uuid.uuid4()), settings=settings)


def measure() -> dict[str, float]:
    small, large = [], []
    with scratch_folder() as folder:
        for number in range(ROUNDS):
            small.append(_sweep(folder / f"small-{number}", SMALL, 0))
            if not number:
                run = find_runs(folder / "small-0")[0]
                _finish_by_copying(run, folder / "large", LARGE // 2)
            large.append(_sweep(folder / "large", LARGE, LARGE // 2 + number * SMALL))
    figures = {}
    for n, name in enumerate(("a request", "a request's CPU", "a poll's CPU")):
        base = figures[f"10 runs: {name}, ms"] = statistics.median(each[n] for each in small)
        figures[f"2,000 runs: {name}, as a multiple"] = (
            statistics.median(e[n] for e in large) / base
        )
    return figures
