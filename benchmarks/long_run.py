"""One long level, with reports, a handoff every 20 actions and both dollar limits. Then its fork.

Each command is a whole process. Times are CPU times, so that a busy machine matters less.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.plays import scratch_folder
from framekeep.memory.database import find_runs
from framekeep.memory.record import Record
from framekeep.memory.schema import HandoffEvent
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.messages import Reply, ToolCall, Usage
from framekeep.shared.model import Model, Request

ACTIONS, WINDOW, HANDOFF_EVERY = 20_000, 1_000, 20
CLOCK_FILE = "FRAMEKEEP_BENCHMARK_CLOCK"
_METER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status)
"""
"""A small process starts each command, since a child's peak memory begins at its parent's."""


class Fidget(Model):
    """Steps out and restarts, so that the level never ends. It is sent every picture, and pays."""

    priced = True

    def __init__(self) -> None:
        self._random = random.Random(0)

    def reply(self, request: Request) -> Reply:
        status, usage = request.status, Usage(1000, 10, cost=0.001)
        request.png(status.picture)
        if request.handoff:
            return Reply(calls=[ToolCall("id", CHECKPOINT, '{"working_memory":"."}')], usage=usage)
        if status.turn % WINDOW in (0, WINDOW - 1):
            with Path(os.environ[CLOCK_FILE]).open("a") as file:
                print(status.turn, time.process_time(), file=file)
        name = "RESET" if status.turn % 3 == 2 else self._random.choice(status.available[:4])
        name = name if name in status.available else status.available[0]
        return Reply(calls=[ToolCall("id", "play", json.dumps({"action": name}))], usage=usage)


def measure() -> dict[str, float]:
    with scratch_folder() as out:
        run, thousands, run_mb = _play(out)
        fork_s, fork_mb = _framekeep("fork", run, "--turn", ACTIONS, "--out", out / "fork")
        page_s, page_mb = _framekeep("export", run, "--to", out / "run.html")
        return {
            "the first thousand actions, ms each": thousands[0],
            "the tenth thousand, as a multiple": thousands[9] / thousands[0],
            "the twentieth, as a multiple": thousands[19] / thousands[0],
            f"{ACTIONS:,} actions: peak MB": run_mb,
            "its fork at the last turn, s": fork_s,
            "its fork: peak MB": fork_mb,
            "its HTML export, s": page_s,
            "its HTML export: peak MB": page_mb,
            "its HTML export: MB on disk": (out / "run.html").stat().st_size / 1e6,
        }


def _play(out: Path) -> tuple[Path, list[float], float]:
    """The run, the milliseconds an action in each thousand, and the largest process's peak MB."""
    os.environ[CLOCK_FILE] = str(out / "clock")
    limits = ["--max-actions", ACTIONS, "--max-total-cost", 1e6, "--set", "max_cost=1e6"]
    player = ["--model", f"py:{__name__}:Fidget", "--set", f"context_images={HANDOFF_EVERY + 1}"]
    _, peak = _framekeep("run", "demo:glacier", "--out", out / "runs", *limits, *player)
    [run] = find_runs(out / "runs")
    with Record(run) as record:
        handoffs = record.count(HandoffEvent)
        if record.last_turn != ACTIONS or record.latest.levels_completed:
            raise SystemExit("The benchmark's run did not stay in its level to the end.")
        if handoffs < ACTIONS // HANDOFF_EVERY - 1:
            raise SystemExit(f"The benchmark's run had only {handoffs} handoffs.")
    clock = [float(line.split()[1]) for line in (out / "clock").read_text().splitlines()]
    windows = zip(clock[::2], clock[1::2], strict=True)
    return run, [1000 * (end - start) / (WINDOW - 1) for start, end in windows], peak


def _framekeep(*arguments: object) -> tuple[float, float]:
    """A command's CPU seconds with its workers', and the peak MB of the largest of them."""
    command = [sys.executable, "-m", "framekeep", *map(str, arguments)]
    done = subprocess.run([sys.executable, "-c", _METER, *command], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"`framekeep {arguments[0]}` failed: {done.stderr[-500:]}")
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)
