"""What all three providers must do alike, through the real SDKs and the strict server."""

import dataclasses
import datetime
import gc
import weakref

import numpy as np
import pytest

from framekeep.shared.errors import UsageError
from framekeep.shared.messages import Reply, ToolCall, ToolResult, UserMessage
from framekeep.shared.model import Fault
from tests.models.server import KEY, Answer, Broken, Call, Failure, Raw, Server
from tests.models.talk import PLAY, Talk, fault_of, make, pixels, through_json

pytestmark = pytest.mark.usefixtures("keys")


def test_a_reply_has_text_reasoning_and_several_calls(start):
    text = "Naïve \u2028 lines\r\nand 🙂"
    calls = [Call("play", {"action": "UP"}, "a"), Call("inspect", {}, "b")]
    server, talk = start([Answer(text, calls, "Hmm.")])
    reply = talk.ask()
    assert (reply.text, reply.reasoning, reply.stop) == (text, "Hmm.", "done")
    assert reply.calls == [
        ToolCall("a", "play", '{"action": "UP"}'),
        ToolCall("b", "inspect", "{}"),
    ]
    assert (server.seen[0].system, server.seen[0].tools) == ("Win.", ["play", "inspect"])
    assert talk.model.request_bytes == len(server.seen[0].raw)


def test_each_picture_arrives_whole_after_its_label(start):
    server, talk = start([Answer(calls=[Call("play"), Call("inspect")]), PLAY])
    talk.turn()
    talk.turn()
    images = server.seen[1].images
    assert [image.label for image in images] == ["t0 f0", "t1 f0", "t2 f0"]
    assert all(np.array_equal(image.pixels, pixels(turn)) for turn, image in enumerate(images))


def test_usage_counts_the_whole_prompt_and_the_cache_hits(start):
    server, talk = start(lambda seen: PLAY, price={"input": 1e6, "output": 0, "cache_read": 0})
    first, second = talk.turn().usage, talk.turn().usage
    assert [first.input_tokens, second.input_tokens] == [seen.tokens for seen in server.seen]
    assert (first.cache_read_tokens, second.cache_read_tokens) == (0, first.input_tokens)
    assert second.output_tokens > 1
    assert second.cost == second.input_tokens - first.input_tokens


def test_the_listed_price_is_used_and_an_unknown_one_is_not_zero(start, wire):
    _, talk = start([PLAY])
    cost = talk.ask().usage.cost
    assert (talk.model.priced, cost is not None) == (wire != "chat",) * 2
    assert cost != 0
    _, talk = start([PLAY], model_id="nonesuch")
    assert (talk.model.priced, talk.ask().usage.cost) == (False, None)


def test_a_resumed_conversation_sends_the_same_bytes(start, wire):
    server, talk = start(lambda seen: PLAY)
    for _ in range(3):
        talk.turn()
    talk.ask()
    resumed = Talk(make(wire, base_url=server.url(wire)))
    resumed.messages = [through_json(m) if isinstance(m, Reply) else m for m in talk.messages]
    resumed.ask()
    assert server.seen[-1].raw == server.seen[-2].raw
    assert server.seen[-1].raw.count(b"Thinking it over.") == 3


def test_pictures_are_drawn_once_on_one_connection_and_old_messages_are_let_go(start):
    server, talk = start(lambda seen: PLAY)
    for _ in range(4):
        talk.turn()
        Talk(talk.model, tools=()).ask()
    assert len(talk.drawn) == len(set(talk.drawn)) == 4
    assert server.connections == 1
    old = weakref.ref(talk.messages[0])
    talk.messages = [UserMessage(["A fresh context."])]
    talk.ask()
    gc.collect(0)
    assert old() is None


