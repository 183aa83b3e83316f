"""What a sweep's runs share, through a real SDK."""

import threading
import time

import pytest

import framekeep
from framekeep.evaluation.sweep.progress import Watcher
from framekeep.evaluation.sweep.throttle import SiblingRuns, SweepThrottle
from framekeep.memory.schema import RetryEvent
from tests.evaluation.sweeps import contents, ends, progress_of, wait_for
from tests.games import CORRIDOR
from tests.models.server import KEY, Answer, Call, Failure, Server

RIGHT = Answer(calls=[Call("play", {"action": "RIGHT"})])


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT_API_KEY", KEY)

    def sweep(server, **settings):
        player = {"model": "chat/local-model", "base_url": server.url("chat")}
        return framekeep.run(CORRIDOR, out=tmp_path, **player, **settings)

    return sweep


def test_the_dollar_limit_stops_all_runs_until_it_is_raised(sweep, tmp_path):
    settings = {"repeats": 3, "price": {"input": 100, "output": 100}}
    with Server(lambda seen: RIGHT) as server:
        whole_run = sweep(server, **settings | {"repeats": 1})["runs"][0]["usage"]["cost"]
        limit = 1.5 * whole_run
        result = sweep(server, **settings, max_total_cost=limit)
        assert ends(result) == ["win", "max_total_cost", "missing"]
        spent = result["groups"][0]["usage"]["cost"]
        last_reply = progress_of(result["runs"][1]["path"]).context_tokens * 100 / 1e6
        assert limit <= spent < limit + 1.5 * last_reply

        asked, before = len(server.seen), contents(tmp_path)
        assert sweep(server, **settings, max_total_cost=limit) == result
        assert (len(server.seen), contents(tmp_path)) == (asked, before)

        assert ends(sweep(server, **settings, max_total_cost=10 * limit)) == ["win"] * 3
        assert len(server.seen) == 33


@pytest.mark.parametrize("fault", ["auth", "quota"])
def test_a_bad_key_or_spent_quota_stops_the_other_runs_resumably(sweep, fault):
    outcomes = [RIGHT, Failure(fault)]
    with Server(lambda seen: outcomes.pop(0) if outcomes else RIGHT) as server:
        assert ends(sweep(server, repeats=3)) == [fault] * 3
        assert len(server.seen) == 2
        assert ends(sweep(server, repeats=3, max_actions=2)) == ["max_actions"] * 3


def test_another_model_plays_on_when_one_has_no_quota(tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT_API_KEY", KEY)
    with Server(lambda seen: Failure("quota") if seen.body["model"] == "a" else RIGHT) as server:
        settings = {"model": ["chat/a", "chat/b"], "base_url": server.url("chat"), "repeats": 2}
        result = framekeep.run(CORRIDOR, out=tmp_path, max_actions=1, **settings)
    assert ends(result) == ["quota", "max_actions"] * 2


def test_a_rate_limit_on_one_run_holds_back_the_others(sweep, tmp_path):
    began = time.time()
    with Server([Failure("rate_limit", {"retry-after": "2"}), RIGHT]) as server:
        settings = {"max_actions": 1, "retry_seconds": 0}
        thread = threading.Thread(target=sweep, args=[server], kwargs=settings)
        thread.start()
        folder = wait_for(lambda: next(tmp_path.glob("*/run.sqlite"), None)).parent
        retry = wait_for(lambda: (now := progress_of(folder)) and now.just(RetryEvent))
        SweepThrottle(tmp_path / "other", SiblingRuns(began, [folder], [], None), Watcher())()
        assert time.time() >= retry.time + 2
        thread.join()
