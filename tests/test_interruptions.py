"""Ctrl-C, wherever it reaches the main thread, leaves no other thread waiting for ever."""

import itertools
import sys
import threading

from framekeep.evaluation.sweep.folders import update_manifest
from framekeep.evaluation.sweep.plan import make_plan
from framekeep.evaluation.sweep.request import read_request
from framekeep.evaluation.sweep.schedule import Schedule
from framekeep.evaluation.sweep.throttle import SweepThrottle
from framekeep.shared.calls import CallQueue
from tests.games import CORRIDOR


def interrupted(function, moment):
    """Whether it was interrupted, at the start or end of that one of its Python calls."""
    moments = itertools.count()

    def interrupt(frame, event, argument):
        if event in ("call", "return") and next(moments) == moment:
            raise KeyboardInterrupt

    try:
        sys.setprofile(interrupt)
        function()
        sys.setprofile(None)
    except KeyboardInterrupt:
        return True
    return False


def assert_never_blocked(other_thread, *, after):
    for moment in itertools.count():
        if not interrupted(after, moment):
            break
        thread = threading.Thread(target=other_thread, daemon=True)
        thread.start()
        thread.join(10)
        assert not thread.is_alive(), f"blocked after an interruption at moment {moment}"
    assert moment > 2


def test_a_sweeps_workers_can_still_use_the_schedule(tmp_path):
    plan = make_plan(read_request({"envs": CORRIDOR, "out": tmp_path}))
    update_manifest(plan.out, {job.name: job.stored for job in plan.jobs})
    schedule = Schedule(plan.jobs, SweepThrottle(plan))
    assert_never_blocked(
        schedule.end_refused, after=lambda: (schedule.newly_ended(0), schedule.playing)
    )


def test_a_queue_of_calls_can_still_be_used():
    calls = CallQueue()
    assert_never_blocked(lambda: calls.put("call"), after=lambda: calls.take(0))


def test_a_very_short_wait_for_a_call_ends():
    def wait_briefly():
        for number in range(2000):
            CallQueue().take(1e-7 * (1 + number % 20))

    thread = threading.Thread(target=wait_briefly, daemon=True)
    thread.start()
    thread.join(30)
    assert not thread.is_alive()
