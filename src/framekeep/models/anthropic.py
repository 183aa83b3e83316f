"""`anthropic/ID`: the Messages API."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

import anthropic

from framekeep.models.pricing import cost_of
from framekeep.models.provider import Endpoint, Provider, Transport, read_key, read_url
from framekeep.models.wire import (
    Draw,
    JsonDict,
    base64_png,
    content,
    ended_early,
    json_bytes,
    merged,
    replayable,
)
from framekeep.shared.errors import UsageError
from framekeep.shared.messages import Picture, Reply, ToolCall, Usage, UserMessage
from framekeep.shared.model import Fault, Model, ModelFault, Request
from framekeep.shared.settings import Settings

OLDER = re.compile(r"claude-(3|[a-z]+-4-([015]\b|\d{8}))")
"""Models with a 200K window and no adaptive thinking."""
DEFAULT_OUTPUT_TOKENS = 64_000
LOWEST_COMPACTION_TRIGGER = 50_000
CACHE_LOOKBACK_BLOCKS = 20
THINKING = ("thinking", "redacted_thinking")
BETAS = {"rolling": "thinking-binding-controls-2026-08-01", "provider": "compact-2026-01-12"}
STOPS: dict[str, Literal["done", "paused", "refused"]] = {
    "end_turn": "done",
    "tool_use": "done",
    "stop_sequence": "done",
    "pause_turn": "paused",
    "compaction": "paused",
    "refusal": "refused",
}


def make(model_id: str, settings: Settings, transport: Transport = None) -> Model:
    if settings.context_policy == "provider":
        _check_compaction(model_id, settings.context_tokens)
    url = read_url(settings.base_url, "ANTHROPIC_BASE_URL", "https://api.anthropic.com")
    variable = "ANTHROPIC_API_KEY"
    if not os.environ.get(variable) and os.environ.get("ANTHROPIC_AUTH_TOKEN"):
        variable = "ANTHROPIC_AUTH_TOKEN"
    return Messages(model_id, settings, Endpoint(url, variable, read_key(variable)), transport)


class Messages(Provider):
    """`Reply.native["blocks"]` is the reply's content, with each tool call reduced to its place."""

    name = "anthropic"
    sdk = anthropic
    path = "/v1/messages"
    efforts = ("low", "medium", "high", "xhigh", "max")

    def __init__(
        self, model_id: str, settings: Settings, endpoint: Endpoint, transport: Transport
    ) -> None:
        self._cache = merged({"cache_control": {"type": "ephemeral"}}, settings.request).get(
            "cache_control"
        )
        super().__init__(model_id, settings, endpoint, transport)
        self.max_images = 100 if OLDER.search(model_id) else 600
        betas = self.extra_fields.pop("betas", None) or []
        betas = [betas] if isinstance(betas, str) else list(betas)
        if settings.context_policy in BETAS:
            betas.append(BETAS[settings.context_policy])
        if betas:
            self.headers["anthropic-beta"] = ",".join(betas)

    def connect(self, **options: Any) -> anthropic.Anthropic:
        if self.endpoint.key_variable == "ANTHROPIC_AUTH_TOKEN":
            return anthropic.Anthropic(auth_token=self.endpoint.key, **options)
        return anthropic.Anthropic(api_key=self.endpoint.key, **options)

    def fields(self, request: Request) -> JsonDict:
        settings = self.settings
        # A question without tools is asked once, and writing to the cache costs extra.
        cache = self._cache if request.tools else None
        # The mark on the system prompt keeps it and the tools cached across handoffs.
        system = merged({"type": "text", "text": request.system}, {"cache_control": cache})
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in request.tools
        ]
        fields: JsonDict = {
            "max_tokens": settings.max_output_tokens or DEFAULT_OUTPUT_TOKENS,
            "system": [system] if request.system.strip() else None,
            "tools": tools or None,
            "cache_control": cache,
            "output_config": {"effort": settings.effort} if settings.effort else None,
        }
        if not OLDER.search(self.model_id):
            fields["thinking"] = {"type": "adaptive", "display": "summarized"}
            if settings.context_policy == "rolling":
                fields["thinking"]["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
        if settings.context_policy == "provider":
            trigger = {"type": "input_tokens", "value": settings.context_tokens}
            edit = {"type": "compact_20260112", "trigger": trigger}
            fields["context_management"] = {"edits": [edit]}
        return fields

    def conversation(self, request: Request) -> list[bytes]:
        """Where the last exchange is too long for the cache to look past, mark where it began."""
        encoded = super().conversation(request)
        if self._cache and len(encoded) >= 3 and _out_of_reach(request):
            last_block_open = encoded[-3].removesuffix(b"}]}")
            encoded[-3] = b'%b,"cache_control":%b}]}' % (last_block_open, json_bytes(self._cache))
        return encoded

    def user_items(self, message: UserMessage, draw: Draw) -> list[JsonDict]:
        def image(picture: Picture) -> JsonDict:
            source = {"type": "base64", "media_type": "image/png"}
            return {"type": "image", "source": {**source, "data": base64_png(picture, draw)}}

        blocks = []
        for result in message.results:
            block: JsonDict = {"type": "tool_result", "tool_use_id": result.call_id}
            block["content"] = content(result.parts, "text", image)
            if not result.ok:
                block["is_error"] = True
            blocks.append(block)
        if message.parts or not blocks:
            blocks += content(message.parts, "text", image)
        return [{"role": "user", "content": blocks}]

    def reply_items(self, reply: Reply) -> list[JsonDict]:
        calls = map(_tool_use, reply.calls)
        blocks = [
            next(calls) if block["type"] == "tool_use" else block
            for block in (reply.native or {}).get("blocks", [{"type": "text", "text": reply.text}])
            if block["type"] != "text" or block["text"].strip()
        ]
        blocks += calls
        while blocks and blocks[-1]["type"] in THINKING:
            blocks.pop()  # The API rejects a message that ends in thought.
        return [{"role": "assistant", "content": blocks}] if blocks else []

    def read(self, events: Iterator[JsonDict]) -> Reply:
        blocks: dict[int, JsonDict] = {}
        pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        usage: JsonDict = {}
        stop = None
        for event in events:
            match event.get("type"):
                case "content_block_delta":
                    for name, piece in event["delta"].items():
                        if name != "type" and isinstance(piece, str):
                            pieces[event["index"], name].append(piece)
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                case "message_start":
                    usage = event["message"].get("usage") or {}
                case "message_delta":
                    stop = event["delta"].get("stop_reason") or stop
                    usage |= merged({}, event.get("usage") or {})
                case "message_stop" if stop:
                    return _reply(_joined(blocks, pieces), stop, _usage(usage))
        raise ended_early()

    def cost(self, usage: Usage) -> float | None:
        hour = isinstance(self._cache, dict) and self._cache.get("ttl") == "1h"
        return cost_of(usage, self.name, self.model_id, self.settings.price, hour_cache=hour)


def _check_compaction(model_id: str, context_tokens: int) -> None:
    if OLDER.search(model_id):
        raise UsageError(f"{model_id} cannot compact its context. Use context_policy=handoff.")
    if context_tokens < LOWEST_COMPACTION_TRIGGER:
        raise UsageError(
            f"Anthropic compacts no context under {LOWEST_COMPACTION_TRIGGER} tokens. "
            "Raise --context-tokens, or use context_policy=handoff."
        )


def _out_of_reach(request: Request) -> bool:
    """Whether the last exchange may have more blocks than a cache mark looks back over."""
    before, _, last = request.messages[-3:]
    if not (isinstance(before, UserMessage) and isinstance(last, UserMessage)):
        return False
    parts = [*last.parts, *(part for result in last.results for part in result.parts)]
    thought_and_text = 2
    return thought_and_text + 2 * (len(last.results) + len(parts)) >= CACHE_LOOKBACK_BLOCKS


def _tool_use(call: ToolCall) -> JsonDict:
    call = replayable(call)
    arguments = json.loads(call.arguments)
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


def _joined(
    blocks: dict[int, JsonDict], pieces: dict[tuple[int, str], list[str]]
) -> list[JsonDict]:
    """The blocks, each with the pieces of text that were streamed for its fields."""
    for (index, name), texts in pieces.items():
        blocks[index][name] = (blocks[index].get(name) or "") + "".join(texts)
    return list(blocks.values())


def _reply(blocks: list[JsonDict], stop: str, usage: Usage) -> Reply:
    if stop == "model_context_window_exceeded":
        limit = usage.input_tokens + usage.output_tokens
        raise ModelFault(
            Fault.CONTEXT_LIMIT, "the reply filled the context window", limit=limit, usage=usage
        )
    calls, kept = [], []
    for block in blocks:
        if block["type"] == "tool_use":
            arguments = block.get("partial_json") or json.dumps(block.get("input") or {})
            calls.append(ToolCall(block.get("id") or "", block.get("name") or "", arguments))
            kept.append({"type": "tool_use"})
        elif block["type"] != "compaction" or block.get("content"):  # Else it failed.
            kept.append(block)
    kinds = {block["type"] for block in kept}
    native: JsonDict = {"blocks": kept}
    if "compaction" in kinds:
        native["compacted"] = True
    return Reply(
        text="\n\n".join(block["text"] for block in kept if block["type"] == "text"),
        calls=calls,
        reasoning="\n\n".join(block["thinking"] for block in kept if block.get("thinking")),
        stop=STOPS.get(stop, "truncated"),
        usage=usage,
        native=native if kinds - {"text", "tool_use"} else None,
    )


def _usage(usage: JsonDict) -> Usage:
    """A compaction is billed too, but is left out of the reply's own counts."""
    passes = [usage, *(it for it in usage.get("iterations", ()) if it["type"] == "compaction")]

    def total(name: str) -> int:
        return sum(counts.get(name) or 0 for counts in passes)

    read, written = total("cache_read_input_tokens"), total("cache_creation_input_tokens")
    return Usage(total("input_tokens") + read + written, total("output_tokens"), read, written)
