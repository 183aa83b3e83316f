"""`anthropic/ID`: the Messages API."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import anthropic

from framekeep.models.endpoint import Endpoint, read_key, read_url
from framekeep.models.pricing import cost_of
from framekeep.models.provider import Provider, Transport
from framekeep.models.usage import anthropic_usage
from framekeep.models.wire import (
    Draw,
    JsonDict,
    base64_png,
    content,
    ended_early,
    is_object,
    json_bytes,
    merged,
    replayable,
)
from framekeep.shared.errors import UsageError
from framekeep.shared.messages import Picture, Repair, Reply, Stop, ToolCall, Usage, UserMessage
from framekeep.shared.model import Fault, Model, ModelFault, Request
from framekeep.shared.settings import Settings
from framekeep.shared.user_code import PY

OLDER = re.compile(r"claude-(3|[a-z]+-4-([015]\b|\d{8}))")
"""Models with a 200K window and no adaptive thinking."""
OUTPUT_TOKENS = 128_000
OLDER_OUTPUT_TOKENS = 64_000
SLOW_SECONDS = 150
"""The cache lasts five minutes from a request's start. Half of that gone is taken as a warning."""
HOUR_CACHE = {"type": "ephemeral", "ttl": "1h"}
COMPACTION_INSTRUCTIONS = (
    "Summarise this conversation, so that the work can go on from the summary alone: what has been "
    "learned, where things stand, what has failed, and the next steps. Write it as text inside "
    "<summary></summary>, and call no tool."
)
"""With tools on offer and no such words, a compaction may come back empty."""
LOWEST_COMPACTION_TRIGGER = 50_000
CACHE_LOOKBACK_BLOCKS = 20
THINKING = ("thinking", "redacted_thinking")
BETAS = {"rolling": "thinking-binding-controls-2026-08-01", "provider": "compact-2026-01-12"}
STOPS: dict[str, Stop] = {
    "end_turn": "done",
    "tool_use": "done",
    "stop_sequence": "done",
    "pause_turn": "paused",
    "compaction": "paused",
    "refusal": "refused",
}


def make(model_id: str, settings: Settings, transport: Transport = None) -> Model:
    url = read_url(settings.base_url, "ANTHROPIC_BASE_URL", "https://api.anthropic.com")
    variable = "ANTHROPIC_API_KEY"
    if not os.environ.get(variable) and os.environ.get("ANTHROPIC_AUTH_TOKEN"):
        variable = "ANTHROPIC_AUTH_TOKEN"
    key = read_key(variable, required=not settings.headers)
    return Messages(model_id, settings, Endpoint(url, variable, key), transport)


