"""No request is free: the ways in which real servers report spending, or fail to."""

import os
import random
import threading
from dataclasses import replace

import pytest

import framekeep
from framekeep.memory.schema import EndEvent, ReplyEvent
from framekeep.models import anthropic
from framekeep.shared.errors import EndReason
from framekeep.shared.model import Fault
from framekeep.shared.notices import told
from tests.models import noise
from tests.models.runs import (
    GO,
    error,
    notices,
    player,
    retries,
    troubled,
    unreadable,
    usages,
    with_usage,
    without_finish_reason,
    without_usage,
)
from tests.models.server import MODELS, Answer, Broken, Call, Edited, Failure, Server
from tests.models.talk import PLAY, fault_of

FLAT = {"input": 10, "output": 50, "cache_read": 10, "cache_write": 10}
chat = pytest.mark.parametrize("wire", ["chat"])
claude = pytest.mark.parametrize("wire", ["anthropic"])


@chat
@pytest.mark.parametrize(
    "hidden",
    [
        {"total_tokens": 13_020},
        {"completion_tokens_details": {"reasoning_tokens": 10_000}},
        {"completion_tokens": "10020"},
    ],
)
def test_hidden_thinking_is_charged(start, hidden):
    counts = {"prompt_tokens": 3_000, "completion_tokens": 20} | hidden
    _, talk = start([Edited(PLAY, with_usage(**counts))], price=FLAT)
    usage = talk.ask().usage
    assert (usage.output_tokens, usage.cost, usage.estimated_requests) == (10_020, 0.531, 0)


@pytest.mark.parametrize(
    ("fields", "cost"),
    [
        ({"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": 5, "is_byok": False, "cost_details": {"upstream_inference_cost": 5}}, 5),
        ({"cost": {"total_cost": 5}}, 5),
        ({"cost_in_usd_ticks": 5 * 10**10}, 5),
    ],
)
def test_a_reported_cost_counts_in_any_form_and_a_lower_price_does_not_hide_it(start, fields, cost):
    _, talk = start([Edited(PLAY, with_usage(**fields))], price={"input": 0, "output": 0})
    assert talk.ask().usage.cost == cost


@chat
def test_with_no_price_a_reply_without_cost_is_charged_as_the_dearest_one_was(start):
    _, talk = start([Edited(PLAY, with_usage(cost=2)), Edited(PLAY, without_usage)])
    first, second = talk.turn().usage, talk.turn().usage
    assert (first.cost, first.estimated_cost) == (2, 0)
    assert 2 < second.cost == second.estimated_cost < 20


@claude
def test_input_that_a_cut_stream_had_reported_counts_against_the_limit(play):
    with Server(lambda seen: Broken("cut", GO)) as server:
        one = play(server, retries=0, price=FLAT).usage()
        assert one.input_tokens == server.seen[0].tokens and one.cost > 0
        record = play(server, price=FLAT, max_cost=2.5 * one.input_tokens * 10 / 1e6)
    assert record.end_reason is EndReason.MAX_COST
    assert len(server.seen) <= 3


def test_only_a_request_that_the_model_may_have_worked_on_is_charged(start):
    free = [Failure("rate_limit"), Failure("overloaded", under_200=True), Failure("server")]
    paid = [Broken("silent", PLAY), Broken("overloaded", PLAY), error(504, "Gateway timeout")]
    server, talk = start([*free, *paid], price=FLAT)
    assert [fault_of(talk).usage for _ in free] == [None] * 3
    for _ in paid:
        usage = fault_of(talk).usage
        assert usage.input_tokens >= server.seen[-1].tokens
        assert usage.estimated_cost == usage.cost > 0


@claude
def test_ctrl_c_does_not_lose_what_the_request_had_used(play, monkeypatch):
    def interrupted(self, events):
        next(events)
        raise KeyboardInterrupt

    with Server(player) as server:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(anthropic.Messages, "read", interrupted)
            play(server, steps=1)
        usage = play(server, steps=1).usage()
    assert usage.input_tokens >= sum(seen.tokens for seen in server.seen)
    assert (len(server.seen), usage.estimated_requests) == (2, 1)


@claude
def test_null_iterations_and_zeros_from_a_gateway_erase_nothing(start):
    edit = with_usage(iterations=None, input_tokens=0, cache_creation_input_tokens=0)
    server, talk = start([Edited(PLAY, edit)])
    assert talk.ask().usage.input_tokens == server.seen[0].tokens


