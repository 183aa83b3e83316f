"""An agent of the user's own: as an object, by name, and when it is at fault."""

import json
import re
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import framekeep
from framekeep import Reply, ToolCall, Usage
from tests.games import Corridor
from tests.promises.command import command

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/agent.py"
DIES_ONCE = """
import os, pathlib

class Mortal(Cycle):
    def reply(self, request):
        died = pathlib.Path(__file__).with_name(request.cache_key)
        if request.status.turn == 9 and not died.exists():
            died.touch()
            os.kill(os.getpid(), 9)
        return super().reply(request)
"""


class Walker(framekeep.Model):
    closed = False

    def __init__(self, action="RIGHT", api_key=""):
        self.action, self.api_key = action, api_key

    def reply(self, request):
        call = ToolCall("1", "play", json.dumps({"action": self.action}))
        return Reply(calls=[call], usage=Usage(1000, 0))

    def close(self):
        self.closed = True


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def actions(path):
    with framekeep.open_run(path) as run:
        return [turn.label for turn in run.turns]


def test_the_example_plays_as_an_object_and_by_name_through_a_handoff_and_a_kill():
    source = EXAMPLE.read_text()
    assert len(source.splitlines()) < 15
    assert source in (ROOT / "docs/agents.md").read_text()
    agent = runpy.run_path(str(EXAMPLE))["Cycle"]()
    options = {"model": agent, "out": "object", "context_images": 4}
    framekeep.run("demo:glacier", max_actions=5, **options)
    [whole] = framekeep.run("demo:glacier", max_actions=14, **options)["runs"]
    assert whole["actions"] == 14 and whole["handoffs"] >= 3

    Path("mortal.py").write_text(source + DIES_ONCE)
    words = "--model py:mortal.py:Mortal --max-actions 14 --set context_images=4 --out named --json"
    summary = command("run", "demo:glacier", "--repeats", 2, "--jobs", 2, *words.split()).json
    assert len(summary["runs"]) == 2 and len(summary["groups"]) == 1
    for run in summary["runs"]:
        assert (run["end_reason"], run["handoffs"]) == ("max_actions", whole["handoffs"])
        assert actions(run["path"]) == actions(whole["path"])
        assert len(command("events", run["path"], "--kind", "start").out.splitlines()) == 2


def test_objects_are_told_apart_by_their_arguments_and_stay_open():
    agents = [Walker(api_key="hunter2-hunter2"), Walker("LEFT")]
    summary = framekeep.run(Corridor, model=agents, out="out", max_actions=12)
    assert [(run["model"], run["score"]) for run in summary["runs"]] == [
        (f"py:{__file__}:Walker", 11),
        (f"py:{__file__}:Walker(action='LEFT')", 0),
    ]
    assert len({run["setup"] for run in summary["runs"]}) == 2
    assert not any(agent.closed for agent in agents)
    named = framekeep.run(Corridor, model=summary["runs"][1]["model"], out="named", max_actions=12)
    assert named["runs"][0]["setup"] == summary["runs"][1]["setup"]
    assert actions("named")[1] == "LEFT"


def test_a_game_class_with_no_file_plays_and_resumes():
    game = type("Local", (Corridor,), {"__module__": "__main__"})
    framekeep.run(game, model=Walker, out="out", max_actions=2)
    [run] = framekeep.run(game, model=Walker, out="out")["runs"]
    assert (run["env"], run["end_reason"]) == ("py:__main__:Local", "win")


def test_a_price_keeps_an_agents_dollar_limit():
    price = {"input": 1000, "output": 0}
    [run] = framekeep.run(Corridor, model=Walker(), out="out", price=price, max_cost=3)["runs"]
    assert (run["end_reason"], run["actions"], run["usage"]["cost"]) == ("max_cost", 3, 3)


@pytest.mark.parametrize(
    ("usages", "options", "cost", "estimated"),
    [
        ([Usage(1000, 0, cost=2)] * 2, {"price": {"input": 1000, "output": 0}}, 4, 0),
        ([Usage(1000, 0, cost=0.5)] * 2, {"price": {"input": 1000, "output": 0}}, 2, 0),
        ([Usage(1000, 0)] * 2, {"max_cost": 5}, 0.02, 2),
        ([Usage(1000, 0, cost=1), Usage(1000, 0)], {"max_total_cost": 5}, 1.01, 1),
    ],
)
def test_an_agent_is_charged_at_least_what_it_reports(usages, options, cost, estimated):
    class Spender(Walker):
        def reply(self, request):
            return replace(super().reply(request), usage=usages[request.status.turn])

    [run] = framekeep.run(Corridor, model=Spender(), out="out", max_actions=2, **options)["runs"]
    assert (run["end_reason"], run["usage"]["estimated_requests"]) == ("max_actions", estimated)
    assert run["usage"]["cost"] == pytest.approx(cost)


