"""CPU time of one request of 200 turns through each real SDK, with an in-process transport."""

import io
import json
import os
import random
import statistics
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import httpx2
import numpy as np
from PIL import Image

from framekeep.models import anthropic, chat, openai
from framekeep.shared.messages import Message, Picture, ToolResult, ToolSpec, UserMessage
from framekeep.shared.model import Request
from framekeep.shared.settings import Settings

TURNS = 200
SAMPLES = 20
LONG_STREAM_EVENTS = 2_000
PROVIDERS = {
    "anthropic": (anthropic, "claude-opus-5-6"),
    "openai": (openai, "gpt-6.2-sol"),
    "chat": (chat, "local-model"),
}
THOUGHT = "The block moved one tile left, so the door should open next. " * 5
SIGNATURE = "s" * 1_200
ARGUMENTS = '{"action": "ACTION1"}'
PROPERTIES = {f"field{i}": {"type": "string", "description": "About it. " * 8} for i in range(6)}
TOOLS = [
    ToolSpec(f"tool{i}", "What it does. " * 20, {"type": "object", "properties": PROPERTIES})
    for i in range(9)
]


def measure() -> dict[str, float]:
    """For each provider: a whole `reply` at 200 turns, its size, and one more streamed event."""
    figures = {}
    with mock.patch.dict(os.environ, ANTHROPIC_API_KEY="unused", OPENAI_API_KEY="unused"):
        for name in PROVIDERS:
            figures |= _measure(name)
    return figures


def _measure(name: str) -> dict[str, float]:
    stream = b""

    def answer(_: httpx2.Request) -> httpx2.Response:
        return httpx2.Response(200, content=stream, headers={"content-type": "text/event-stream"})

    module, model_id = PROVIDERS[name]
    model = module.make(
        model_id, Settings(base_url="http://127.0.0.1"), httpx2.MockTransport(answer)
    )
    png = _board_png()
    messages: list[Message] = [UserMessage(["Begin."])]
    request = Request("How to play. " * 200, messages, lambda _: png, TOOLS, "run")
    seconds = []
    for turn in range(TURNS + SAMPLES):
        stream = stream_of(name, f"call_{turn}", "tool0", ARGUMENTS)
        start = time.process_time()
        reply = model.reply(request)
        seconds.append(time.process_time() - start)
        parts = ["One block moved left. " * 8, Picture(f"t{turn} f0", 512, 512, {})]
        messages += [reply, UserMessage(results=[ToolResult(reply.calls[0].id, True, parts)])]
    usual = statistics.mean(seconds[TURNS:])
    stream = stream_of(name, "call_last", "tool0", ARGUMENTS, LONG_STREAM_EVENTS)
    start = time.process_time()
    model.reply(request)
    extra = time.process_time() - start - usual
    model.close()
    return {
        f"{name}_request_ms": usual * 1e3,
        f"{name}_request_mb": model.request_bytes / 1e6,
        f"{name}_event_us": extra / LONG_STREAM_EVENTS * 1e6,
    }


def _board_png() -> bytes:
    """A 512x512 board of 32x32 random tiles, which is busier than most games."""
    tiles = np.frombuffer(random.Random(0).randbytes(1024), np.uint8).reshape(32, 32) % 16
    image = Image.fromarray(tiles).resize((512, 512), Image.Resampling.NEAREST)
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def stream_of(name: str, call_id: str, tool: str, arguments: str, pieces: int = 1) -> bytes:
    """A provider's streamed reply: `pieces` of thought, then one call. It reports no usage."""
    wire = {"anthropic": _messages, "openai": _responses, "chat": _chat}[name]
    events = wire(call_id, tool, arguments, pieces)
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


def _messages(call_id: str, tool: str, arguments: str, pieces: int) -> Iterator[dict[str, Any]]:
    thinking = {"type": "thinking", "thinking": "", "signature": SIGNATURE}
    call = {"type": "tool_use", "id": call_id, "name": tool, "input": json.loads(arguments)}
    delta = {"type": "thinking_delta", "thinking": THOUGHT}
    yield {"type": "message_start", "message": {"usage": {"input_tokens": 0}}}
    yield {"type": "content_block_start", "index": 0, "content_block": thinking}
    yield from [{"type": "content_block_delta", "index": 0, "delta": delta}] * pieces
    yield {"type": "content_block_start", "index": 1, "content_block": call}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}
    yield {"type": "message_stop"}


def _responses(call_id: str, tool: str, arguments: str, pieces: int) -> Iterator[dict[str, Any]]:
    summary = [{"type": "summary_text", "text": THOUGHT}]
    reasoning = {"type": "reasoning", "summary": summary, "encrypted_content": SIGNATURE}
    call = {"type": "function_call", "call_id": call_id, "name": tool, "arguments": arguments}
    yield from [{"type": "response.reasoning_summary_text.delta", "delta": THOUGHT}] * pieces
    yield {"type": "response.output_item.done", "item": reasoning}
    yield {"type": "response.output_item.done", "item": call}
    yield {"type": "response.completed", "response": {"usage": {"input_tokens": 0}}}


def _chat(call_id: str, tool: str, arguments: str, pieces: int) -> Iterator[dict[str, Any]]:
    call = {"index": 0, "id": call_id, "function": {"name": tool, "arguments": arguments}}
    yield from [{"choices": [{"delta": {"reasoning_content": THOUGHT}}]}] * pieces
    yield {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    yield {"choices": [], "usage": {"prompt_tokens": 0}}
