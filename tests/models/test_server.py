"""The strict server really rejects: each test spoils one thing in a request that it accepted."""

import copy
import json

import httpx2
import pytest

from tests.models.server import KEY, Answer, Call, Server
from tests.models.talk import Talk, fault_of, make

pytestmark = pytest.mark.usefixtures("keys")

PATHS = {"anthropic": "/v1/messages", "openai": "/responses", "chat": "/chat/completions"}
IMAGE_PART = {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}
REMOVE, SWAP = object(), object()

# (path in the body, new value, what the error says). SWAP exchanges an item with the next.
SPOILED = {
    "anthropic": [
        ("messages.0.content.2", REMOVE, "signature"),
        ("system.0.text", "Lose.", "signature"),
        ("tools.1", REMOVE, "signature"),
        ("messages.1.content.0.thinking", "Edited.", "signature"),
        ("messages.2.content.1", REMOVE, "No tool output"),
        ("messages.2.content.0", SWAP, "No tool call found"),
        ("messages.2.content.0", {"type": "text", "text": "Hi"}, "must come first"),
        ("messages.1.content.2.id", "a", "unique"),
        ("messages.1.content.1.input", "{", "must be an object"),
        ("messages.1.content", [{"type": "thinking"}], "final block"),
        ("messages.1.content", [], "non-empty"),
        ("messages.2.content.0.content.0.text", " ", "non-empty"),
        ("messages.2.content.0.content.2.source.data", "AAAA", "process image"),
        ("messages.2.content.0.label", "x", "Unknown parameter"),
        ("tool_choice", {"type": "any"}, "forced"),
        ("thinking", {"type": "disabled"}, "only adaptive"),
        ("thinking.block_binding", {}, "beta header"),
        ("temperature", 0, "Unknown parameter"),
        ("tools.0.input_schema.anyOf", [{}], "union"),
        ("tools.0.input_schema.properties.action.type", "text", "Invalid schema"),
    ],
    "openai": [
        ("input.0.content.2", REMOVE, "could not be verified"),
        ("input.1.encrypted_content", "part", "could not be verified"),
        ("input.1.encrypted_content", REMOVE, "not found"),
        ("input.2", {"role": "user", "content": "Hi"}, "required following item"),
        ("input.5", REMOVE, "No tool output"),
        ("input.4", SWAP, "No tool call found"),
        ("input.2.name", "a.b", "Invalid name"),
        ("input.4.output.0.type", "text", "Invalid value"),
        ("tools.0.strict", REMOVE, "strict"),
        ("prompt_cache_key", "k" * 65, "too long"),
        ("max_tokens", 5, "Unknown parameter"),
    ],
    "chat": [
        ("messages.1.content.2", REMOVE, "signature"),
        ("messages.2.reasoning_details.0.text", "Edited.", "signature"),
        ("messages.3.content", [IMAGE_PART], "only allowed"),
        ("messages.4", SWAP, "No tool output"),
        ("messages.3", SWAP, "No tool call found"),
        ("messages.2.tool_calls.0.function.arguments", '{"a', "Failed to parse"),
        ("messages.2", {"role": "assistant", "content": ""}, "must not be empty"),
        ("messages.5.content.0.text", "\ud83d", "Malformed"),
        ("tools", [], "empty array"),
        ("input", [], "Unknown parameter"),
    ],
}


def spoil(body, path, value):
    place = body = copy.deepcopy(body)
    *steps, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    for step in steps:
        place = place[step]
    if value is REMOVE:
        del place[last]
    elif value is SWAP:
        place[last], place[last + 1] = place[last + 1], place[last]
    else:
        place[last] = value
    return body


@pytest.fixture
def accepted(start, wire):
    """A server, the second request of a conversation, and a way to send a body to it."""
    server, talk = start(lambda seen: Answer(calls=[Call("play", id="a"), Call("inspect", id="b")]))
    talk.turn()
    talk.ask()
    headers = {"authorization": f"Bearer {KEY}", "anthropic-version": "2023-06-01"}
    headers["content-type"] = "application/json"
    with httpx2.Client(base_url=server.url(wire), headers=headers) as client:
        yield (
            server,
            server.seen[1].body,
            lambda body: client.post(PATHS[wire], content=json.dumps(body)),
        )


def test_a_spoiled_request_is_rejected_for_the_right_reason(accepted, wire):
    _, body, send = accepted
    assert send(body).status_code == 200
    for path, value, reason in SPOILED[wire]:
        response = send(spoil(body, path, value))
        assert response.is_error and reason in response.text, path


@pytest.mark.parametrize(
    ("limit", "value", "status"),
    [("max_images", 2, 400), ("max_tokens", 50, 400), ("max_bytes", 9000, 413), ("key", "k", 401)],
)
def test_limits_are_enforced(accepted, limit, value, status):
    server, body, send = accepted
    setattr(server, limit, value)
    assert send(body).status_code == status
    assert (len(server.seen), len(server.rejections)) == (2, 1)


def test_a_failed_assertion_in_a_script_fails_the_test():
    def script(seen):
        assert seen.system == "Lose."

    with pytest.raises(AssertionError, match="Lose"), Server(script) as server:
        fault_of(Talk(make("chat", base_url=server.url("chat"))))
