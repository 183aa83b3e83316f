"""Streams built from the SDKs' own types, with every optional field null."""

import pytest
from anthropic.types import beta
from openai.types import responses
from openai.types.chat import ChatCompletionChunk

from framekeep.shared.messages import ToolCall
from tests.models.server import Raw
from tests.models.talk import PLAY

ARGUMENTS = '{"action": "UP"}'


def typed(kind, **required):
    """The SDK checks the fields given, and fills in all others, at every depth, with null."""
    return kind.model_validate(required).model_dump(mode="json", by_alias=True)


def anthropic_stream(counted):
    usage = {"input_tokens": 100 * counted, "output_tokens": 1 * counted}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    yield typed(
        beta.BetaRawMessageStartEvent, type="message_start", message={**message, "usage": usage}
    )
    call = {"type": "tool_use", "id": "a", "name": "play", "input": {}}
    blocks = [
        ({"type": "compaction"}, {"type": "compaction_delta"}),
        ({"type": "text", "text": ""}, {"type": "text_delta", "text": "Up."}),
        (call, {"type": "input_json_delta", "partial_json": ARGUMENTS}),
    ]
    for index, (block, delta) in enumerate(blocks):
        start, piece = beta.BetaRawContentBlockStartEvent, beta.BetaRawContentBlockDeltaEvent
        yield typed(start, type="content_block_start", index=index, content_block=block)
        yield typed(piece, type="content_block_delta", index=index, delta=delta)
    final = {"output_tokens": 10 * counted}
    yield typed(beta.BetaRawMessageDeltaEvent, type="message_delta", delta={}, usage=final)
    yield typed(beta.BetaRawMessageStopEvent, type="message_stop")


def openai_stream(counted):
    text = {"type": "output_text", "text": "Up.", "annotations": []}
    items = [
        {"type": "reasoning", "id": "r", "summary": []},
        {
            "type": "message",
            "id": "m",
            "role": "assistant",
            "status": "completed",
            "content": [text],
        },
        {"type": "function_call", "call_id": "a", "name": "play", "arguments": ARGUMENTS},
    ]
    for index, item in enumerate(items):
        place = {"output_index": index, "sequence_number": index}
        done = responses.ResponseOutputItemDoneEvent
        yield typed(done, type="response.output_item.done", item=item, **place)
    response = {"id": "r", "object": "response", "created_at": 0, "model": "m", "output": items}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    if counted:
        response["usage"] = {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 10,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 110,
        }
    completed = responses.ResponseCompletedEvent
    yield typed(completed, type="response.completed", response=response, sequence_number=3)


def chat_stream(counted):
    head = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    deltas = [
        {},
        {"content": "Up."},
        {"tool_calls": [{"index": 0}]},
        {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "play"}}]},
        {"tool_calls": [{"index": 0, "function": {"arguments": ARGUMENTS}}]},
        {"tool_calls": [{"index": 0, "function": {}}]},
    ]
    for delta in deltas:
        yield typed(ChatCompletionChunk, **head, choices=[{"index": 0, "delta": delta}])
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    usage |= {"prompt_tokens_details": {}, "completion_tokens_details": {}}
    yield typed(ChatCompletionChunk, **head, choices=[], usage=usage if counted else None)
    yield "data: [DONE]"


@pytest.mark.parametrize("counted", [True, False])
def test_a_stream_of_nulls_is_read_and_can_be_sent_back(start, wire, counted):
    stream = {"anthropic": anthropic_stream, "openai": openai_stream, "chat": chat_stream}[wire]
    server, talk = start([Raw(list(stream(counted))), PLAY])
    reply = talk.turn()
    assert (reply.text, reply.stop) == ("Up.", "done")
    assert reply.calls == [ToolCall("a", "play", ARGUMENTS)]
    assert reply.usage.counted == counted and reply.usage.input_tokens > 0
    assert not counted or (reply.usage.input_tokens, reply.usage.output_tokens) == (100, 10)
    assert talk.ask().calls and b"null" not in server.seen[1].raw