class Messages(Provider):
    """`Reply.native["blocks"]` is the reply's content, with each tool call reduced to its place."""

    name = "anthropic"
    sdk = anthropic
    path = "/v1/messages"
    efforts = ("low", "medium", "high", "xhigh", "max")

    def __init__(
        self, model_id: str, settings: Settings, endpoint: Endpoint, transport: Transport
    ) -> None:
        if settings.context_policy == "provider":
            _check_compaction(model_id, settings.context_tokens)
        ours = HOUR_CACHE if settings.cache_ttl == "1h" else {"type": "ephemeral"}
        self._cache = merged({"cache_control": ours}, settings.request).get("cache_control")
        self._may_lengthen = (
            settings.cache_ttl == "auto" and "cache_control" not in settings.request
        )
        self._hour_accepted = False
        self._last_start: float | None = None
        super().__init__(model_id, settings, endpoint, transport)
        older = OLDER.search(model_id)
        self.max_images = 100 if older else 600
        if not settings.max_output_tokens:
            self.output_limit.tokens = OLDER_OUTPUT_TOKENS if older else OUTPUT_TOKENS
        betas = self.extra_fields.pop("betas", None) or []
        betas = [betas] if isinstance(betas, str) else list(betas)
        if given := self.headers.get("anthropic-beta"):
            betas.append(given)
        # A user's own policy may drop exchanges, as the rolling one does.
        self._policy = (
            "rolling" if settings.context_policy.startswith(PY) else settings.context_policy
        )
        if self._policy in BETAS:
            betas.append(BETAS[self._policy])
        if betas:
            self.headers["anthropic-beta"] = ",".join(betas)

    def connect(self, **options: Any) -> Any:
        if not self.endpoint.key:  # Without one, the SDK would look for a login.
            self.headers = (
                dict.fromkeys(("authorization", "x-api-key"), anthropic.omit) | self.headers
            )
            return anthropic.Anthropic(api_key="none", **options)
        if self.endpoint.key_variable == "ANTHROPIC_AUTH_TOKEN":
            return anthropic.Anthropic(auth_token=self.endpoint.key, **options)
        return anthropic.Anthropic(api_key=self.endpoint.key, **options)

    def reply(self, request: Request) -> Reply:
        """Once two requests have begun far apart, the cache is written for an hour."""
        if not self._may_lengthen or not request.tools:
            return super().reply(request)
        before, self._last_start = self._last_start, time.monotonic()
        if before is not None and self._last_start - before > SLOW_SECONDS:
            self._cache = HOUR_CACHE
        reply = super().reply(request)
        if self._cache != HOUR_CACHE:
            return reply
        self._hour_accepted = True
        return replace(reply, native={**(reply.native or {}), "hour_cache": True})

    def remember(self, reply: Reply) -> None:
        super().remember(reply)
        if self._may_lengthen and (reply.native or {}).get("hour_cache"):
            self._cache = HOUR_CACHE

    def adapt(self, fault: ModelFault, request: Request) -> str | None:
        if change := super().adapt(fault, request):
            return change
        on_trial = self._may_lengthen and self._cache == HOUR_CACHE and not self._hour_accepted
        if fault.fault is not Fault.REJECTED or not on_trial:
            return None
        self._cache, self._may_lengthen = {"type": "ephemeral"}, False
        return "The cache is now written for five minutes"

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
            "max_tokens": self.output_limit.tokens,
            "system": [system] if request.system.strip() else None,
            "tools": tools or None,
            "cache_control": cache,
            "output_config": {"effort": settings.effort} if settings.effort else None,
        }
        if not OLDER.search(self.model_id):
            fields["thinking"] = {"type": "adaptive", "display": "summarized"}
            if self._policy == "rolling":
                fields["thinking"]["block_binding"] = {"prefix_mismatch_behavior": "drop_block"}
        if settings.context_policy == "provider":
            trigger = {"type": "input_tokens", "value": settings.context_tokens}
            edit = {
                "type": "compact_20260112",
                "trigger": trigger,
                "instructions": COMPACTION_INSTRUCTIONS,
            }
            fields["context_management"] = {"edits": [edit]}
        return fields

    def conversation(self, request: Request) -> list[bytes]:
        """Where the last exchange is too long for the cache to look past, mark where it began."""
        encoded = super().conversation(request)
        if self._cache and len(encoded) >= 3 and _out_of_reach(request):
            encoded[-3] = with_cache_mark(encoded[-3], self._cache)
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
        native = {} if Repair.CALL_IN_TEXT in reply.repairs else reply.native or {}
        blocks = [
            next(calls) if block["type"] == "tool_use" else block
            for block in native.get("blocks", [{"type": "text", "text": reply.text}])
            if block["type"] != "text" or block.get("text", "").strip()
        ]
        blocks += calls
        while blocks and blocks[-1]["type"] in THINKING:
            blocks.pop()  # The API rejects a message that ends in thought.
        return [{"role": "assistant", "content": blocks}] if blocks else []

    def read(self, events: Iterator[JsonDict]) -> Reply:
        blocks: dict[int, JsonDict] = {}
        pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        ending: JsonDict = {}
        for event in events:
            match event.get("type"):
                case "content_block_delta":
                    for name, piece in event["delta"].items():
                        if name != "type" and isinstance(piece, str):
                            pieces[event["index"], name].append(piece)
                case "content_block_start":
                    blocks[event["index"]] = merged({}, event["content_block"])
                case "message_delta":
                    ending |= merged({}, event.get("delta") or {})
                case "message_stop":
                    return _reply(_joined(blocks, pieces), ending)
        raise ended_early()

    def reasoning_returned(self, reply: Reply) -> Literal["sealed"] | None:
        blocks = [block for item in self.reply_items(reply) for block in item["content"]]
        return "sealed" if any(block["type"] in THINKING for block in blocks) else None

    def usage(self, counts: JsonDict) -> Usage:
        return anthropic_usage(counts)

    def cost(self, usage: Usage) -> float | None:
        hour = isinstance(self._cache, dict) and self._cache.get("ttl") == "1h"
        return cost_of(usage, self.name, self.model_id, self.settings.price, hour_cache=hour)


def with_cache_mark(message: bytes, mark: JsonDict) -> bytes:
    """An encoded message, with the mark on its last block."""
    return b'%b,"cache_control":%b}]}' % (message.removesuffix(b"}]}"), json_bytes(mark))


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
    thought_and_text = 2
    return thought_and_text + 2 * (len(last.results) + len(last.all_parts)) >= CACHE_LOOKBACK_BLOCKS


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


def _reply(blocks: list[JsonDict], ending: JsonDict) -> Reply:
    stop = ending.get("stop_reason")
    if stop == "model_context_window_exceeded":
        raise ModelFault(Fault.CONTEXT_LIMIT, "the reply filled the context window")
    calls, kept = [], []
    for block in blocks:
        if block["type"] == "tool_use":
            arguments = block.get("partial_json") or json.dumps(block.get("input") or {})
            calls.append(ToolCall(block.get("id") or "", block.get("name") or "", arguments))
            kept.append({"type": "tool_use"})
        elif block["type"] != "compaction" or block.get("content"):  # Else it failed.
            kept.append(block)
    if not stop and not (blocks and all(is_object(call.arguments) for call in calls)):
        raise ended_early()
    details = ending.get("stop_details") or {}
    reasons = [stop, details.get("category"), details.get("explanation")]
    outcome: Stop = STOPS.get(stop or "end_turn", "truncated")
    kinds = {block["type"] for block in kept}
    native: JsonDict = {"blocks": kept}
    if "compaction" in kinds:
        native["compacted"] = True
    return Reply(
        text="\n\n".join(block["text"] for block in kept if block.get("text")),
        calls=calls,
        reasoning="\n\n".join(block["thinking"] for block in kept if block.get("thinking")),
        stop=outcome,
        native=native if kinds - {"text", "tool_use"} else None,
        repairs=() if stop else (Repair.NO_FINISH_REASON,),
        explanation="" if outcome in ("done", "paused") else ": ".join(filter(None, reasons)),
    )
