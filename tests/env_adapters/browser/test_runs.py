"""Browser games through the controller: played, resumed from another folder, and verified."""

import asyncio
import json
import shutil
from pathlib import Path

import framekeep
from framekeep.agent.lifecycle.open import open_session
from framekeep.agent.lifecycle.recorded import recorded_settings
from framekeep.agent.presets import make_settings
from framekeep.env_adapters.browser.server import folder_version
from framekeep.evaluation.verify import verify_run
from framekeep.memory.record import Record
from framekeep.shared.messages import ToolCall

GAMES = Path(__file__).parent / "games"


def play(controller, **arguments):
    return controller.call(ToolCall("call", "play", json.dumps(arguments)))


def test_a_gameworld_task_is_resumed_elsewhere_and_won(chromium, tmp_path, monkeypatch):
    monkeypatch.chdir(GAMES)
    run = tmp_path / "run"
    with open_session("gameworld:01_01", run, make_settings({"games_dir": "gameworld"})) as first:
        told = [first.prompt, play(first, plan="press_key(ArrowRight, 0.8)").text]
        told.append(play(first, action="press_key", key="Space").text)

    monkeypatch.chdir(tmp_path)
    with Record(run) as record:
        settings = recorded_settings(record)
    with open_session("gameworld:01_01", run, settings) as second:
        # The picture is twice the page's size, and this is the lamp's corner pixel.
        told.append(play(second, action="click", x=560, y=79).text)

    with framekeep.open_run(run) as played:
        assert [turn.action.name for turn in played.turns[1:]] == ["press_key", "wait", "click"]
        assert (played.score.end_reason, played.score.score) == ("win", 100)
    assert not any(secret in text for text in told for secret in ("01_", "game_state", "metrics"))


def test_a_run_kept_inside_the_games_folder_is_verified(chromium, tmp_path, monkeypatch):
    game = shutil.copytree(GAMES / "gamestore/games/game1", tmp_path / "game")
    monkeypatch.chdir(game)
    env = {"keys": ["Enter", "Space"], "mouse": False, "width": 480, "height": 320}
    (played,) = framekeep.run("web:.", out="runs", max_actions=4, env=env)["runs"]
    assert played["actions"] == 4

    folder = Path(played["path"]).resolve()
    monkeypatch.chdir(tmp_path)
    verdict = verify_run(folder)
    assert (verdict.ok, verdict.turns) == (True, 5)
    with Record(folder) as record:
        assert record.header.spec.version == folder_version(game)


def test_a_game_is_played_from_a_thread_whose_event_loop_runs(chromium, tmp_path):
    async def notebook_cell():
        with framekeep.start(
            "gameworld:01_01", out=tmp_path, games_dir=GAMES / "gameworld"
        ) as game:
            assert game.call("play", action="press_key", key="ArrowRight").ok
            return game.turn.number

    assert asyncio.run(notebook_cell()) == 1
