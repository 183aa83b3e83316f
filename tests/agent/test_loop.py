import itertools
from dataclasses import replace

import pytest

from framekeep.memory.schema import CallEvent, HandoffEvent, ReplyEvent, RetryEvent
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.errors import EndReason
from framekeep.shared.messages import Picture, Reply, ToolCall, Usage, UserMessage
from framekeep.shared.model import Fault, ModelFault
from tests.games import CORRIDOR
from tests.players import Scripted, call, calling, run_loop

RIGHT = calling("play", action="RIGHT")
SAVE = calling(CHECKPOINT, guide="go right", working_memory="on the way")


def walker(request):
    return SAVE if request.handoff else RIGHT


def in_turn(*replies):
    """These replies or faults, and then the walker's."""
    queue = list(replies)

    def script(request):
        reply = queue.pop(0) if queue else walker(request)
        if isinstance(reply, Exception):
            raise reply
        return reply

    return Scripted(script)


def parts(request):
    said = [message for message in request.messages if isinstance(message, UserMessage)]
    return [p for m in said for p in (*(p for r in m.results for p in r.parts), *m.parts)]


def pictures(request):
    return [part.label for part in parts(request) if isinstance(part, Picture)]


def text(request):
    return "\n".join(part for part in parts(request) if isinstance(part, str))


def causes(record):
    return [event.cause for event in record.events(HandoffEvent)]


def test_history_only_grows_at_its_end_and_the_tools_stay_fixed(tmp_path):
    model = Scripted(walker)
    assert run_loop(CORRIDOR, tmp_path, model).end_reason == EndReason.WIN
    assert len(model.requests) == 11
    for before, after in itertools.pairwise(model.requests):
        assert len(after.messages) == len(before.messages) + 2
        assert all(a is b for a, b in zip(before.messages, after.messages, strict=False))
        assert (after.system, after.tools) == (before.system, before.tools)


def test_reported_usage_brings_the_handoff_and_the_fresh_context_has_all_it_needs(tmp_path):
    def script(request):
        return replace(walker(request), usage=Usage(1000 * len(request.messages), 10))

    model = Scripted(script)
    record = run_loop(CORRIDOR, tmp_path, model, context_tokens=7500)
    assert (record.end_reason, causes(record)) == (EndReason.WIN, ["checkpoint"] * 2)
    fresh = model.requests[5]
    assert len(fresh.messages) == 1
    assert pictures(fresh) == ["t4 f0"]
    for expected in ("go right", "on the way", "t4 RIGHT", "RIGHT*4"):
        assert expected in text(fresh)


def test_no_request_holds_more_pictures_than_the_limit(tmp_path):
    look = calling("inspect", views=[{"turn": 0}] * 16)
    model = in_turn(RIGHT, look)
    record = run_loop(CORRIDOR, tmp_path, model, context_images=4)
    assert record.end_reason == EndReason.WIN
    assert "not shown" in text(model.requests[2])
    assert max(len(pictures(request)) for request in model.requests) == 4


def test_request_bytes_bring_the_handoff(tmp_path):
    def script(request):
        model.request_bytes = 10_000 * len(request.messages)
        return walker(request)

    model = Scripted(script)
    assert causes(run_loop(CORRIDOR, tmp_path, model, context_bytes=100_000)) == ["checkpoint"] * 2


def test_a_model_that_will_not_write_the_summary_gets_a_fresh_context(tmp_path):
    record = run_loop(CORRIDOR, tmp_path, Scripted(lambda request: RIGHT), context_images=8)
    refusals = [event.cause for event in record.events(CallEvent) if not event.result.ok]
    assert (record.end_reason, causes(record)) == (EndReason.WIN, ["no_checkpoint"])
    assert refusals == ["handoff_due"] * 3


def test_a_context_too_small_for_one_exchange_still_makes_progress(tmp_path):
    record = run_loop(CORRIDOR, tmp_path, Scripted(walker), context_tokens=10)
    assert (record.end_reason, len(causes(record))) == (EndReason.WIN, 10)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("I give up."), EndReason.NO_TOOL_CALLS),
        (calling("play", action="FLY"), EndReason.BAD_CALLS),
        (Reply(calls=[ToolCall("id", "play", "{")]), EndReason.BAD_CALLS),
        (calling("write_guide", content="x" * 600), EndReason.MAX_ARGUMENT_BYTES),
    ],
)
def test_a_model_that_gets_nothing_done_is_nudged_renewed_and_stopped(tmp_path, reply, reason):
    model = Scripted(lambda request: reply)
    record = run_loop(CORRIDOR, tmp_path, model, max_argument_bytes=500)
    assert (record.end_reason, record.last_turn) == (reason, 0)
    assert (len(model.requests), len(causes(record))) == (10, 1)


