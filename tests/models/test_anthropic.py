import dataclasses

import pytest

from framekeep.shared.errors import UsageError
from framekeep.shared.model import Fault
from tests.models.server import KEY, Answer, Call
from tests.models.talk import PLAY, fault_of, make

pytestmark = pytest.mark.usefixtures("keys")

EPHEMERAL = {"type": "ephemeral"}


@pytest.fixture
def wire():
    return "anthropic"


def test_the_request_asks_for_thinking_effort_and_caching(start):
    server, talk = start([PLAY], effort="xhigh", max_output_tokens=999)
    talk.ask()
    body = server.seen[0].body
    assert body["thinking"] == {"type": "adaptive", "display": "summarized"}
    assert (body["output_config"], body["max_tokens"]) == ({"effort": "xhigh"}, 999)
    assert body["cache_control"] == body["system"][0]["cache_control"] == EPHEMERAL


def test_extra_fields_are_merged_and_none_removes_one(start):
    extra = {"thinking": {"display": "omitted"}, "cache_control": None, "betas": ["one", "two"]}
    server, talk = start([PLAY], request=extra)
    talk.ask()
    assert server.seen[0].body["thinking"] == {"type": "adaptive", "display": "omitted"}
    assert b"cache_control" not in server.seen[0].raw
    assert server.seen[0].headers["anthropic-beta"] == "one,two"


def test_an_hour_of_caching_is_set_on_every_mark_and_priced(start):
    server, talk = start([PLAY], request={"cache_control": {"ttl": "1h"}})
    usage = talk.ask().usage
    assert server.seen[0].body["system"][0]["cache_control"] == {**EPHEMERAL, "ttl": "1h"}
    assert usage.cost == pytest.approx((usage.input_tokens * 8 + usage.output_tokens * 20) / 1e6)


def test_a_long_exchange_gets_a_mark_where_the_last_request_ended(start):
    server, talk = start([PLAY, Answer(calls=[Call("play")] * 12), PLAY, PLAY])
    for _ in range(4):
        talk.turn()
    marked = [
        [
            i
            for i, said in enumerate(seen.body["messages"])
            if "cache_control" in said["content"][-1]
        ]
        for seen in server.seen
    ]
    assert marked == [[], [], [2], []]


@pytest.mark.parametrize("model_id", ["claude-haiku-4-5-20251001", "claude-sonnet-4-20250514"])
def test_an_older_model_gets_no_adaptive_thinking_and_fewer_pictures(start, model_id):
    server, talk = start([PLAY], model_id=model_id)
    talk.ask()
    assert "thinking" not in server.seen[0].body
    assert (talk.model.max_images, make("anthropic", "claude-opus-4-6").max_images) == (100, 600)


def test_the_other_stop_reasons(start):
    stops = ["pause_turn", "schema_enforcement_failed", "model_context_window_exceeded"]
    server, talk = start([Answer("So", stop=stop) for stop in stops])
    paused = talk.ask()
    talk.messages.append(paused)
    assert (paused.stop, talk.ask().stop) == ("paused", "truncated")
    assert server.seen[1].messages[-1].text == "So"
    assert fault_of(talk).fault is Fault.CONTEXT_LIMIT


def test_native_keeps_only_what_the_reply_does_not(start):
    _, talk = start([dataclasses.replace(PLAY, reasoning=""), PLAY])
    assert talk.ask().native is None
    assert talk.ask().native["blocks"][-1] == {"type": "tool_use"}


def test_a_compaction_is_billed(start):
    server, talk = start(lambda seen: PLAY, context_policy="provider", context_tokens=50_000)
    talk.turn("long " * 40_000)
    assert talk.ask().usage.input_tokens == server.seen[1].tokens + 100


def test_a_token_will_do_for_a_key(start, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    _, talk = start([PLAY])
    assert talk.ask().calls


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"effort": "hihg"}, "Did you mean high"),
        ({"context_policy": "provider", "context_tokens": 49_999}, "Raise --context-tokens"),
        ({"context_policy": "provider", "model_id": "claude-haiku-4-5"}, "cannot compact"),
    ],
)
def test_what_the_api_cannot_do_is_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        make("anthropic", **settings)