def test_a_reply_that_we_cannot_read_is_paid_for_and_not_asked_for_again(play):
    with Server(lambda seen: Edited(GO, unreadable)) as server:
        record = play(server, price=FLAT)
    assert (record.end_reason, len(server.seen)) == (EndReason.MODEL_ERROR, 1)
    assert "Framekeep could not read" in record.last_event(EndEvent).message
    assert record.usage().input_tokens == server.seen[0].tokens and record.usage().counted


@chat
def test_a_server_that_is_silent_while_it_thinks_is_given_longer_each_time(start):
    _, talk = start(lambda seen: Edited(PLAY, seconds=0.25), stall_seconds=0.1, price=FLAT)
    for _ in range(2):
        fault = fault_of(talk)
        assert fault.fault is Fault.STALLED and fault.usage.cost > 0
    talk.model.settings = talk.model.settings.model_copy(update={"stall_seconds": 0.2})
    assert talk.ask().calls  # It would not be, within 0.2 s.


@chat
def test_stalls_stop_a_run_before_its_retries_are_spent(play):
    with Server(lambda seen: Edited(GO, seconds=60)) as server:
        record = play(server, stall_seconds=0.01)
    assert record.end_reason is EndReason.MODEL_ERROR
    assert len(retries(record)) == 4


@chat
def test_a_reply_without_usage_is_estimated_and_the_sweep_goes_on(play, caplog):
    with Server(troubled(Edited(GO, without_usage))) as server:
        record = play(server, price=FLAT, as_sweep=True, max_cost=5, max_total_cost=5)
    assert (record.end_reason, notices(record)) == (EndReason.WIN, ["estimated"])
    estimate = list(record.events(ReplyEvent))[2].reply.usage
    assert server.seen[2].tokens <= estimate.input_tokens < 1.5 * server.seen[2].tokens
    assert (record.usage().estimated_requests, record.usage().estimated_cost) == (1, estimate.cost)
    assert caplog.text.count("cautious estimate") == 1


@claude
def test_a_price_without_cache_prices_does_not_charge_reads_as_input(play):
    with Server(player) as server:
        record = play(server, price={"input": 4, "output": 20})
    usage = record.usage()
    listed = usage.cache_read_tokens * 0.2 + usage.cache_write_tokens * 5 + usage.output_tokens * 20
    assert usage.cost == pytest.approx(listed / 1e6)
    assert notices(record) == ["no cache price"]


def ttls(server):
    return [seen.body["cache_control"].get("ttl") for seen in server.seen]


@claude
def test_after_a_slow_reply_the_cache_is_kept_for_an_hour_also_on_resuming(play, monkeypatch):
    def script(seen):
        if len(server.seen) == 2:
            monkeypatch.setattr(anthropic, "SLOW_SECONDS", 0)
        return GO

    with Server(script) as server:
        play(server, max_actions=3)
        monkeypatch.setattr(anthropic, "SLOW_SECONDS", 150)
        last = play(server).last_event(ReplyEvent).reply.usage
    assert ttls(server) == [None, None, "1h", "1h"]
    dollars = last.cache_read_tokens * 0.2 + last.cache_write_tokens * 8 + last.output_tokens * 20
    assert last.cost == pytest.approx(dollars / 1e6)


@claude
def test_a_gateway_without_the_hour_cache_is_not_asked_for_it_again(play, monkeypatch):
    monkeypatch.setattr(anthropic, "SLOW_SECONDS", 0)
    with Server(lambda seen: error(400, "ttl?") if ttls(server)[-1] else GO) as server:
        assert play(server).end_reason is EndReason.WIN
    assert ttls(server) == [None, "1h", None, None, None]


@claude
@pytest.mark.parametrize(
    "hour", [{"cache_ttl": "1h"}, {"request": {"cache_control": {"ttl": "1h"}}}]
)
def test_a_run_can_be_resumed_with_an_hour_of_cache(play, hour):
    with Server(player) as server:
        play(server, max_actions=2)
        assert play(server, **hour).end_reason is EndReason.WIN
    assert ttls(server) == [None, None, "1h", "1h"]


@chat
@pytest.mark.parametrize("hits", [True, False])
def test_a_long_run_without_cache_hits_is_warned_of(play, hits):
    edit = list if hits else with_usage(prompt_tokens_details=None)
    with Server(lambda seen: Edited(replace(GO, text="On. " * 2400), edit)) as server:
        assert notices(play(server, steps=10)) == ([] if hits else ["no cache hits"])


@chat
def test_claude_behind_a_gateway_gets_cache_marks_unless_they_are_refused(start):
    server, talk = start(lambda seen: PLAY, model_id="claude-opus-5-6")
    for _ in range(3):
        talk.turn()
    system, *_, last = server.seen[-1].body["messages"]
    assert "cache_control" in system["content"][-1] and "cache_control" in last["content"][-1]
    assert server.seen[-1].raw.count(b"cache_control") == 2

    server, talk = start([error(400, "Extra inputs are not permitted"), PLAY], model_id="claude")
    assert fault_of(talk).fault is Fault.ADAPTED
    assert talk.ask().calls and b"cache_control" not in server.seen[-1].raw