@pytest.mark.parametrize(
    "odd",
    [
        Answer(calls=[Call("play", '{"action": "U')]),
        Answer(
            calls=[Call("play", "[1]"), Call("play", '{"x": NaN}'), Call("play", '{"x":1e999}')]
        ),
        Answer(calls=[Call("play", id=""), Call("play", id="a"), Call("inspect", id="a")]),
        Answer(calls=[Call("tools.play"), Call("")]),
        Answer(reasoning=""),
        Answer(reasoning="Only a thought."),
        Answer(" \n", [Call("play")]),
        Answer("Half \ud83d", [Call("play", '{"action": "\\ud83d"}')], reasoning=""),
    ],
    ids=["broken", "no object", "ids", "names", "empty", "thought", "blank", "surrogate"],
)
def test_an_odd_reply_does_not_poison_later_requests(start, odd):
    server, talk = start([odd, odd, PLAY, PLAY])
    replies = [talk.turn() for _ in range(4)]
    assert [call.arguments for call in replies[0].calls] == [call.json for call in odd.calls]
    ids = [call.id for reply in replies for call in reply.calls]
    assert all(ids) and len(set(ids)) == len(ids)
    assert not server.rejections


def test_blank_and_failed_results_and_replies_from_elsewhere_are_accepted(start):
    server, talk = start([PLAY])
    talk.messages += [
        Reply("By hand.", [ToolCall("a", "play", "{}"), ToolCall("b", "play", "{}")]),
        UserMessage(["", "Now."], [ToolResult("a", True, [""]), ToolResult("b", False, ["No."])]),
    ]
    talk.ask()
    assert [said.text for said in server.seen[0].latest] == ["(nothing)", "No.", "Now."]


def test_a_question_needs_no_tools(start, wire):
    choice = {"type": "auto"} if wire == "anthropic" else "required"
    server, talk = start([Answer("Yes.")], request={"tool_choice": choice})
    talk.tools = ()
    assert talk.ask().text == "Yes."
    assert not server.seen[0].body.keys() & {"tools", "tool_choice", "cache_control"}


@pytest.mark.parametrize("stop", ["truncated", "refused"])
def test_a_reply_that_stopped_short_says_so(start, stop):
    _, talk = start([dataclasses.replace(PLAY, stop=stop)])
    reply = talk.ask()
    assert (reply.stop, reply.native) == (stop, None)
    assert reply.usage.input_tokens > 0


def test_a_rolling_history_is_accepted(start):
    server, talk = start(lambda seen: PLAY, {"allow_edits": True}, context_policy="rolling")
    for _ in range(3):
        talk.turn()
    del talk.messages[1:3]
    talk.ask()
    assert len(server.seen[-1].images) == 3


def test_an_edited_history_is_a_fault(start):
    _, talk = start(lambda seen: PLAY)
    talk.turn()
    talk.messages[0] = UserMessage(["Begin."])
    assert fault_of(talk).fault is Fault.BAD_HISTORY


FAULTS = {
    "rate_limit": Fault.RATE_LIMIT,
    "server": Fault.SERVER,
    "overloaded": Fault.OVERLOADED,
    "auth": Fault.AUTH,
    "quota": Fault.QUOTA,
    "no_model": Fault.REJECTED,
    "context": Fault.CONTEXT_LIMIT,
    "images": Fault.IMAGE_LIMIT,
    "bytes": Fault.SIZE_LIMIT,
    "history": Fault.BAD_HISTORY,
}


def test_each_error_is_classified_wherever_it_comes_and_is_asked_only_once(start):
    ways = (Failure, lambda kind: Failure(kind, under_200=True), lambda kind: Broken(kind, PLAY))
    server, talk = start([way(kind) for way in ways for kind in FAULTS])
    assert [fault_of(talk).fault for _ in server.script] == list(FAULTS.values()) * 3
    assert len(server.seen) == len(server.script)