def test_an_agent_that_reports_nothing_plays_under_a_dollar_limit():
    options = {"model": f"py:{EXAMPLE}:Cycle", "max_actions": 2, "max_cost": 5}
    [run] = framekeep.run(Corridor, out="out", **options)["runs"]
    assert (run["end_reason"], run["usage"]["estimated_requests"]) == ("max_actions", 2)


def test_an_agents_failed_request_is_priced():
    faults = [framekeep.ModelFault(framekeep.Fault.SERVER, "cut", usage=Usage(1000, 0))]

    class Unlucky(Walker):
        def reply(self, request):
            if faults:
                raise faults.pop()
            return super().reply(request)

    options = {"price": {"input": 1000, "output": 0}, "max_cost": 3, "retry_seconds": 0}
    [run] = framekeep.run(Corridor, model=Unlucky(), out="out", **options)["runs"]
    assert (run["end_reason"], run["actions"], run["usage"]["cost"]) == ("max_cost", 2, 3)


def test_a_run_of_unknown_cost_goes_on_under_a_limit_once_it_has_a_price():
    framekeep.run(Corridor, model=Walker(), out="out", max_actions=2)
    options = {"price": {"input": 1000, "output": 0}, "max_cost": 3}
    [run] = framekeep.run(Corridor, model=Walker(), out="out", **options)["runs"]
    assert (run["end_reason"], run["actions"]) == ("max_cost", 3)


@pytest.mark.parametrize("allowed", [True, False])
def test_an_agent_decides_whether_a_call_in_its_text_is_run(allowed):
    class Talker(framekeep.Model):
        calls_in_text = allowed

        def reply(self, request):
            return Reply('<tool_call>{"name": "play", "arguments": {"action": "RIGHT"}}')

    [run] = framekeep.run(Corridor, model=Talker(), out="out", max_actions=1)["runs"]
    assert run["end_reason"] == ("max_actions" if allowed else "no_tool_calls")


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda: json.loads("{"), f"failed in `reply`: JSONDecodeError: .*{Path(__file__).name}"),
        (lambda: "RIGHT", "returned str, not a framekeep.Reply"),
        (lambda: Reply(calls=[ToolCall("1", "play", {})]), "calls.0.arguments.*json.dumps"),
        (lambda: Reply(text=None), "bad text"),
        (lambda: Reply(native=object()), "cannot be recorded"),
    ],
)
def test_an_agents_error_is_its_own_and_leaves_a_sound_record(answer, words):
    class Faulty(Walker):
        def reply(self, request):
            return answer() if request.status.turn == 2 else super().reply(request)

    [run] = framekeep.run(Corridor, model=Faulty(), out="out")["runs"]
    assert (run["end_reason"], run["actions"]) == ("model_error", 2)
    assert re.match(f"The agent Faulty .*{words}", run["end_message"])
    assert command("events", "out").status == 0


def test_a_mended_agent_goes_on_under_another_hash():
    source = EXAMPLE.read_text()
    Path("mine.py").write_text(source.replace("turn %", "turn % (3 - request.status.turn) %"))
    options = {"model": "py:mine.py:Cycle", "out": "out", "max_actions": 6}
    [broken] = framekeep.run("demo:glacier", **options)["runs"]
    assert "ZeroDivisionError" in broken["end_message"] and "mine.py, line" in broken["end_message"]
    Path("mine.py").write_text(source)
    [mended] = framekeep.run("demo:glacier", **options)["runs"]
    assert (mended["actions"], mended["marks"]) == (6, ["settings changed midway"])
    assert mended["setup"] != broken["setup"]


@pytest.mark.parametrize("name", ["walker", "py:walker"])
def test_an_agents_class_is_an_entry_point(name, tmp_path, monkeypatch):
    folder = tmp_path / "site/walkers-1.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Name: walkers\nVersion: 1\n")
    (folder / "entry_points.txt").write_text(f"[framekeep.models]\nwalker = {__name__}:Walker\n")
    monkeypatch.syspath_prepend(folder.parent)
    assert framekeep.run(Corridor, model=name, out="out")["runs"][0]["end_reason"] == "win"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": Walker(), "jobs": 2}, "only in this process.*py:FILE.py:Walker"),
        ({"model": [Walker(), Walker()]}, "Two of these"),
        ({"model": "py:gone.py:Mine"}, "There is no file"),
        ({"model": f"py:{EXAMPLE}:Cycl"}, "Did you mean Cycle"),
        ({"model": f"py:{EXAMPLE}:Reply"}, "no reply method"),
        ({"model": f"py:{EXAMPLE}:Cycle(3)"}, "Cannot read the arguments"),
        ({"model": f"py:{EXAMPLE}:Cycle(depth=3)"}, "Could not create Cycle"),
        ({"envs": Corridor()}, "Give the class Corridor"),
    ],
)
def test_wrong_calls(options, words):
    with pytest.raises(framekeep.UsageError, match=words):
        framekeep.run(**{"envs": Corridor, "out": "out", **options})
    assert not Path("out").exists()
