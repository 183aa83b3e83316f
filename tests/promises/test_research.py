"""What release 0.2.0 added for a method of one's own: agents, live games, arms and data."""

import json

import numpy as np
import pytest
from PIL import Image

import framekeep
from tests.models.server import MODELS, Answer, Server
from tests.promises.command import command
from tests.promises.plugin import Steps
from tests.promises.plugin_0_2 import Cycle
from tests.promises.released import assert_kept, key_paths

ENTRY_POINTS = """
[framekeep.models]
cycle = tests.promises.plugin_0_2:Cycle
lab = tests.promises.plugin_0_2:make
[framekeep.presets]
terse = tests.promises.plugin_0_2:TERSE
"""
QUICK = {"inspect": False, "read_pixels": False, "reports": False}


def members(thing, names):
    """Raises AttributeError for one that is gone."""
    return [getattr(thing, name) for name in names.split()]


class Watching(framekeep.Model):
    def reply(self, request):
        self.request, self.png = request, request.png(request.status.picture)
        return framekeep.Reply(calls=[framekeep.ToolCall("1", "play", '{"action": "PLAYING"}')])


class Watched(framekeep.Handoff):
    def make_room(self, context):
        self.sizes = [
            members(each, "tokens images bytes") for each in (context.size, context.limit)
        ]
        self.messages = context.transcript.messages
        super().make_room(context)


def test_an_agent_and_a_policy_are_given_what_they_were(tmp_path):
    agent, policy = Watching(), Watched()
    framekeep.run(Steps, model=agent, context_policy=policy, out=tmp_path, max_actions=2, **QUICK)
    request = agent.request
    briefing, reply, answer = request.messages
    assert policy.messages == request.messages and np.shape(policy.sizes) == (2, 3)
    assert isinstance(briefing, framekeep.UserMessage) and isinstance(reply, framekeep.Reply)
    assert "Win." in request.system and request.handoff is False
    assert members(request.tools[0], "name description schema")[0] == "play"
    ok, text, [picture], parts = members(answer.results[0], "ok text pictures parts")
    assert ok and "t1" in text and picture in parts and briefing.parts
    assert agent.png.startswith(b"\x89PNG")
    status = members(request.status, "turn state levels_completed picture available")
    assert status[:4] == [1, "PLAYING", 0, picture] and "WIN" in status[4]


def test_the_defaults_of_a_model_and_the_names_of_faults():
    defaults = members(framekeep.Model, "max_images max_request_bytes priced calls_in_text")
    assert defaults == [600, 32_000_000, True, True]
    assert issubclass(framekeep.ModelFault, framekeep.FramekeepError)
    assert_kept("faults", [f"{fault.name} {fault}" for fault in framekeep.Fault])
    assert framekeep.ToolContext is framekeep.Bench


