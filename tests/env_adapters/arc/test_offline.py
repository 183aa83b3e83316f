"""The toolkit's traps, through the real toolkit and the controller."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from flask import Flask, request

from framekeep.agent.presets import make_settings
from framekeep.env_adapters.arc import library
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.memory.record import Record
from framekeep.shared.errors import RunStopped, UsageError
from framekeep.shared.game import Action, State
from tests.env_adapters.arc import kit
from tests.env_adapters.arc.servers import serving_app
from tests.players import playing

CLICK = Action("ACTION6", {"x": 1, "y": 1})


@pytest.fixture(params=["false", "true"])
def player(request, games, tmp_path, monkeypatch):
    monkeypatch.setenv("ONLY_RESET_LEVELS", request.param)
    with playing("arc:wk01", tmp_path / "run", games_dir=games) as player:
        yield player


def refused_for_free(player, words, **arguments):
    before = player.record.last_turn
    result = player.play(**arguments)
    assert not result.ok and words in result.text
    assert player.record.last_turn == before


def test_reset_is_refused_wherever_it_would_restart_the_game(player):
    refused_for_free(player, "at its start", action="RESET")
    assert player.play(action="ACTION4").ok and player.play(action="RESET").ok
    refused_for_free(player, "at its start", action="RESET")
    player.play(plan="A4 A4")
    refused_for_free(player, "at its start", action="RESET")
    player.play(plan="A4 RESET RESET")
    assert (player.record.last_turn, player.record.latest.levels_completed) == (6, 1)


def test_bad_actions_cost_nothing(player):
    refused_for_free(player, "not available", action="ACTION1")
    refused_for_free(player, "off the picture", action="ACTION6", x=512, y=0)
    refused_for_free(player, "off the picture", action="ACTION6", x=0, y=-1)
    refused_for_free(player, "needs", action="ACTION6", x=3)


def test_only_reset_follows_game_over(player):
    player.play(plan="A4 A4")
    player.play(action="ACTION5")
    refused_for_free(player, "attempt is over", action="ACTION4")
    assert player.play(action="RESET").ok
    assert (player.record.latest.state, player.record.latest.levels_completed) == (State.PLAYING, 1)


def test_nothing_follows_a_win(player):
    for length in (2, 3, 4):
        player.play(plan=f"A4*{length}")
    refused_for_free(player, "is over", action="RESET")


def test_a_click_lands_on_its_column_and_row(player):
    player.play(action="ACTION6", x=511, y=8)
    assert np.argwhere(player.record.frame(1) == 9).tolist() == [[1, 63]]


def test_each_game_has_its_own_seeded_randomness(games):
    def started(seed):
        env = make_environment(kit.ENV, make_settings({"games_dir": games}))
        env.reset(seed)
        return env

    ours = np.random.get_state()[1].copy()
    one, same, other = started(0), started(0), started(1)
    sparkles = [env.step(CLICK).frames[0][0, :32].tolist() for env in (one, same, other, one)]
    generator = np.random.RandomState(0)
    expected = [generator.randint(0, 16, 32).tolist() for _ in range(2)]
    assert [sparkles[0], sparkles[3]] == expected and sparkles[0] == sparkles[1] != sparkles[2]
    assert np.array_equal(np.random.get_state()[1], ours)


WATCHED = """
import json, os, sys
def forbid(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(99)
sys.addaudithook(forbid)
import framekeep
result = framekeep.run("arc:wk01", out="out", games_dir=sys.argv[1], model=sys.argv[2])
print(json.dumps([result["rhae"], os.environ.get("FROM_DOTENV")]))
"""


def test_the_toolkits_variables_change_nothing_and_it_prints_nothing(games, tmp_path):
    for name in (".env", ".env.example"):
        (tmp_path / name).write_text("OPERATION_MODE=competition\nFROM_DOTENV=1\n")
    done = subprocess.run(
        [sys.executable, "-c", WATCHED, games, kit.replay_of(kit.WINDING, tmp_path)],
        cwd=tmp_path,
        env=os.environ | {"OPERATION_MODE": "competition", "ONLY_RESET_LEVELS": "true"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [pytest.approx(kit.WINDING_SCORE), None]


def test_a_game_that_fails_says_why(tmp_path):
    games = kit.write_games(tmp_path / "games")
    (games / "wk01/0123abcd/walk.py").write_text("import a_missing_module")
    with pytest.raises(RunStopped, match="a_missing_module"):
        kit.our_play(games, kit.SHORTEST, tmp_path / "run")


def test_the_record_holds_the_version_and_baselines(games, tmp_path):
    with Record(kit.our_play(games, kit.SHORTEST, tmp_path / "run")) as record:
        spec = record.header.spec
    assert (spec.version, spec.baselines, spec.levels) == (kit.WALK, kit.BASELINES, 3)


def test_names(games, tmp_path):
    def resolved(name, folder=games, **env):
        return resolve_environments([name], make_settings({"games_dir": folder, "env": env}))

    assert resolved("arc:WK01") == resolved(kit.ENV) == [kit.ENV]
    assert resolved("arc:all") == [f"arc:{kit.STROLL}", kit.ENV]
    with pytest.raises(UsageError, match=r"Did you mean arc:wk01\?"):
        resolved("arc:wk1")
    with pytest.raises(UsageError, match="holds no ARC game"):
        resolved("arc:wk01", tmp_path)
    with pytest.raises(UsageError, match=r"env\.mode"):
        resolved("demo:all", mode="online")


@pytest.fixture
def publisher(monkeypatch):
    """The routes from which the toolkit downloads. Yields the set of games that lack a source."""
    app, broken = Flask("publisher"), set()
    known = {game_id[:4]: kit.metadata(game_id) for game_id in (kit.WALK, kit.STROLL)}
    app.get("/api/games/anonkey", endpoint="key")(lambda: {"api_key": "anonymous"})
    app.get("/api/games", endpoint="all")(
        lambda: list(known.values())[: 1 if request.headers["X-Api-Key"] == "anonymous" else None]
    )
    app.get("/api/games/<name>", endpoint="one")(lambda name: known.get(name, ("no game", 404)))
    app.get("/api/games/<game_id>/source", endpoint="source")(
        lambda game_id: ("", 500) if game_id in broken else kit.SOURCE.read_text()
    )
    with serving_app(app) as address:
        monkeypatch.setenv("ARC_BASE_URL", address)
        yield broken


def test_games_are_downloaded_once(publisher, monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("OPERATION_MODE", "competition")
    monkeypatch.setenv("ARC_API_KEY", "not-a-real-key")
    monkeypatch.setattr("framekeep.env_adapters.arc.adapter.PUBLIC_SET_SIZE", 2)
    settings = make_settings({})
    assert resolve_environments(["arc:wk01"], settings) == [kit.ENV]
    assert len(resolve_environments(["arc:all"], settings)) == 2
    assert library.download_folder().is_relative_to(tmp_path)
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a second download"))
    assert len(resolve_environments(["arc:all"], settings)) == 2
    with playing("arc:st02", tmp_path / "run") as player:
        assert player.play(action="ACTION4").ok
    assert capfd.readouterr().out == ""


def test_a_short_list_is_not_kept_as_the_whole(publisher, monkeypatch, caplog):
    settings = make_settings({})
    assert resolve_environments(["arc:all"], settings) == [kit.ENV]
    assert "1 of the 25 public games" in caplog.text and "ARC_API_KEY" in caplog.text
    monkeypatch.setenv("ARC_API_KEY", "not-a-real-key")
    publisher.add(kit.STROLL)
    assert resolve_environments(["arc:all"], settings) == [kit.ENV]
    publisher.clear()
    publisher.add(kit.WALK)  # It is not fetched again.
    assert len(resolve_environments(["arc:all"], settings)) == 2


def test_an_older_version_keeps_its_id_and_takes_no_newer_baselines(publisher, caplog):
    settings, older = make_settings({}), "arc:wk01-00000001"
    assert resolve_environments([older], settings) == [older]
    assert "older version" in caplog.text
    assert resolve_environments(["arc:wk01"], settings) == [kit.ENV]
    assert resolve_environments(["arc:wk01-00000002"], settings)
    assert resolve_environments(
        ["arc:wk01"], make_settings({"games_dir": library.download_folder()})
    ) == [kit.ENV]
    assert not make_environment(older, settings).spec.baselines
    assert make_environment(kit.ENV, settings).spec.baselines


def test_a_failed_download_leaves_no_half_game(publisher):
    publisher.add(kit.WALK)
    for name in ("arc:wk01", "arc:zz99"):
        with pytest.raises(UsageError, match=f"Could not download {name}.*--games-dir"):
            resolve_environments([name], make_settings({}))
    assert library.scan(library.download_folder()) == []


def test_no_network_is_one_line():
    with pytest.raises(UsageError, match=r"Could not download arc:wk01 \(ConnectionError\)"):
        resolve_environments(["arc:wk01"], make_settings({}))
