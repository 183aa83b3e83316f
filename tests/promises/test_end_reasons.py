"""End reasons: each stored one is read back, and a run that ends that way is given it.

The command then exits with the status that docs/runs.md gives for the reason.
"""

import json
import sqlite3
from contextlib import closing

import pytest

import framekeep
from tests.models.server import MODELS, Answer, Call, Failure, Server
from tests.promises.command import command
from tests.promises.released import promised


def test_every_stored_end_reason_is_scored_as_before(stored):
    folder = stored("handoff-anthropic")
    [database] = folder.rglob("run.sqlite")
    # A line is a reason, and the list of its pool that names the run, if any does.
    for reason, *lists in map(str.split, promised("end-reasons")):
        data = json.dumps({"reason": reason, "message": ""})
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("UPDATE events SET data = ? WHERE kind = 'end'", [data])
        summary = command("score", folder, "--json").json
        assert summary["runs"][0]["end_reason"] == reason
        [pool] = summary["groups"]
        assert [name for name in ("failed", "unfinished") if pool[name]] == lists, reason


def play(action):
    return Answer(calls=[Call("play", {"action": action})])


@pytest.mark.parametrize(
    ("reason", "answer", "settings"),
    [
        ("win", play("WIN"), {}),
        ("game_over", play("GAME_OVER"), {}),
        ("finished", play("FINISHED"), {}),
        ("max_actions", play("PLAYING"), {"max_actions": 1}),
        ("max_tokens", play("PLAYING"), {"max_tokens": 1}),
        ("max_cost", play("PLAYING"), {"max_cost": 1e-6}),
        ("max_idle_calls", Answer(calls=[Call("read_guide")]), {"max_idle_calls": 1}),
        ("no_tool_calls", Answer("Thinking."), {"max_nudges": 1}),
        ("quota", Failure("quota"), {}),
        ("auth", Failure("auth"), {}),
        ("environment_error", play("PLAYING"), {"env": {"broken": True}}),
    ],
)
def test_a_run_ends_with_its_reason(tmp_path, keys, reason, answer, settings):
    with Server(lambda seen: answer) as server:
        model = {"model": MODELS["anthropic"], "base_url": server.url("anthropic")}
        summary = framekeep.run("py:tests.promises.plugin:Steps", out=tmp_path, **model, **settings)
    assert summary["runs"][0]["end_reason"] == reason


STOPPING_GAME = """
class {reason}(Steps):
    def step(self, action):
        raise RunStopped(EndReason("{reason}"), "Stopped by {reason}.")
"""


@pytest.mark.parametrize(
    ("status", "reasons"),
    [
        (
            0,
            "win game_over finished max_actions max_level_actions max_tokens max_cost max_time "
            "max_idle_calls no_tool_calls bad_calls max_argument_bytes player_done paused "
            "max_total_cost",
        ),
        (
            1,
            "model_error context_too_small replay_refused environment_error crashed "
            "scorecard_closed",
        ),
        # Each of these may stop the other runs of its sweep.
        (1, "auth"),
        (1, "quota"),
        (1, "disk_full"),
    ],
)
def test_run_exits_with_the_status_of_its_reasons(tmp_path, status, reasons):
    reasons, games = reasons.split(), tmp_path / "stopping.py"
    games.write_text(
        "from framekeep.shared.errors import EndReason, RunStopped\n"
        "from tests.promises.plugin import Steps\n"
        + "".join(STOPPING_GAME.format(reason=reason) for reason in reasons)
    )
    envs = [f"py:{games}:{reason}" for reason in reasons]
    result = command("run", *envs, "--jobs", 1, "--out", tmp_path / "runs", "--json")
    assert {run["end_reason"] for run in result.json["runs"]} == set(reasons)
    assert result.status == status
    # One failure gives a sweep its status, so each must be told as one.
    told = [reason for reason in reasons if f"Stopped by {reason}." in result.err]
    assert told == (reasons if status else [])
