"""A run goes on, and pools, with the settings and the wording that it recorded."""

import shutil
from pathlib import Path
from typing import Annotated

import pytest
from pydantic.fields import FieldInfo

import framekeep
from framekeep import UsageError
from framekeep.agent import presets
from framekeep.agent.play import schema as play_schema
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import PROMPT, TOOLS
from framekeep.shared.settings import IDENTITY, LIMIT, Added, Settings
from tests.games import CORRIDOR, Corridor
from tests.models.server import MODELS, Server
from tests.players import Scripted, calling, playing, run_loop
from tests.promises.command import command
from tests.promises.test_stored_runs import ONE_LEVEL, SWEEP_POOLS, pools, sweep_player

HALF_SWEEP = Path(__file__).parents[1] / "fixtures/format-1/half-sweep"
NEVER_BEGUN = "anthropic-claude-opus-5-6-paper/demo-glacier"
LONG_KEY = "a-key-0123456789abcdef"
LOCK = f"py:{__file__}:Lock"


class Lock(Corridor):
    def __init__(self, secret):
        super().__init__()
        assert secret in ("rgb", LONG_KEY), secret


@pytest.fixture
def later_release(monkeypatch):
    """Call it for a feature that is on in `default` and `paper`, a limit, and other wording."""
    original = dict(Settings.model_fields)

    def upgrade():
        added = {
            "hints": (Annotated[bool, IDENTITY, Added(before=False)], True),
            "max_hints": (Annotated[int | None, LIMIT, Added(before=None)], 5),
        }
        for name, field in added.items():
            Settings.model_fields[name] = FieldInfo.from_annotated_attribute(*field)
        Settings.model_rebuild(force=True)
        monkeypatch.setitem(presets.PRESETS, "paper", {**presets.PRESETS["paper"], "hints": True})
        monkeypatch.setattr("framekeep.agent.prompts._GO_ON", "Later words.")
        monkeypatch.setattr("framekeep.inspect_tools.read_pixels.MAX_SAMPLES", 7777)
        monkeypatch.setattr(play_schema, "_PLANS", "Later words. They halt at {ends} or sooner.")

    yield upgrade
    for name in Settings.model_fields.keys() - original.keys():
        del Settings.model_fields[name]
    Settings.model_rebuild(force=True)


def told(folder):
    with Record(folder) as record:
        return record.get(PROMPT), record.get(TOOLS)


