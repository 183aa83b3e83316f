"""Worker processes: the same scores, and a failure that costs one run at most."""

import json
import os

import pytest

import framekeep
from framekeep.evaluation.sweep.folders import update_manifest
from framekeep.evaluation.sweep.plan import make_plan
from framekeep.evaluation.sweep.request import read_request
from framekeep.evaluation.sweep.schedule import Schedule
from framekeep.evaluation.sweep.throttle import SweepThrottle
from framekeep.memory.record import Record
from framekeep.memory.schema import StartEvent
from tests.evaluation import sweeps
from tests.evaluation.sweeps import (
    ends,
    figures,
    game,
    is_running,
    replay_of,
    wait_for,
    walk_right,
)
from tests.games import CORRIDOR


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("GAME_NOTES", str(tmp_path))


def test_a_game_that_crashes_or_hangs_costs_only_itself(tmp_path):
    envs = [game("Hangs"), game("Dies"), "py:tests.games:Broken", game("CannotStart"), CORRIDOR]
    model = walk_right(tmp_path)
    result = framekeep.run(envs, out=tmp_path / "out", model=model, jobs=2, hang_seconds=8)
    assert ends(result) == ["environment_error", "crashed", *["environment_error"] * 2, "win"]
    messages = [run["end_message"] for run in result["runs"]]
    expected = ["hang_seconds", "exit status 7", "a bug in the game", "no display"]
    assert all(words in message for words, message in zip(expected, messages, strict=False))
    [group] = result["groups"]
    assert [each["mean"] for each in group["games"]] == [0, 0, 0, 0, 11]


def test_workers_score_as_one_process_does_and_a_dead_ones_run_is_resumed(tmp_path):
    model = replay_of(tmp_path / "traces", keep=30)
    trace = {"game_id": f"py:{sweeps.__file__}:DiesOnce", "actions": ["RIGHT"] * 3}
    (tmp_path / "traces" / "corridor.json").write_text(json.dumps(trace))
    envs = [game("DiesOnce"), "demo:all"]
    in_workers = framekeep.run(envs, out=tmp_path / "two", model=model, jobs=2)
    with Record(tmp_path / in_workers["runs"][0]["path"]) as record:
        assert record.count(StartEvent) == 2
    assert figures(in_workers) == figures(framekeep.run(envs, out=tmp_path / "one", model=model))


def test_an_arm_never_has_more_runs_at_once_than_it_allows(tmp_path):
    arms = {"local": {"jobs": 2}, "hosted": {"max_actions": 5}}
    plan = make_plan(read_request({"envs": CORRIDOR, "out": tmp_path, "repeats": 3, "arms": arms}))
    update_manifest(plan.out, {job.name: job.stored for job in plan.jobs})
    schedule = Schedule(plan.jobs, SweepThrottle(plan))
    assert schedule.startable == 5
    taken = list(iter(schedule.take, None))
    assert [job.settings.arm for job in taken] == ["local", "hosted"] * 2 + ["hosted"]
    schedule.finish(taken[1], None)
    assert schedule.take() is None
    schedule.give_back(taken[0])
    assert (schedule.take(), schedule.take()) == (taken[0], None)
    schedule.finish(taken[0], None)
    assert (schedule.take().repeat, schedule.startable) == (3, 0)


@pytest.mark.skipif(os.name == "nt", reason="it starts POSIX sessions")
@pytest.mark.parametrize("how", ["HangsWithChildren", "DiesWithAChild"])
def test_what_a_game_started_ends_with_its_worker(tmp_path, how):
    model = walk_right(tmp_path)
    framekeep.run(game(how), out=tmp_path / "out", model=model, jobs=1, hang_seconds=3)
    children = [int(file.stem) for file in tmp_path.glob("*.child")]
    assert children
    wait_for(lambda: not any(map(is_running, children)))
