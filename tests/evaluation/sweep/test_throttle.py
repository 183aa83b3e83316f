"""What a sweep's runs share, through a real SDK."""

import dataclasses
import shutil
import time

import pytest

import framekeep
from framekeep.evaluation.sweep import execute
from framekeep.evaluation.sweep.plan import Job, make_plan
from framekeep.evaluation.sweep.request import read_request
from framekeep.evaluation.sweep.throttle import (
    Permit,
    RunReport,
    RunThrottle,
    SweepLost,
    SweepThrottle,
)
from framekeep.inspect_tools.toolbox.handles import Crop
from framekeep.shared.model import Fault, ModelFault
from framekeep.shared.settings import Settings
from tests.evaluation.sweeps import contents, ends, invoke, progress_of
from tests.games import CORRIDOR
from tests.models.server import KEY, Answer, Call, Failure, Server

RIGHT = Answer(calls=[Call("play", {"action": "RIGHT"})])
LONG = Answer("word " * 300)
PRICE = {"input": 100, "output": 100}


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT_API_KEY", KEY)

    def sweep(server, **settings):
        player = {"model": "chat/local-model", "base_url": server.url("chat")}
        return framekeep.run(CORRIDOR, **{"out": tmp_path} | player | settings)

    return sweep


def test_the_dollar_limit_stops_all_runs_until_it_is_raised(sweep, tmp_path):
    settings = {"repeats": 3, "price": PRICE}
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


def test_an_arm_that_played_without_a_price_counts_at_the_one_given_later(sweep):
    paid = {"price": PRICE}
    with Server(lambda seen: RIGHT) as server:
        [pilot] = sweep(server, max_actions=1, arms={"local": {}})["runs"]
        assert pilot["usage"]["cost"] is None

        def paid_run(local):
            arms = {"local": local, "paid": paid}
            return sweep(server, max_actions=1, max_total_cost=0.01, arms=arms)["runs"][1]

        assert paid_run({})["end_message"].startswith("local/")
        assert paid_run(paid)["end_message"] == "max_total_cost=0.01"
        assert paid_run({"price": {"input": 0, "output": 0}})["actions"] == 1
    assert len(server.seen) == 2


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


def planned(tmp_path, **settings):
    """A sweep whose runs have each played one action."""
    values = {"envs": CORRIDOR, "out": tmp_path, "max_actions": 1, **settings}
    plan = make_plan(read_request(values))
    execute.play_sweep(plan)
    return plan


def test_a_rate_limit_on_one_run_holds_back_those_on_the_same_server(tmp_path):
    with Server(lambda seen: RIGHT) as one, Server(lambda seen: RIGHT) as other:
        arms = {name: {"base_url": s.url("chat")} for name, s in (("a", one), ("b", other))}
        plan = planned(tmp_path, model="chat/m", repeats=2, arms=arms)
    first, elsewhere, second, _ = plan.jobs
    throttle = SweepThrottle(plan)
    throttle.permit(first, RunReport(pause=600))
    assert 500 < throttle.permit(second, RunReport()).wait <= 600
    assert throttle.permit(elsewhere, RunReport()).wait == 0

    # Nobody waits for a pause that outlasts the sweep.
    throttle = SweepThrottle(dataclasses.replace(plan, deadline=time.time() + 300))
    assert throttle.permit(first, RunReport(pause=600)).refusal.reason == "deadline"
    assert throttle.refusal(elsewhere) is None


def test_a_run_sleeps_until_its_permit_comes_without_a_wait(tmp_path):
    permits, reports = [Permit(wait=0.01), Permit(), Permit(), Permit()], []
    job = Job("a", tmp_path, CORRIDOR, 1, "", Settings(model="chat/m"))
    throttle = RunThrottle(job, lambda report: reports.append(report) or permits.pop(0))
    throttle.admit_request()
    throttle.admit_retry(ModelFault(Fault.RATE_LIMIT, ""), 7)
    throttle.admit_retry(ModelFault(Fault.SERVER, ""), 7)
    assert reports == [RunReport(), RunReport(), RunReport(pause=7), RunReport()]