class Bill:
    """A server's script that draws faults by lot, and keeps what it reported for each request."""

    def __init__(self, seed, *, stops_runs=True):
        self.dollars = []
        self._stops_runs = stops_runs
        self._random = random.Random(seed)
        self._lock = threading.Lock()

    def __call__(self, seen):
        with self._lock:
            self.dollars.append(0.0)
            entry, pick = len(self.dollars) - 1, self._random.choice
            answer = pick(
                [
                    *[player(seen)] * 3,
                    replace(
                        GO, stop=pick(["truncated", "refused"]) if self._stops_runs else "done"
                    ),
                    Answer('<tool_call>{"name": "play", "arguments": {}}</tool_call>'),
                    Answer(calls=[Call("play", "{")]),
                ]
            )
            if self._random.random() < 0.15:
                return Failure(pick(["rate_limit", "context" if self._stops_runs else "server"]))
            upstream = {"upstream_inference_cost": self._random.uniform(0, 0.1)}
            forms = [
                list,
                without_usage,
                with_usage(iterations=None),
                with_usage(cost=self._random.uniform(0, 0.1)),
                with_usage(cost=0.001, is_byok=True, cost_details=upstream),
            ]
            if seen.wire != "anthropic":
                forms.append(with_usage(total_tokens=seen.tokens + self._random.randrange(2_000)))
            kept, failure = self._random.random(), {"error": {"code": 502, "message": "Lost"}}
            endings = [
                *[list] * 6,
                without_finish_reason,
                unreadable if self._stops_runs else list,
                lambda events: events[: int(kept * len(events))],
                lambda events: [*events[:-1], failure],
                lambda events: [*events[:-2], failure, *events[-2:]],
                lambda events: [*events[:-1], 'data: {"typ'],
            ]
            form, ending = pick(forms), pick(endings)

        def edit(events):
            events = ending(form(events))
            self.dollars[entry] = reported_dollars(events)
            return events

        return Edited(answer, edit)


def reported_dollars(events):
    """The most that a stream says it cost, at the price FLAT or in dollars."""
    counts = {}
    for usage in usages(events):
        counts |= {name: count for name, count in usage.items() if count}
    prompt = sum(
        n for name, n in counts.items() if name.endswith(("input_tokens", "prompt_tokens"))
    )
    answer = counts.get("output_tokens", 0) + counts.get("completion_tokens", 0)
    answer = max(answer, counts.get("total_tokens", 0) - prompt)
    named = counts.get("cost", 0) + counts.get("cost_details", {}).get("upstream_inference_cost", 0)
    return max(named, (prompt * FLAT["input"] + answer * FLAT["output"]) / 1e6)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FRAMEKEEP_FAULT_SEEDS", 2))))
def test_any_mix_of_faults_is_paid_for_and_passes_the_limit_by_one_request_at_most(
    play, wire, seed
):
    bill, limit = Bill(f"{wire} {seed}"), 0.5
    with Server(bill) as server:
        settings = {"steps": 1000, "price": FLAT, "max_cost": limit}
        while (record := play(server, **settings)).end_reason.failed:
            assert record.end_reason is not EndReason.CRASHED and len(server.seen) < 500
    assert record.end_reason is EndReason.MAX_COST
    assert record.usage().cost >= sum(bill.dollars) - 1e-9
    assert sum(bill.dollars[:-1]) < limit


@chat
def test_the_jobs_of_a_sweep_pass_its_limit_by_one_request_each(wire, keys, tmp_path, caplog):
    told.clear()
    bill, limit, jobs = Bill(1, stops_runs=False), 0.8, 2
    with Server(bill) as server:
        summary = framekeep.run(
            [f"py:{noise.__file__}:Noise"],
            out=tmp_path,
            model=MODELS[wire],
            base_url=server.url(wire),
            env={"steps": 1000},
            price=FLAT,
            retries=30,
            retry_seconds=0,
            repeats=jobs,
            jobs=jobs,
            max_total_cost=limit,
        )
    assert {run["end_reason"] for run in summary["runs"]} == {"max_total_cost"}
    assert summary["groups"][0]["usage"]["cost"] >= sum(bill.dollars) - 1e-9
    assert sum(bill.dollars) < limit + jobs * max(bill.dollars)
    assert len(caplog.messages) == len(set(caplog.messages)) > 0  # The workers' warnings, once.