def test_a_plugin_adds_an_agent_a_provider_and_a_preset(tmp_path, monkeypatch):
    folder = tmp_path / "site" / "research-1.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Metadata-Version: 2.1\nName: research\nVersion: 1\n")
    (folder / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(folder.parent)
    arms = {"one": {"model": "cycle"}, "two": {"model": "lab/2", "preset": "terse"}}
    summary = framekeep.run(Steps, arms=arms, out=tmp_path / "out", max_actions=1, **QUICK)
    assert [(run["arm"], run["actions"]) for run in summary["runs"]] == [("one", 1), ("two", 1)]
    with framekeep.open_run(summary["runs"][1]["path"]) as run:
        assert run.settings["handoff_prompt"] == "Save your notes."


def test_a_live_game_and_its_changes(tmp_path):
    with framekeep.start("demo:glacier", out=tmp_path, new=True, player="mine") as game:
        assert isinstance(game, framekeep.LiveGame) and game.env == "demo:glacier"
        assert game.prompt and game.tools[0].name == "play"
        result = game.call("play", plan="A4")
        assert isinstance(result, framekeep.CallResult) and result.ok and "t1" in result.text
        assert isinstance(result.images[0], Image.Image) and result.pngs[0].startswith(b"\x89PNG")
        assert (game.turn.number, game.done, game.score) == (1, False, 0)
    with framekeep.open_run(game.path) as run:
        assert run.settings["model"] == "python/mine"
        change = run.changes(1)
        source, dx, dy, turned = members(change.moves[0], "source dx dy turned")
        assert change.scroll is None and dx > 0 and dy == 0 and turned in (True, False)
        assert members(source, "x y width height") == list(source)
        [row] = run.conversations()
        assert isinstance(row["images"][0], Image.Image)
        assert_kept("json-turn-table", key_paths(run.turn_table(), "turn_table"))


def test_every_kind_of_model_and_of_environment_is_there(tmp_path):
    listed = command("list", "--games-dir", tmp_path, "--json").json
    games = [name.partition(":")[0] for name in [*listed["games"], *listed["other_kinds"]]]
    refusal = command("run", "--model", "no-such/kind", "--out", tmp_path, "--dry-run").err
    forms = refusal.partition("Write ")[2].strip(". \n").replace(" or ", ", ").split(", ")
    assert_kept("kinds", [*(f"env {kind}" for kind in games), *(f"model {form}" for form in forms)])


@pytest.mark.parametrize(
    ("name", "count"), [("novel:7", 1), ("novel:7-9", 3), ("novel:validation", 50)]
)
def test_generated_games_keep_their_names(tmp_path, name, count):
    plan = command("run", name, "--out", tmp_path, "--dry-run", "--json").json
    assert len(plan["runs"]) == count


def test_a_file_of_arms_is_taken(tmp_path, keys):
    (tmp_path / "study.toml").write_text(
        'envs = ["demo:prism"]\nmax_total_cost = 500\ndeadline = "2h"\n'
        '[arms.hosted]\nmodel = "anthropic/claude-opus-5-6"\neffort = "high"\nrepeats = 2\n'
        '[arms.local]\nmodel = "chat/qwen"\nbase_url = "http://127.0.0.1:8000/v1"\njobs = 1\n'
        'price = { input = 0, output = 0 }\ncoordinates = "thousandths"\nenvs = ["demo:glacier"]\n'
    )
    words = "--config", tmp_path / "study.toml", "--out", tmp_path / "out"
    plan = command("run", *words, "--dry-run", "--json").json
    assert [run["arm"] for run in plan["runs"]].count("hosted") == 2
    assert_kept("json-dry-run", key_paths(plan, "dry-run"))


def test_a_forks_json_keeps_its_keys(stored, tmp_path):
    words = "--turn", 1, "--model", f"py:{Cycle.__module__}:Cycle", "--max-actions", 2
    fork = command("fork", stored("shell", 2), *words, "--out", tmp_path / "fork", "--json")
    assert_kept("json-fork", key_paths(fork.json, "fork"))


def test_the_json_of_questions_keeps_its_keys(stored, keys):
    run = stored("question", 2)
    # The verdict is stored, so nothing is asked.
    judge = "--model", "anthropic/claude-opus-5-6", "--base-url", "http://127.0.0.1:9"
    judged = command("judge", run, *judge, "--json").json
    assert judged["model_judged"] == 100
    assert_kept("json-judge", key_paths(judged, "judge"))
    assert_kept("json-questions", key_paths(command("score", run, "--json").json, "score"))


def test_a_reports_json_keeps_its_keys(stored, tmp_path):
    folders = stored("arms", 2), stored("rgb", 2)
    assert_kept("json-report", key_paths(command("report", *folders, "--json").json, "report"))
    assert "\\begin{tabular}" in command("report", folders[0], "--format", "latex").out


def test_exported_messages_keep_their_keys(stored, tmp_path):
    to = tmp_path / "data"
    result = command("export", stored("arms", 2), "--format", "messages", "--to", to)
    assert result.status == 0, result.err
    rows = list(map(json.loads, (to / "conversations.jsonl").read_text().splitlines()))
    assert all((to / image).is_file() for row in rows for image in row["images"])
    assert_kept("json-messages", key_paths(rows, "messages"))


def test_the_json_of_a_models_check_keeps_its_keys(keys):
    with Server(lambda seen: Answer("No call.")) as server:
        model = "--model", MODELS["anthropic"], "--base-url", server.url("anthropic")
        checked = command("check", *model, "--json")
    assert checked.status == 1
    assert_kept("json-check-model", key_paths(checked.json, "check"))


class Answering(framekeep.Model):
    """Right only once its prompt says so. As the proposer, it writes that prompt."""

    def reply(self, request):
        text = r"\boxed{red}" if "Say red." in request.system else r"\boxed{blue}"
        return framekeep.Reply(
            text if request.status else "```\nSay red.\n```", usage=framekeep.Usage(9, 9, cost=0.01)
        )


def test_a_search_writes_its_result_and_its_best_settings(tmp_path):
    pytest.importorskip("gepa")
    Image.new("RGB", (8, 8), "red").save(tmp_path / "red.png")
    rows = "".join(f"{id},red.png,Which colour is {id}?,red\n" for id in "abc")
    (tmp_path / "set.csv").write_text(f"id,image,question,answer\n{rows}")
    train, validation, test = (f"questions:{tmp_path / 'set.csv'}#{id}" for id in "abc")
    agent, out = f"py:{__name__}:Answering", tmp_path / "out"
    done = command(
        *("improve", train, "--validate", validation, "--test", test, "--max-plays", 6),
        *("--model", agent, "--proposer", agent, "--out", out, "--set", "jobs=null"),
        *("--set", "inspect=false", "--set", "read_pixels=false"),
    )
    assert done.status == 0, done.err
    result = json.loads((out / "result.json").read_text())
    assert (result["test"]["start"], result["test"]["best"]) == (0, 100)
    assert_kept("json-improve", key_paths(result, "improve"))
    assert "Say red." in (out / "best.toml").read_text()