@pytest.mark.parametrize(
    ("outcome", "fault"),
    [
        (Broken("cut", PLAY), Fault.CONNECTION),
        (Broken("silent", PLAY), Fault.INCOMPLETE),
        (Broken("stall", PLAY), Fault.STALLED),
        (Broken("pings", PLAY), Fault.STALLED),
        (Raw([]), Fault.INCOMPLETE),
        (Raw(['data: {"type": "mess']), Fault.INCOMPLETE),
        (Raw(["data: [1]"]), Fault.SERVER),
        (Raw("<html>Sign in</html>"), Fault.INCOMPLETE),
        (Raw("<html>\n<h1>\x1b[2JBad gateway</h1>\n</html>", 502), Fault.SERVER),
        (Raw({"error": {"code": 429, "message": "Slow down"}}), Fault.RATE_LIMIT),
        (Raw({"choices": [], "output": [], "content": []}), Fault.REJECTED),
    ],
)
def test_no_reply_without_its_ending(start, outcome, fault):
    _, talk = start([outcome], stall_seconds=0.15 if fault is Fault.STALLED else 30)
    assert fault_of(talk).fault is fault


def test_limits_and_waits_are_passed_on(start, wire):
    server, talk = start([Failure("rate_limit", {"Retry-After": "7"})])
    assert fault_of(talk).retry_after == 7
    server.max_tokens = 20
    assert fault_of(talk).limit == (None if wire == "openai" else 20)


def test_a_fault_that_stops_the_run_names_the_fix(start, wire):
    server, talk = start([Failure("no_model")])
    assert "model's id in --model" in str(fault_of(talk))
    server.key = "another"
    assert f"Check the key in {wire.upper()}_API_KEY" in str(fault_of(talk))


def test_a_server_that_is_gone_is_a_connection_fault(wire):
    with Server([]) as server:
        talk = Talk(make(wire, base_url=server.url(wire)))
    assert fault_of(talk).fault is Fault.CONNECTION


def test_secrets_in_the_base_url_stay_out_of_messages(wire):
    with Server([], key=None) as server:
        url = (
            server.url(wire).replace("//", "//me:hunter22@") + "/0123456789abcdefgh?key=opensesame"
        )
        message = str(fault_of(Talk(make(wire, base_url=url))))
    assert "No route" in message
    assert not any(secret in message for secret in ("hunter22", "0123456789ab", "opensesame"))


def test_a_key_as_a_file_leaves_it_and_a_query_in_the_url_both_work(wire, monkeypatch):
    monkeypatch.setenv(f"{wire.upper()}_API_KEY", f" {KEY}\r\n")
    with Server([PLAY]) as server:
        assert Talk(make(wire, base_url=server.url(wire) + "/?api-version=1")).ask().calls
    monkeypatch.setenv(f"{wire.upper()}_API_KEY", f"“{KEY}”")
    with pytest.raises(UsageError, match="characters that no key has"):
        make(wire, base_url=server.url(wire))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base_url": "localhost:8000"}, "--base-url is not a web address"),
        ({"base_url": "http://a:b:c"}, "--base-url is not a web address"),
        ({"request": {"stream": False}}, "fills in request.stream"),
        ({"request": {"day": datetime.date(2026, 1, 1)}}, "plain JSON"),
    ],
)
def test_bad_settings_are_refused_before_any_request(wire, settings, message):
    with pytest.raises(UsageError, match=message):
        make(wire, **settings)


def test_a_missing_key_names_its_variable(wire, monkeypatch):
    variable = "ANTHROPIC_API_KEY" if wire == "anthropic" else "OPENAI_API_KEY"
    monkeypatch.delenv(variable)
    with pytest.raises(UsageError, match=f"Set {variable}"):
        make(wire)


@pytest.mark.parametrize("wire", ["anthropic", "openai"])
def test_after_a_compaction_only_the_summary_and_what_follows_are_sent(start):
    server, talk = start(lambda seen: PLAY, context_policy="provider", context_tokens=50_000)
    for text in ["long " * 40_000, "short", "short"] * 2:
        talk.turn(text)
    talk.messages = [through_json(m) if isinstance(m, Reply) else m for m in talk.messages]
    talk.ask()
    assert [len(seen.images) for seen in server.seen] == [1, 2, 1, 2, 3, 1, 2]
    assert server.seen[-1].raw.count(b'"sealed"') == 1
    assert talk.model.request_bytes < 50_000
