"""The watchdog times each question to the game, and nothing else."""

import time

import pytest

import framekeep
from framekeep.shared import game_clock
from tests.evaluation.sweeps import ends, game, walk_right
from tests.games import CORRIDOR
from tests.models.server import KEY, MODELS, Answer, Call, Failure, Server

HANG_SECONDS = 3
WATCHED = {"jobs": 1, "hang_seconds": HANG_SECONDS}
RIGHT = Answer(calls=[Call("play", {"action": "RIGHT"})])


@pytest.fixture
def game_times(monkeypatch):
    """What a worker would report, in order."""
    reports = []
    monkeypatch.setattr(game_clock, "listeners", [reports.append])
    return reports


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    return lambda server: {"model": MODELS["anthropic"], "base_url": server.url("anthropic")}


def test_a_slow_model_after_a_paused_reply_is_not_blamed_on_the_game(tmp_path, provider):
    def answer(seen):
        if seen.messages[-1].role != "assistant":
            return Answer("So", stop="pause_turn")
        time.sleep(HANG_SECONDS + 2)
        return RIGHT

    with Server(answer) as server:
        result = framekeep.run(CORRIDOR, out=tmp_path, max_actions=1, **WATCHED, **provider(server))
    assert (ends(result), len(server.seen)) == (["max_actions"], 2)


def test_the_game_never_has_the_time_while_a_model_is_asked(tmp_path, provider, game_times):
    look = Answer(calls=[Call("history")])
    paused = Answer("So", stop="pause_turn")
    script = [RIGHT, paused, look, Answer("Hm."), Failure("overloaded"), RIGHT]
    at_each_request = []

    def answer(seen):
        at_each_request.append((len(game_times), game_times[-1]))
        return script.pop(0)

    with Server(answer) as server:
        framekeep.run(CORRIDOR, out=tmp_path, max_actions=2, retry_seconds=0, **provider(server))
    first, *later = at_each_request
    # Between the two actions, the game's time neither ran nor started.
    assert later == [(later[0][0], False)] * 5
    assert first[1] is False and first[0] < later[0][0]


def test_each_step_of_a_resumes_replay_is_timed_alone(tmp_path, monkeypatch):
    settings = {"out": tmp_path / "out", "model": walk_right(tmp_path)}
    framekeep.run(game("Slow"), max_actions=10, **settings)
    monkeypatch.setenv("STEP_SECONDS", str(HANG_SECONDS / 5))
    assert ends(framekeep.run(game("Slow"), **WATCHED, **settings)) == ["win"]


@pytest.mark.parametrize("method", ["__init__", "validate"])
def test_a_hang_outside_a_step_is_caught_too(tmp_path, monkeypatch, method):
    monkeypatch.setenv("HANGS_IN", method)
    settings = {"out": tmp_path / "out", "model": walk_right(tmp_path)}
    [run] = framekeep.run(game("HangsElsewhere"), **WATCHED, **settings)["runs"]
    assert run["end_reason"] == "environment_error" and "hang_seconds" in run["end_message"]


def test_a_pause_within_a_step_stops_the_games_time_and_then_starts_it_anew(game_times):
    with game_clock.game_time():
        game_clock.pause(0)
    assert game_times == [True, False, True, False]
