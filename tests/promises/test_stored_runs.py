"""Runs that release 0.1.0 left unfinished go on, and pool, in every later release.

The fixtures were played by scripts, and stopped by Ctrl-C or `framekeep stop`:

    handoff-WIRE  run demo:glacier --set context_images=8, through that wire's SDK. It handed off
                  at turn 6 and was stopped at turn 8.
    paused-shell  start demo:glacier. It was stopped at turn 6.
    half-sweep    run demo:prism demo:glacier --preset default --preset paper --max-actions 4.
                  Two runs ended, one was stopped at turn 2, and one never began.
"""

import json

import pytest

import framekeep
from tests.models.server import MODELS, WIRES, Answer, Call, Server
from tests.promises.command import command, process

GLACIER = [f"ACTION{digit}" for digit in "41322314231423241324131424232323142"]
PRISM = [(228, 244), (396, 356), (228, 356), (340, 188)]
ONE_LEVEL = pytest.approx(100 / 15)
HANDOFF_SETUPS = {"anthropic": "91ad44c3", "openai": "02673553", "chat": "d32d175a"}
SHELL_SETUP = "9a69d417"
SWEEP_POOLS = {"default": "fa9a2a9c", "paper": "6353f404"}


def pools(summary):
    return sorted((group["preset"], group["setup"], group["score"]) for group in summary["groups"])


def ends(summary):
    return sorted((run["end_reason"], run["actions"]) for run in summary["runs"])


def scored(folder):
    return command("score", folder, "--json").json


def played(folder):
    with framekeep.open_run(folder) as run:
        return [turn.action.name for turn in run.turns[1:]]


def sweep_player(seen):
    step = sum(said.role == "assistant" for said in seen.messages)
    if "ACTION1" not in seen.messages[0].text:
        x, y = PRISM[step]
        return Answer(calls=[Call("play", {"action": "ACTION6", "x": x, "y": y})])
    return Answer(calls=[Call("play", {"action": GLACIER[step]})])


@pytest.mark.parametrize(
    ("name", "setup", "score", "end"),
    [
        ("palette", "c002c7ff", 0, ("max_actions", 40)),
        ("rgb", "fa578434", None, ("max_actions", 6)),
        ("artifacts", "05f54532", 0, ("paused", 2)),
        ("paused-shell", SHELL_SETUP, ONE_LEVEL, ("paused", 6)),
        *[(f"handoff-{w}", HANDOFF_SETUPS[w], ONE_LEVEL, ("interrupted", 8)) for w in WIRES],
    ],
)
def test_a_stored_run_keeps_its_setup_and_score(stored, name, setup, score, end):
    summary = scored(stored(name))
    assert pools(summary) == [("default", setup, score)]
    assert ends(summary) == [end]


@pytest.mark.parametrize("wire", HANDOFF_SETUPS)
def test_an_api_run_goes_on_with_its_recorded_conversation(stored, keys, wire):
    out = stored(f"handoff-{wire}")
    rest = Answer(calls=[Call("play", {"plan": " ".join(GLACIER[8:10])})])
    plans = [GLACIER[10:17], GLACIER[17:25], GLACIER[25:]]

    def script(seen):
        if len(server.seen) == 1:
            return rest
        if "save_compact_checkpoint" in seen.latest_text:
            return Answer(calls=[Call("save_compact_checkpoint", {"working_memory": "Going on."})])
        return Answer(calls=[Call("play", {"plan": " ".join(plans.pop(0))})])

    with Server(script) as server:
        summary = framekeep.run(
            "demo:glacier", out=out, model=MODELS[wire], base_url=server.url(wire), context_images=8
        )

    # The server rejects signed reasoning if the prompt, the tools or a message before it changed.
    assert server.rejections == []
    first = server.seen[0]
    replies = [said.text for said in first.messages if said.role == "assistant"]
    assert replies == ["Move 7.", "Move 8."]
    assert b"Thought 7." in first.raw and b"Thought 8." in first.raw
    assert "The penguin slides." in first.messages[0].text
    assert "On level 2." in first.messages[0].text
    assert [image.label[-5:] for image in first.images][1:] == ["t7 f5", "t8 f1"]
    assert played(out) == GLACIER
    assert ends(summary) == [("win", 35)]
    assert pools(summary) == pools(scored(out)) == [("default", HANDOFF_SETUPS[wire], 100)]
    assert summary["runs"][0]["marks"] == []


def test_a_paused_shell_run_goes_on(stored):
    out = stored("paused-shell")
    try:
        briefing = process("call", out, "briefing", "{}", "--json").json
        for level in GLACIER[6:10], GLACIER[10:17], GLACIER[17:25], GLACIER[25:]:
            result = command("call", out, "play", json.dumps({"plan": " ".join(level)}), "--json")
            assert result.status == 0, result
    finally:
        command("stop", out)
    assert briefing["ok"] is True and len(briefing["images"]) >= 1
    assert "The penguin slides." in briefing["text"] and "Up is next." in briefing["text"]
    assert played(out) == GLACIER
    summary = scored(out)
    assert ends(summary) == [("win", 35)]
    assert pools(summary) == [("default", SHELL_SETUP, 100)]


def test_a_half_finished_sweep_pools_as_before(stored):
    summary = scored(stored("half-sweep"))
    half = pytest.approx(100 / 30)
    assert pools(summary) == [(preset, setup, half) for preset, setup in SWEEP_POOLS.items()]
    assert ends(summary) == [("interrupted", 2), *[("max_actions", 4)] * 2, ("missing", 0)]


def test_a_continued_sweep_stays_in_its_pools(stored, keys):
    out = stored("half-sweep")
    with Server(sweep_player) as server:
        summary = framekeep.run(
            ["demo:prism", "demo:glacier"],
            out=out,
            model=MODELS["anthropic"],
            base_url=server.url("anthropic"),
            preset=["default", "paper"],
            max_actions=4,
        )
    assert server.rejections == []
    assert len(server.seen) == 2 + 4
    assert ends(summary) == [("max_actions", 4)] * 4
    expected = [(preset, setup, ONE_LEVEL) for preset, setup in SWEEP_POOLS.items()]
    assert pools(summary) == pools(scored(out)) == expected
    assert [len(group["games"]) for group in summary["groups"]] == [2, 2]
