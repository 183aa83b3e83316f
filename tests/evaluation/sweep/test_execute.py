"""Worker processes and Dask: the same scores, and a failure that costs one run at most."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import framekeep
from framekeep.evaluation.verify import verify_run
from framekeep.memory.record import Record
from framekeep.memory.schema import EndEvent, ReplyEvent, StartEvent
from tests.evaluation import sweeps
from tests.evaluation.sweeps import (
    ends,
    game,
    progress_of,
    replay_of,
    started,
    wait_for,
    walk_right,
)
from tests.games import CORRIDOR


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("GAME_NOTES", str(tmp_path))


def figures(result):
    return [
        {k: v for k, v in run.items() if k not in ("path", "seconds")} for run in result["runs"]
    ]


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


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
def test_a_dask_cluster_outlives_a_killed_worker_and_stops_with_its_client(tmp_path):
    distributed = pytest.importorskip("distributed", reason="install the cluster extra")
    envs = [game("HangsOnce"), CORRIDOR, game("Prints")]
    model = walk_right(tmp_path)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        ThreadPoolExecutor() as background,
    ):
        address = cluster.scheduler_address
        sweep = background.submit(
            framekeep.run, envs, out=tmp_path / "dask", model=model, scheduler=address
        )
        wait_for((tmp_path / "parent").exists)
        os.kill(int((tmp_path / "parent").read_text()), signal.SIGKILL)
        result = sweep.result(timeout=120)

        out = tmp_path / "dropped"
        with started("run", game("Hangs"), "--model", model, "--out", out, "--scheduler", address):
            wait_for(lambda: list(tmp_path.glob("*.pid")))
        [database] = out.glob("*/run.sqlite")
        end = wait_for(lambda: progress_of(database.parent).just(EndEvent))
        assert end.reason == "interrupted"

    resumed = tmp_path / result["runs"][0]["path"]
    with Record(resumed) as record:
        assert (record.count(StartEvent), record.count(ReplyEvent)) == (2, 11)
    assert verify_run(resumed).ok
    assert figures(result) == figures(framekeep.run(envs, out=tmp_path / "here", model=model))