def test_a_truncated_reply_is_recorded_but_stays_out_of_the_history(tmp_path):
    cut = Reply(calls=[ToolCall("id", "play", '{"action": "JU')], stop="truncated")
    model = in_turn(RIGHT, cut)
    record = run_loop(CORRIDOR, tmp_path, model)
    assert (record.end_reason, record.count(ReplyEvent)) == (EndReason.WIN, 12)
    assert "cut off" in text(model.requests[2])
    assert all(getattr(m, "stop", "done") == "done" for m in model.requests[-1].messages)


def test_a_paused_reply_is_sent_back_with_nothing_added(tmp_path):
    model = in_turn(Reply("...", stop="paused"))
    assert run_loop(CORRIDOR, tmp_path, model).end_reason == EndReason.WIN
    assert model.requests[1].messages[-1].stop == "paused"


def test_several_plays_in_one_reply_stop_as_a_plan_does(tmp_path):
    moves = [call("play", action=name) for name in ("RIGHT", "LEFT", "LEFT", "JUMP")]
    model = in_turn(Reply(calls=[*moves, call("read_guide")]))
    record = run_loop(CORRIDOR, tmp_path, model)
    results = model.requests[1].messages[-1].results
    assert [result.ok for result in results] == [True, True, True, False, True]
    assert "Skipped" in results[3].text
    assert "JUMP" not in [turn.label for turn in record.turns()]


@pytest.mark.parametrize(
    ("limit", "reason", "requests"),
    [
        ({"max_tokens": 300}, EndReason.MAX_TOKENS, 3),
        ({"max_cost": 1.0}, EndReason.MAX_COST, 4),
        ({"max_idle_calls": 7}, EndReason.MAX_IDLE_CALLS, 7),
        ({"max_seconds": 1e-9}, EndReason.MAX_TIME, 0),
        ({"max_actions": 0}, EndReason.MAX_ACTIONS, 0),
    ],
)
def test_each_limit_has_its_end_reason(tmp_path, limit, reason, requests):
    model = Scripted(lambda request: replace(calling("history"), usage=Usage(90, 10, cost=0.25)))
    assert run_loop(CORRIDOR, tmp_path, model, **limit).end_reason == reason
    assert len(model.requests) == requests


