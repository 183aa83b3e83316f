"""A user's own wording, preset and context policy."""

import re
import sys
from pathlib import Path

import pytest

import framekeep
from framekeep import Fault, ModelFault
from tests.games import CORRIDOR
from tests.models.server import KEY, MODELS, Answer, Call, Server
from tests.players import Scripted, calling
from tests.promises.command import command

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/agents.md").read_text()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def walk(request):
    if request.handoff:
        return calling("save_compact_checkpoint", working_memory="Right.")
    return calling("play", action="RIGHT")


def play(out="out", script=walk, **settings):
    model = Scripted(script)
    [run] = framekeep.run(CORRIDOR, model=model, out=out, **settings)["runs"]
    return run, model.requests


def write_the_guides_files(folder):
    folder.mkdir()
    for name, start in ("terse.toml", "toml\n(preset"), ("policy.py", "python\n(import framekeep"):
        text = re.search(f"```{start}.*?)```", GUIDE, re.DOTALL)[1]
        (folder / name).write_text("\ufeff" + text, newline="\r\n")


def test_the_model_is_told_the_users_words():
    descriptions = {"play": "Move.", "inspect": "Peek.", "ocr": "Unused."}
    _, requests = play(tool_descriptions=descriptions, handoff_prompt="Save!", context_images=4)
    told = {tool.name: tool.description for tool in requests[0].tools}
    assert told["inspect"] == "Peek." and told["play"].startswith("Move. Actions: LEFT; RIGHT;")
    assert {r.messages[-1].parts[-1] for r in requests if r.handoff} == {"Save!"}


def test_each_changes_the_setup_hash():
    Path("empty.toml").touch()
    changes = [
        {},
        {"tool_descriptions": {"history": "Past turns."}},
        {"handoff_prompt": "Save!"},
        {"context_policy": framekeep.Handoff()},
        {"preset": Path("empty.toml")},
    ]
    runs = [play(str(n), max_actions=1, **change)[0] for n, change in enumerate(changes)]
    assert len({run["setup"] for run in runs}) == len(changes)


def test_the_guides_preset_and_policy_play_and_fork():
    write_the_guides_files(Path("mine"))
    run, requests = play(preset="mine/terse.toml", tool_descriptions={"history": "Past."})
    assert (run["end_reason"], run["handoffs"]) == ("win", 1)
    assert [len(request.messages) for request in requests[9:]] == [19, 1]
    told = {tool.name: tool for tool in requests[0].tools}
    assert told["inspect"].description.endswith("free.") and told["history"].description == "Past."
    assert "plan" not in told["play"].schema["properties"]
    forked = command(
        "fork", "out", "--turn", 3, "--model", "explorer", "--max-actions", 5, "--out", "fork"
    )
    assert forked.status == 0, forked.err


def test_a_settings_file_names_its_own_neighbours():
    write_the_guides_files(Path("mine"))
    Path("mine/agent.py").write_text((ROOT / "examples/agent.py").read_text())
    Path("mine/sweep.toml").write_text('model = "py:agent.py:Cycle"\npresets = ["terse.toml"]')
    for config in "mine/terse.toml", "mine/sweep.toml":
        result = command("run", "demo:glacier", "--config", config, "--dry-run")
        assert result.status == 0, result.err


def test_an_installed_preset(tmp_path, monkeypatch):
    folder = tmp_path / "site/presets-1.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Name: presets\nVersion: 1\n")
    (folder / "entry_points.txt").write_text("[framekeep.presets]\nbrief = my_presets:BRIEF\n")
    (folder.parent / "my_presets.py").write_text("BRIEF = {'max_actions': 2}")
    monkeypatch.syspath_prepend(folder.parent)
    run, _ = play(preset="brief")
    assert (run["preset"], run["actions"]) == ("brief", 2)
    assert command("list", "--json").json["presets"]["brief"]["max_actions"] == 2


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda context: context.trim(2), "cannot drop 2 of 2"),
        (lambda context: context.say("hint", [3]), "a list of texts"),
    ],
)
def test_a_policys_error_is_its_own_and_the_run_goes_on_once_it_is_mended(act, words):
    class Policy:
        broken = True

        def make_room(self, context):
            if self.broken and context.transcript.exchanges == 2:
                act(context)

    run, _ = play(context_policy=Policy)
    assert re.match(f"The context policy Policy failed in `make_room`.*{words}", run["end_message"])
    Policy.broken = False
    assert play(context_policy=Policy)[0]["end_reason"] == "win"


def test_a_request_that_a_policy_leaves_too_large_gets_a_fresh_context():
    class Idle:
        def make_room(self, context):
            pass

    def script(request):
        if len(request.messages) > 11:
            raise ModelFault(Fault.CONTEXT_LIMIT, "too long")
        return walk(request)

    run, _ = play(script=script, context_policy=Idle())
    assert (run["end_reason"], run["handoffs"]) == ("win", 1)


@pytest.mark.parametrize(
    ("settings", "file", "words"),
    [
        ({"tool_descriptions": {"inspekt": "x"}}, "", "Did you mean inspect"),
        ({"tool_descriptions": {"play": ""}}, "", "tool_descriptions.play"),
        ({"context_policy": "roling"}, "", "handoff, rolling, provider or py:"),
        ({"context_policy": "py:tests.games:Corridor"}, "", "no make_room method"),
        ({"preset": "gone.toml"}, "", "Cannot read"),
        ({"preset": "p.toml"}, "plan = false", "p.toml: Unknown setting 'plan'"),
        ({"preset": "p.toml"}, "model = 'explorer'", "for any model"),
        ({"preset": "p.toml"}, "preset = 'p.toml'", "preset to build on"),
    ],
)
def test_wrong_calls(settings, file, words):
    Path("p.toml").write_text(file)
    with pytest.raises(framekeep.UsageError, match=words):
        play(**settings)
    assert not Path("out").exists()


def test_a_policy_may_trim_a_history_of_signed_thinking(monkeypatch):
    class KeepTwo:
        def make_room(self, context):
            if context.transcript.exchanges > 2:
                context.trim(1)

    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with Server(lambda seen: Answer(calls=[Call("play", {"action": "RIGHT"})])) as server:
        model = {"model": MODELS["anthropic"], "base_url": server.url("anthropic")}
        summary = framekeep.run(CORRIDOR, out="out", context_policy=KeepTwo, max_actions=5, **model)
    assert (summary["runs"][0]["actions"], summary["runs"][0]["handoffs"]) == (5, 0)
    assert not server.rejections and len(server.seen[-1].images) == 3
