"""CPU time of one request of 200 turns through each real SDK, with an in-process transport."""

import importlib
import io
import os
import random
import statistics
import time
from unittest import mock

import httpx2
import numpy as np
from PIL import Image

from benchmarks.server import PROVIDERS, stream_of
from framekeep.shared.messages import Message, Picture, ToolResult, ToolSpec, UserMessage
from framekeep.shared.model import Request
from framekeep.shared.settings import Settings

TURNS = 200
SAMPLES = 20
LONG_STREAM_EVENTS = 2_000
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

    model = importlib.import_module(f"framekeep.models.{name}").make(
        PROVIDERS[name], Settings(base_url="http://127.0.0.1"), httpx2.MockTransport(answer)
    )
    png = _board_png()
    messages: list[Message] = [UserMessage(["Begin."])]
    request = Request("How to play. " * 200, messages, lambda _: png, TOOLS, "run")
    seconds = []
    for turn in range(TURNS + SAMPLES):
        stream = stream_of(name, f"call_{turn}", "tool0", ARGUMENTS, thoughts=1, tokens=1000)
        start = time.process_time()
        reply = model.reply(request)
        seconds.append(time.process_time() - start)
        parts = ["One block moved left. " * 8, Picture(f"t{turn} f0", 512, 512, {})]
        messages += [reply, UserMessage(results=[ToolResult(reply.calls[0].id, True, parts)])]
    usual = statistics.mean(seconds[TURNS:])
    stream = stream_of(
        name, "call_last", "tool0", ARGUMENTS, thoughts=LONG_STREAM_EVENTS, tokens=1000
    )
    start = time.process_time()
    model.reply(request)
    extra = time.process_time() - start - usual
    model.close()
    return {
        f"{name}/: a request, ms": usual * 1e3,
        f"{name}/: its MB": model.request_bytes / 1e6,
        f"{name}/: each streamed event, microseconds": extra / LONG_STREAM_EVENTS * 1e6,
    }


def _board_png() -> bytes:
    """A 512x512 board of 32x32 random tiles, which is busier than most games."""
    tiles = np.frombuffer(random.Random(0).randbytes(1024), np.uint8).reshape(32, 32) % 16
    image = Image.fromarray(tiles).resize((512, 512), Image.Resampling.NEAREST)
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()
