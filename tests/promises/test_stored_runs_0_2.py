"""Runs that release 0.2.0 stored keep their pools, and the unfinished ones go on.

Scripts played them. Their folder's path was then replaced by /study, and their pages made small.

    arms       A sweep of demo:glacier. `own` is the plug-in's agent and policy, with a critic's
               label. `hosted` met a server's quirks and faults, and then its quota at turn 5.
    palette    novel:2 in cells, with a guide, tuned settings and a declared grid.
    rgb        A Gymnasium game in real time, with actions still queued.
    artifacts  demo:glacier with a tool file and image search.
    shell      demo:glacier. Neither of its two calls reached the caller.
    imported   That run's recording.
    fork       That run from turn 1, with a replay as its player.
    question   A question with choices about two pictures, and a judge's verdict.
    map        A scrolling game, and its map.
    online     A game on a server, with both kinds of gap.
"""

import time

import pytest

import framekeep
from tests.models.server import KEY, MODELS, Answer, Call, Server
from tests.promises.command import command
from tests.promises.released import assert_kept, key_paths

PLUGIN = "py:tests.promises.plugin_0_2"
ARM_SETUPS = {"hosted": "dcb9bd64", "own": "fc701129"}
SETUPS = {
    "palette": "c64de3a8",
    "rgb": "d84a0d83",
    "artifacts": "8bf62493",
    "shell": "78e64ce0",
    "imported": "6059f853",
    "fork": "824291e9",
    "question": "17e620f5",
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """In the project's own folder, a module's name would stand for its file."""
    monkeypatch.chdir(tmp_path)


def pools(summary):
    return {group["arm"]: group["setup"] for group in summary["groups"]}


@pytest.mark.parametrize("name", SETUPS)
def test_a_stored_run_keeps_its_setup(stored, name):
    with framekeep.open_run(stored(name, 2)) as run:
        assert run.score.setup == SETUPS[name]


def test_a_sweep_of_arms_goes_on_in_its_pools(stored, keys):
    out = stored("arms", 2)
    with Server([Answer(calls=[Call("play", {"action": "ACTION3"})])]) as server:
        hosted = {
            "model": MODELS["chat"],
            "base_url": server.url("chat"),
            "price": {"input": 1, "output": 2},
            "context_tokens": 50_000,
        }
        own = {"model": f"{PLUGIN}:Cycle(stride=3)", "context_policy": f"{PLUGIN}:Forgetful"}
        before = command("score", out, "--json").json
        arms = {"hosted": hosted, "own": own}
        summary = framekeep.run("demo:glacier", out=out, arms=arms, max_actions=6)
    assert server.rejections == []
    assert "The penguin slides." in server.seen[0].messages[0].text
    assert pools(before) == ARM_SETUPS
    # Its limit on actions, which was 4, is part of its setup.
    assert pools(summary) == ARM_SETUPS | {"own": "eea2e9f1"}
    hosted, own = summary["runs"]
    assert (hosted["actions"], hosted["usage"]["estimated_requests"]) == (6, 1)
    assert (own["actions"], own["marks"], own["usage"]["cost"]) == (6, [], pytest.approx(0.06))


def test_a_generated_game_goes_on_with_its_grid(stored):
    if "generator 2.40\n" not in command("rules", "novel:2").out:
        pytest.skip("a run goes on only with the generator that began it")
    settings = {
        "coordinates": "cells",
        "guide": "Walk.",
        "tuned_on": ["novel:2"],
        "tool_descriptions": {"inspect": "Look again."},
    }
    with framekeep.start("novel:2", out=stored("palette", 2), player="script", **settings) as game:
        assert game.call("inspect", views=[{"tiles": "c7r7-c7r7"}]).ok
        assert not game.call("inspect", views=[{"tiles": "c8r8-c8r8"}]).ok
        assert game.call("play", action="ACTION3").ok and game.turn.number == 4


def test_a_game_in_real_time_goes_on_with_its_queue(stored):
    pytest.importorskip("gymnasium")
    name, out = "gym:tests.promises.slider_0_2:Slider-v0", stored("rgb", 2)
    with framekeep.start(name, out=out, env={"realtime": 100, "max_wait": 1}) as game:
        first = game.turn.number + 1
        time.sleep(0.02)  # Over the most that one wait counts.
        assert game.call("play", plan="set(1,2)").ok
    with framekeep.open_run(out) as run:
        labels = [turn.label for turn in run.turns]
    assert first == 6 and labels[6:] == labels[2:6]


def test_a_run_goes_on_with_its_tool_files_text(stored, monkeypatch):
    monkeypatch.setenv("GOOGLE_VISION_API_KEY", KEY)
    out = stored("artifacts", 2)
    with framekeep.open_run(out) as run:
        settings = {name: run.settings[name] for name in ("tools", "tool_sources", "toolbox")}
    if (problem := command("list", "--json").json["tools"]["python"]) != "ready":
        pytest.skip(problem)
    with framekeep.start("demo:glacier", out=out, **settings) as game:
        assert {"count_patches", "image_search"} <= {tool.name for tool in game.tools}
        assert "pic" in game.call("artifacts").text
        assert game.call("play", action="ACTION1").ok and game.turn.number == 2


def test_a_shell_run_goes_on_and_tells_of_the_call_that_was_cut_off(stored):
    out = stored("shell", 2)
    start = "start", "demo:glacier", "--player", "script", "--out", out, "--json"
    try:
        started = command(*start).json
        played = command("call", out, "play", '{"action": "ACTION3"}', "--json").json
    finally:
        command("stop", out)
    assert "t1 to t2" in started["text"] and played["turn"] == 3
    assert_kept("json-start", key_paths(started, "start"))
