"""End reasons: each stored one is read back, and a run that ends that way is given it."""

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
