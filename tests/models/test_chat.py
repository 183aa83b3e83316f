"""Chat Completions: whose key goes where, and the dialects of different servers."""

import json

import httpx2
import pytest

from framekeep.shared.errors import UsageError
from framekeep.shared.messages import ToolCall
from framekeep.shared.model import Fault
from tests.models.server import Raw
from tests.models.server.serve import sse
from tests.models.talk import PLAY, Talk, fault_of, make

pytestmark = pytest.mark.usefixtures("keys")

OPENROUTER = "https://openrouter.ai/api/v1"
USAGE = {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 10}}


@pytest.fixture
def wire():
    return "chat"


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def in_process(events=None, **settings):
    """A conversation that opens no socket, and the requests that it sends."""
    sent = []

    def answer(request):
        sent.append(request)
        stream = events or [chunk("stop", content="Hi"), USAGE]
        return httpx2.Response(200, content=b"".join(map(sse, stream)))

    return Talk(make("chat", transport=httpx2.MockTransport(answer), **settings)), sent


@pytest.mark.parametrize(
    ("base_url", "variables", "key"),
    [
        ("http://127.0.0.1:8000/v1", {}, None),
        ("http://127.0.0.1:8000/v1", {"CHAT_API_KEY": "mine"}, "mine"),
        ("http://127.0.0.1:8000/v1", {"OPENAI_BASE_URL": "http://127.0.0.1:9000/v1"}, None),
        ("https://openrouter.ai.example/v1", {}, None),
        (OPENROUTER, {"CHAT_API_KEY": "mine"}, "router"),
        (None, {"OPENAI_BASE_URL": OPENROUTER}, "router"),
        (None, {"OPENAI_BASE_URL": "http://127.0.0.1:8000/v1"}, "openai"),
        (None, {"CHAT_API_KEY": "mine"}, "openai"),
    ],
)
def test_a_key_goes_only_to_its_own_server(monkeypatch, base_url, variables, key):
    monkeypatch.delenv("CHAT_API_KEY")
    always = {"OPENAI_API_KEY": "openai", "OPENROUTER_API_KEY": "router"}
    always |= {"OPENAI_ADMIN_KEY": "admin", "OPENAI_ORG_ID": "org"}
    for name, value in (always | variables).items():
        monkeypatch.setenv(name, value)
    talk, sent = in_process(base_url=base_url)
    talk.ask()
    assert sent[0].headers.get("authorization") == (key and f"Bearer {key}")
    assert ("openai-organization" in sent[0].headers) == (key == "openai")


def test_a_local_server_needs_no_key_at_all(start, monkeypatch):
    monkeypatch.delenv("CHAT_API_KEY")
    monkeypatch.delenv("OPENAI_API_KEY")
    server, talk = start([PLAY], effort="low", max_output_tokens=99)
    assert talk.ask().calls
    assert (server.seen[0].body["reasoning_effort"], server.seen[0].body["max_tokens"]) == (
        "low",
        99,
    )


def test_openrouter_gets_its_own_fields_and_reports_the_cost(monkeypatch):
    with pytest.raises(UsageError, match="Set OPENROUTER_API_KEY"):
        in_process(base_url=OPENROUTER)
    monkeypatch.setenv("OPENROUTER_API_KEY", "router")
    events = [chunk("stop", content="Hi"), {"usage": {**USAGE["usage"], "cost": 0.25}}]
    settings = {"model_id": "anthropic/claude-new", "base_url": OPENROUTER, "effort": "high"}
    talk, sent = in_process(events, **settings)
    assert (talk.model.priced, talk.ask().usage.cost) == (True, 0.25)
    body = json.loads(sent[0].content)
    assert (body["reasoning"], body["cache_control"]) == ({"effort": "high"}, {"type": "ephemeral"})
    talk, _ = in_process(events, **settings, price={"input": 1000, "output": 0})
    assert talk.ask().usage.cost == 1


def test_openai_itself_is_priced_and_takes_the_newer_limit():
    talk, sent = in_process(model_id="gpt-6.2-sol", max_output_tokens=99)
    assert talk.ask().usage.cost == pytest.approx(0.0021)
    assert json.loads(sent[0].content)["max_completion_tokens"] == 99


def test_reasoning_goes_back_in_the_field_that_it_came_in(start):
    events = [chunk(reasoning_content="Hm"), chunk("stop", reasoning_content="m.", content="Hi")]
    server, talk = start([Raw([*events, "data: [DONE]"]), PLAY])
    assert talk.turn().reasoning == "Hmm."
    talk.ask()
    assert server.seen[1].body["messages"][2]["reasoning_content"] == "Hmm."


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_without_an_index_of_their_own_stay_apart_with_their_signatures(index):
    extra = {"google": {"thought_signature": "abc"}}
    pieces = [
        {"id": "a", "function": {"name": "play", "arguments": '{"x"'}, "extra_content": extra},
        {"function": {"arguments": ": 1}"}},
        {"id": "b", "function": {"name": "play", "arguments": {"x": 2}}},
    ]
    events = [chunk(tool_calls=[piece | index]) for piece in pieces]
    talk, sent = in_process([*events, chunk("stop"), USAGE], base_url="http://127.0.0.1/v1")
    assert talk.turn().calls == [
        ToolCall("a", "play", '{"x": 1}'),
        ToolCall("b", "play", '{"x": 2}'),
    ]
    talk.ask()
    calls = json.loads(sent[1].content)["messages"][2]["tool_calls"]
    assert [call.get("extra_content") for call in calls] == [extra, None]


@pytest.mark.parametrize(
    ("events", "fault"),
    [
        ([chunk(content="Hi"), "data: [DONE]"], Fault.INCOMPLETE),
        ([chunk(content="Hi"), USAGE], Fault.INCOMPLETE),
        ([chunk("abort", content="Hi"), USAGE], Fault.SERVER),
        ([{"choices": [{"error": {"code": 402, "message": "Pay"}}]}], Fault.QUOTA),
    ],
)
def test_endings_that_are_none(start, events, fault):
    _, talk = start([Raw(events)])
    assert fault_of(talk).fault is fault


def test_context_policies_that_cannot_work_are_refused():
    with pytest.raises(UsageError, match="no compaction"):
        make("chat", context_policy="provider")
    with pytest.raises(UsageError, match="Use anthropic/ID"):
        make("chat", "anthropic/claude-opus-5", context_policy="rolling")
