"""Time and peak memory of 20,000 actions against 2,000, each in a process of its own."""

import itertools
import multiprocessing
import random
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import framekeep
from benchmarks.plays import Play, play_through, scratch_folder, session
from framekeep.models.replay import as_arguments
from framekeep.shared.game import Action
from framekeep.shared.jsonable import to_json
from framekeep.shared.messages import Reply, ToolCall, Usage
from framekeep.shared.model import Model, Request

SHORT, LIMITED, LONG = 2_000, 10_000, 20_000


class Fidget(Model):
    """Steps out and restarts, so that the game never ends. It is sent every picture."""

    def __init__(self) -> None:
        self._random = random.Random(0)

    def reply(self, request: Request) -> Reply:
        status = request.status
        request.png(status.picture)
        if request.handoff:
            return Reply(
                calls=[ToolCall("id", "save_compact_checkpoint", '{"working_memory":"."}')]
            )
        name = "RESET" if status.turn % 3 == 2 else self._random.choice(status.available[:4])
        name = name if name in status.available else status.available[0]
        return Reply(calls=[ToolCall("id", "play", to_json(as_arguments(Action(name), status)))])


class Paid(Fidget):
    """Each reply has a cost, and its CPU time is noted."""

    def __init__(self) -> None:
        super().__init__()
        self.times: list[float] = []

    def reply(self, request: Request) -> Reply:
        self.times.append(time.process_time())
        return replace(super().reply(request), usage=Usage(1000, 10, cost=0.001))


def _slowing_with_limits() -> float:
    """In a sweep with both dollar limits: the last thousand requests' time over the first's."""
    model = Paid()
    with scratch_folder() as out:
        limits = {"max_actions": LIMITED, "max_cost": 1e6, "max_total_cost": 1e6}
        framekeep.run("demo:glacier", out=out, model=model, **limits)
    gaps = [later - sooner for sooner, later in itertools.pairwise(model.times)]
    if len(gaps) < LIMITED - 1:
        raise SystemExit("The benchmark's run stopped early.")
    return statistics.mean(gaps[-1000:]) / statistics.mean(gaps[100:1100])


def _run(actions: int) -> tuple[float, float]:
    with (
        scratch_folder() as out,
        session(Play("demo:glacier", []), out, max_actions=actions) as game,
    ):
        began = time.process_time()
        play_through(game, Fidget())
        seconds = (time.process_time() - began) / actions
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return 1000 * seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure() -> dict[str, float]:
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        (short_ms, short_mb), (long_ms, long_mb) = pool.map(_run, (SHORT, LONG))
    return {
        "2,000 actions: ms an action": short_ms,
        "2,000 actions: peak MB": short_mb,
        "20,000 actions: time an action, as a multiple": long_ms / short_ms,
        "20,000 actions: peak memory, as a multiple": long_mb / short_mb,
        "10,000 actions, both dollar limits: last over first": _slowing_with_limits(),
    }