def test_retries_back_off_honour_retry_after_and_are_bounded(tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    busy, limited = (
        ModelFault(Fault.SERVER, "500"),
        ModelFault(Fault.RATE_LIMIT, "429", retry_after=30),
    )
    record = run_loop(CORRIDOR, tmp_path, in_turn(limited, RIGHT, *[busy] * 4), retries=3)
    assert (record.end_reason, record.last_turn) == (EndReason.MODEL_ERROR, 1)
    assert waits == pytest.approx([30, 1.75, 3.5, 7], rel=0.15)
    assert [event.wait for event in record.events(RetryEvent)] == waits


def test_an_unexpected_image_limit_is_kept_from_then_on(tmp_path):
    refused = []

    def script(request):
        if len(pictures(request)) > 3:
            refused.append(request)
            raise ModelFault(Fault.IMAGE_LIMIT, "too many")
        return walker(request)

    record = run_loop(CORRIDOR, tmp_path, Scripted(script))
    assert (record.end_reason, len(refused)) == (EndReason.WIN, 1)
    assert set(causes(record)) == {"checkpoint"}


def test_an_unexpected_token_limit_does_not_cost_the_notes(tmp_path):
    def script(request):
        if len(request.messages) > 7:
            raise ModelFault(Fault.CONTEXT_LIMIT, "too long")
        return replace(walker(request), usage=Usage(1000 * len(request.messages), 10))

    record = run_loop(CORRIDOR, tmp_path, Scripted(script))
    assert (record.end_reason, causes(record)[0]) == (EndReason.WIN, "checkpoint")
    assert record.note("GUIDE.md") == "go right"


def test_after_a_rewind_the_model_is_told_what_it_played(tmp_path):
    model = in_turn(RIGHT, calling("play", plan="RIGHT*3"), ModelFault(Fault.CONTEXT_LIMIT, "long"))
    run_loop(CORRIDOR, tmp_path, model)
    assert model.requests[3].handoff
    assert "t2 RIGHT\nt3 RIGHT\nt4 RIGHT" in text(model.requests[3])


def test_one_large_reply_does_not_shrink_the_context_for_good(tmp_path):
    large = Reply(calls=[call("read_pixels", views=[{"rows": 64, "columns": 64}])] * 200)
    model = in_turn(RIGHT, large, ModelFault(Fault.CONTEXT_LIMIT, "long"))
    record = run_loop(CORRIDOR, tmp_path, model)
    assert (record.end_reason, causes(record)) == (EndReason.WIN, ["checkpoint"])
    assert len(text(model.requests[2])) < 120_000


def test_a_server_that_rejects_every_history_stops_the_run(tmp_path):
    def script(request):
        if len(request.messages) > 1:
            raise ModelFault(Fault.BAD_HISTORY, "no")
        return RIGHT

    record = run_loop(CORRIDOR, tmp_path, Scripted(script))
    assert (record.end_reason, record.last_turn) == (EndReason.MODEL_ERROR, 4)


@pytest.mark.parametrize("keep", [None, "", "null"])
def test_a_guide_written_beside_the_checkpoint_is_kept(tmp_path, keep):
    both = [call("write_guide", content="rules"), call(CHECKPOINT, guide=keep, working_memory="x")]
    model = Scripted(lambda request: Reply(calls=both) if request.handoff else RIGHT)
    assert run_loop(CORRIDOR, tmp_path, model, context_images=8).note("GUIDE.md") == "rules"


def test_a_billed_failure_counts_and_a_wait_past_the_time_limit_is_not_begun(tmp_path):
    fault = ModelFault(Fault.RATE_LIMIT, "429", retry_after=600, usage=Usage(5, 7, cost=0.5))
    record = run_loop(CORRIDOR, tmp_path, in_turn(fault), max_seconds=300)
    assert (record.end_reason, record.usage()) == (EndReason.MAX_TIME, Usage(5, 7, cost=0.5))


def test_a_token_limit_is_not_silently_void_without_usage(tmp_path):
    record = run_loop(CORRIDOR, tmp_path, Scripted(walker), max_tokens=1000)
    assert (record.end_reason, record.usage().estimated_requests) == (EndReason.MAX_TOKENS, 1)


def test_one_reply_without_usage_does_not_void_a_dollar_limit(tmp_path):
    counted = replace(RIGHT, usage=Usage(90, 10, cost=0.25))
    record = run_loop(CORRIDOR, tmp_path, in_turn(counted, RIGHT, *[counted] * 3), max_cost=0.7)
    usage = record.usage()
    assert (record.end_reason, usage.estimated_requests) == (EndReason.MAX_COST, 1)
    assert usage.estimated_cost == pytest.approx(usage.cost - 0.75) and usage.estimated_cost > 0


def test_a_bug_in_a_tool_is_a_tool_error(tmp_path, monkeypatch):
    monkeypatch.setattr("framekeep.inspect_tools.history.attempts", lambda *_: 1 / 0)
    model = in_turn(calling("history", view="attempts"))
    assert run_loop(CORRIDOR, tmp_path, model).end_reason == EndReason.WIN
    assert "ZeroDivisionError" in text(model.requests[1])


def test_a_model_that_refuses_even_a_fresh_context_ends_the_run(tmp_path):
    full = ModelFault(Fault.CONTEXT_LIMIT, "too long")
    record = run_loop(CORRIDOR, tmp_path, in_turn(RIGHT, full, full, full))
    assert (record.end_reason, causes(record)) == (EndReason.CONTEXT_TOO_SMALL, ["context_limit"])


def test_a_rolling_context_drops_its_oldest_exchanges(tmp_path):
    model = Scripted(walker)
    record = run_loop(CORRIDOR, tmp_path, model, preset="ladder-2-images", context_images=4)
    assert (record.end_reason, causes(record)) == (EndReason.WIN, [])
    assert pictures(model.requests[-1]) == ["t0 f0", "t8 f0", "t9 f0", "t10 f0"]
