"""The table of player kinds, and the kinds that other packages add to it."""

import subprocess
import sys

import pytest

import framekeep
from framekeep.agent.presets import make_settings
from framekeep.agent.runner import check_player
from framekeep.evaluation.fork import make_fork
from framekeep.memory.record import Record
from framekeep.models.kinds import make_model, require_provider
from tests.games import CORRIDOR
from tests.players import playing
from tests.promises.command import command

EXTERNAL = {"shell": "start", "mcp": "mcp", "human": "play", "unknown": "import"}
ENTRY_POINTS = f"""
[framekeep.models]
presser = {__name__}:Presser
absent = no_such_module:make
wrong = builtins:slice
"""


class Presser(framekeep.Model):
    priced = False

    def __init__(self, model_id, settings):
        self.action = model_id

    def reply(self, request):
        call = framekeep.ToolCall("1", "play", f'{{"action": "{self.action}"}}')
        return framekeep.Reply(calls=[call])


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    folder = tmp_path / "site" / "players-1.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Name: players\nVersion: 1\n")
    (folder / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(folder.parent)
    return folder


def test_a_plugin_plays_and_its_run_is_scored_without_it(plugins, tmp_path):
    out = tmp_path / "runs"
    command("run", "demo:glacier", "--model", "presser/ACTION1", "--max-actions", 2, "--out", out)
    (plugins / "entry_points.txt").unlink()
    [run] = command("score", out, "--json").json["runs"]
    assert (run["model"], run["actions"], run["marks"]) == ("presser/ACTION1", 2, [])


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"model": "gpt"}, r"Unknown model 'gpt'. .* replay/PATH, absent, presser or wrong\."),
        ({"model": "openai"}, "Write openai/ID"),
        ({"model": "replay/"}, "Write replay/PATH"),
        ({"model": "explorer/fast"}, r"Write explorer\."),
        ({"model": "absent"}, "absent .* failed to start: ModuleNotFoundError"),
        ({"model": "wrong"}, "must return a framekeep.Model, not slice"),
        ({"model": "presser", "max_cost": 1}, "price of presser is not known"),
    ],
)
def test_a_model_that_cannot_be_made_names_the_cause(values, words, plugins):
    with pytest.raises(framekeep.UsageError, match=words):
        make_model(make_settings(values))


@pytest.mark.parametrize("player", EXTERNAL)
def test_running_an_external_player_names_its_command(player):
    with pytest.raises(framekeep.UsageError, match=f"`framekeep {EXTERNAL[player]}`.*--model"):
        check_player(CORRIDOR, make_settings({"model": player}))


@pytest.mark.parametrize("player", EXTERNAL)
def test_the_fork_of_an_external_players_run_needs_a_model(player, tmp_path):
    parent, out = tmp_path / "parent", tmp_path / "forks"
    with playing("demo:glacier", parent, model=player) as playing_by_hand:
        playing_by_hand.play(action="ACTION1")
    with pytest.raises(framekeep.UsageError, match=f"needs a model.*'{player}'.*Give --model"):
        make_fork(parent, 1, out, {})
    assert not out.exists()
    _, folder, settings = make_fork(parent, 1, out, {"model": "explorer"})
    with Record(folder) as fork:
        assert (fork.last_turn, settings.model) == (1, "explorer")


@pytest.mark.parametrize("spec", ["explorer", "replay/x", "codex/x", "claude-code/x", "human"])
def test_a_player_of_games_is_no_judge(spec):
    with pytest.raises(framekeep.UsageError, match=r"one of anthropic/ID, openai/ID, chat/ID, "):
        require_provider(make_settings({"model": spec}), "judge", "--model")


def test_the_table_imports_no_sdk():
    code = "import sys, framekeep.models.kinds; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "framekeep.models.kinds" in loaded
    assert not {"anthropic", "openai", "mcp", "genai_prices", "httpx2"} & set(loaded)