@pytest.mark.parametrize("jobs", [None, 2])
def test_a_sweep_stops_when_its_folder_is_renamed(sweep, tmp_path, jobs):
    out, renamed = tmp_path / "out", tmp_path / "renamed"

    def answer(seen):
        if server.seen[2:3] and seen is server.seen[2]:
            out.rename(renamed)
        return RIGHT

    settings = {"repeats": 4, "price": PRICE, "max_total_cost": 1000, "max_actions": 3}
    with Server(answer) as server:
        with pytest.raises(SweepLost, match="new name as --out"):
            sweep(server, out=out, jobs=jobs, **settings)
        assert len(server.seen) <= 2 + (jobs or 1) and not list(out.rglob("run.sqlite"))
        assert ends(sweep(server, out=renamed, **settings)) == ["max_actions"] * 4
        assert len(server.seen) == 12


@pytest.mark.parametrize("parts", [{}, {"model": ["chat/a", "chat/b"]}])
def test_a_run_admitted_just_before_a_rename_makes_no_folder(sweep, tmp_path, monkeypatch, parts):
    out, renamed = tmp_path / "out", tmp_path / "renamed"
    permit = SweepThrottle.permit

    def permit_then_rename(*arguments):
        given = permit(*arguments)
        if not renamed.exists():
            out.rename(renamed)
        return given

    monkeypatch.setattr(SweepThrottle, "permit", permit_then_rename)
    with Server([]) as server, pytest.raises(SweepLost, match="new name as --out"):
        sweep(server, out=out, **parts)
    assert not out.exists() and not server.seen


def test_a_sweep_with_a_dollar_limit_stops_when_a_runs_spending_is_gone(sweep, tmp_path):
    def answer(seen):
        [database] = tmp_path.glob("*/run.sqlite")
        shutil.rmtree(database.parent)
        return RIGHT

    with Server(answer) as server, pytest.raises(SweepLost, match="has spent cannot be read"):
        sweep(server, repeats=3, price=PRICE, max_total_cost=1000)
    assert len(server.seen) == 1


def test_the_deadline_stops_runs_that_can_go_on_later(sweep, tmp_path, monkeypatch):
    now = time.time

    def answer(seen):
        if len(server.seen) == 2:
            monkeypatch.setattr(time, "time", lambda: now() + 7200)
        return RIGHT

    with Server(answer) as server:
        line = ["run", CORRIDOR, "--model", "chat/local-model", "--base-url", server.url("chat")]
        line += ["--repeats", 2, "--max-actions", 3, "--set", "deadline=1h", "--out", tmp_path]
        stopped = invoke(*line)
        assert (stopped.exit_code, len(server.seen)) == (0, 2)
        assert "deadline is reached" in stopped.stderr
        assert [
            progress_of(run.parent).last_event.reason for run in tmp_path.glob("*/run.sqlite")
        ] == ["deadline"]
        assert ends(sweep(server, repeats=2, max_actions=3, deadline="1h")) == ["max_actions"] * 2
        assert len(server.seen) == 6


def test_no_retry_is_waited_for_past_the_deadline(sweep):
    with Server([RIGHT, Failure("server", {"retry-after": "600"})]) as server:
        assert ends(sweep(server, deadline=300)) == ["deadline"]


def test_what_a_tool_spends_within_one_call_counts_at_once(sweep, monkeypatch):
    def ask_again_and_again(self, args):
        return [self.context.ask("Answer.", "What is this?").text for _ in range(50)]

    def answer(seen):
        return Answer(calls=[Call("crop", Crop.example)]) if seen.body.get("tools") else LONG

    monkeypatch.setattr(Crop, "run", ask_again_and_again)
    with Server(answer) as server:
        price = {"input": 0, "output": 1000}
        [run] = sweep(server, tools=["crop"], price=price, max_total_cost=2)["runs"]
    assert run["end_reason"] == "max_total_cost" and len(server.seen) > 3
    assert 2 <= run["usage"]["cost"] < 3