def test_a_released_sweep_finishes_as_one_setup_under_a_later_release(
    tmp_path, later_release, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
    out = shutil.copytree(HALF_SWEEP, tmp_path / "out")
    later_release()
    with Server(sweep_player, key=None) as server:
        for _ in range(2):
            summary = framekeep.run(
                ["demo:prism", "demo:glacier"],
                out=out,
                model=MODELS["anthropic"],
                base_url=server.url("anthropic"),
                preset=["default", "paper"],
                max_actions=4,
            )
    assert server.rejections == [] and len(server.seen) == 6
    assert not any(b"Later words" in seen.raw or b"most 7777" in seen.raw for seen in server.seen)
    assert pools(summary) == [(preset, setup, ONE_LEVEL) for preset, setup in SWEEP_POOLS.items()]
    with framekeep.open_run(out / NEVER_BEGUN) as run:
        assert (run.settings["hints"], run.settings["max_hints"]) == (False, None)
    assert "ACTION1" in told(out / NEVER_BEGUN)[1][0].description


def test_only_a_sweep_from_before_a_feature_goes_without_it(tmp_path, later_release):
    def sweep(out, *games, **settings):
        return framekeep.run(list(games), out=tmp_path / out, **{"max_actions": 1} | settings)

    [old] = sweep("old", "demo:prism")["groups"]
    later_release()
    [continued] = sweep("old", "demo:glacier", "demo:prism")["groups"]
    [new] = sweep("new", "demo:prism")["groups"]
    assert continued["setup"] == old["setup"] != new["setup"]
    assert framekeep.open_run(tmp_path / "new").settings["hints"] is True
    assert "Later words" in told(tmp_path / "new/demo-prism")[0]
    assert len(sweep("old", "demo:glacier", "demo:prism", max_actions=2, repeats=2)["groups"]) == 1
    with pytest.raises(UsageError, match="hints was False, not True"):
        sweep("old", "demo:prism", hints=True)


def test_a_manifest_alone_keeps_a_sweep_without_a_later_feature(tmp_path, later_release):
    framekeep.run("demo:prism", out=tmp_path, max_actions=0)
    shutil.rmtree(tmp_path / "demo-prism")
    later_release()
    framekeep.run("demo:prism", out=tmp_path, max_actions=0)
    assert framekeep.open_run(tmp_path).settings["hints"] is False


def test_a_run_of_other_settings_lends_no_wording(tmp_path):
    framekeep.run("demo:prism", out=tmp_path, max_actions=0, prompt="Mine.")
    framekeep.run("demo:glacier", out=tmp_path, max_actions=0)
    assert "Mine." not in told(tmp_path / "demo-glacier")[0]


def test_a_resumed_run_sends_the_prompt_and_tools_that_it_recorded(tmp_path, later_release):
    model = Scripted(lambda request: calling("play", action=Corridor.spec.actions[0].name))
    run_loop(CORRIDOR, tmp_path, model, max_actions=1).close()
    prompt, tools = told(tmp_path)
    later_release()
    run_loop(CORRIDOR, tmp_path, model, max_actions=2).close()
    assert [(each.system, list(each.tools)) for each in model.requests] == [(prompt, tools)] * 2


def test_a_tool_that_a_run_never_had_is_not_served(tmp_path):
    with playing(CORRIDOR, tmp_path) as player:
        kept = [tool for tool in player.controller.tools if tool.name != "history"]
        player.record.set(TOOLS, kept)
    with playing(CORRIDOR, tmp_path) as player:
        assert "Unknown tool" in player.history().parts[0]


def amend_settings(folder, **changes):
    with Recorder.open(folder) as recorder:
        recorder.amend_header(settings={**recorder.header.settings, **changes})


def test_a_run_with_a_setting_of_a_later_release_asks_for_an_upgrade(tmp_path):
    framekeep.run("demo:prism", out=tmp_path, max_actions=0)
    amend_settings(tmp_path / "demo-prism", hints=True)
    with pytest.raises(framekeep.FramekeepError, match=r"'hints'.*upgrade"):
        framekeep.run("demo:prism", out=tmp_path, max_actions=1)


def test_a_games_secret_reaches_it_from_the_record(tmp_path):
    for limit in 1, 2:
        summary = framekeep.run(LOCK, out=tmp_path, env={"secret": "rgb"}, max_actions=limit)
    assert summary["runs"][0]["actions"] == 2
    assert framekeep.open_run(tmp_path).settings["env"] == {"secret": "rgb"}
    assert command("verify", tmp_path).status == 0


@pytest.mark.parametrize("secret", [LONG_KEY, "rgb"], ids=["a key", "hidden by the first release"])
def test_a_hidden_value_is_asked_for_and_never_given_to_the_game(tmp_path, secret):
    out, again = tmp_path / "out", ("--set", f"env.secret={secret}")
    [first] = framekeep.run(LOCK, out=out, env={"secret": secret}, max_actions=1)["runs"]
    run = Path(first["path"])
    if secret == "rgb":
        amend_settings(run, env={"secret": "[hidden]"})
    fork = "fork", run, "--turn", "1", "--out", tmp_path / "fork", "--max-actions", "2"
    for words in ("verify", run), fork:
        refused = command(*words)
        assert refused.status == 2 and "--set env.secret=VALUE" in refused.err
        assert command(*words, *again).status == 0
    summary = framekeep.run(LOCK, out=out, env={"secret": secret}, max_actions=2, repeats=2)
    assert [each["actions"] for each in summary["runs"]] == [2, 2]
    assert len(summary["groups"]) == 1
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert LONG_KEY.encode() not in stored


@pytest.mark.parametrize("manifest", [True, False])
def test_a_run_stopped_before_it_had_a_prompt_pools_with_the_others(
    tmp_path, monkeypatch, manifest
):
    def stop(*_):
        raise KeyboardInterrupt

    games = ["demo:prism", "demo:glacier"]
    [played] = framekeep.run(games[0], out=tmp_path, max_actions=300)["groups"]
    assert played["score"] > 0
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("framekeep.agent.controller.record_instructions", stop)
        framekeep.run(games, out=tmp_path, max_actions=300)
    assert told(tmp_path / "demo-glacier") == (None, None)
    if not manifest:
        (tmp_path / "sweep.json").unlink()
    [group] = command("score", tmp_path, "--json").json["groups"]
    assert (group["setup"], group["score"]) == (played["setup"], played["score"] / 2)
