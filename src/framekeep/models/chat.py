"""`chat/ID`: Chat Completions, as vLLM, llama.cpp, OpenRouter and many others serve it."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import httpx2
import openai

from framekeep.models.faults import classify
from framekeep.models.openai import openai_url, read_usage
from framekeep.models.pricing import cost_of
from framekeep.models.provider import Endpoint, Provider, Transport, read_key
from framekeep.models.wire import (
    DONE,
    NOTHING,
    Draw,
    JsonDict,
    content,
    data_url,
    ended_early,
    json_bytes,
    replayable,
)
from framekeep.shared.errors import UsageError
from framekeep.shared.messages import Part, Picture, Reply, ToolCall, Usage, UserMessage
from framekeep.shared.model import Model, Request
from framekeep.shared.settings import Settings

OPENAI_KEY, OPENROUTER_KEY, OTHER_KEY = "OPENAI_API_KEY", "OPENROUTER_API_KEY", "CHAT_API_KEY"
REASONING_FIELDS = ("reasoning_content", "reasoning")
STOPS: dict[str, Literal["truncated", "refused"]] = {
    "length": "truncated",
    "model_length": "truncated",
    "content_filter": "refused",
}


def make(model_id: str, settings: Settings, transport: Transport = None) -> Model:
    if settings.context_policy == "provider":
        raise UsageError(
            "Chat Completions has no compaction of its own. Use context_policy=handoff or rolling."
        )
    if settings.context_policy == "rolling" and "claude" in model_id:
        raise UsageError(
            "Through chat/, Claude's signed thinking cannot survive a rolling context. "
            "Use anthropic/ID, or context_policy=handoff."
        )
    return Chat(model_id, settings, _endpoint(settings.base_url), transport)


def _endpoint(base_url: str | None) -> Endpoint:
    """A key goes only to the server that it is for."""
    url = openai_url(base_url)
    if _is_at(url, "openrouter.ai"):
        return Endpoint(url, OPENROUTER_KEY, read_key(OPENROUTER_KEY))
    if _is_at(url, "api.openai.com"):
        return Endpoint(url, OPENAI_KEY, read_key(OPENAI_KEY))
    # Whoever sets both OPENAI_BASE_URL and OPENAI_API_KEY means them for each other.
    paired = not base_url and os.environ.get(OPENAI_KEY) and not os.environ.get(OTHER_KEY)
    variable = OPENAI_KEY if paired else OTHER_KEY
    return Endpoint(url, variable, read_key(variable, required=False))


def _is_at(url: httpx2.URL, domain: str) -> bool:
    return url.host == domain or url.host.endswith("." + domain)


class Chat(Provider):
    """`Reply.native` names the field that the reasoning came in, and keeps what is signed."""

    name = "chat"
    sdk = openai
    path = "/chat/completions"

    def __init__(
        self, model_id: str, settings: Settings, endpoint: Endpoint, transport: Transport
    ) -> None:
        super().__init__(model_id, settings, endpoint, transport)
        self._openrouter = endpoint.key_variable == OPENROUTER_KEY
        self.priced = self.priced or self._openrouter  # It reports each reply's cost.
        if endpoint.key_variable != OPENAI_KEY:
            # The SDK would fill these in from OpenAI's variables.
            self.headers = {
                "Authorization": f"Bearer {endpoint.key}" if endpoint.key else openai.omit,
                "OpenAI-Organization": openai.omit,
                "OpenAI-Project": openai.omit,
            }

    def connect(self, **options: Any) -> openai.OpenAI:
        return openai.OpenAI(api_key=self.endpoint.key or "none", **options)

    def fields(self, request: Request) -> JsonDict:
        settings = self.settings
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in request.tools
        ]
        at_openai = _is_at(self.endpoint.url, "api.openai.com")
        fields: JsonDict = {
            "stream_options": {"include_usage": True},
            "tools": [{"type": "function", "function": function} for function in functions] or None,
            "max_completion_tokens" if at_openai else "max_tokens": settings.max_output_tokens,
        }
        if not self._openrouter:
            return {**fields, "reasoning_effort": settings.effort}
        if "claude" in self.model_id and request.tools:
            fields["cache_control"] = {"type": "ephemeral"}
        return {**fields, "reasoning": {"effort": settings.effort} if settings.effort else None}

    def conversation(self, request: Request) -> list[bytes]:
        encoded = super().conversation(request)
        if request.system:
            encoded.insert(0, json_bytes({"role": "system", "content": request.system}))
        return encoded

    def user_items(self, message: UserMessage, draw: Draw) -> list[JsonDict]:
        """Tool messages take only text, so their pictures follow in a user message."""
        items: list[JsonDict] = [
            {"role": "tool", "tool_call_id": result.call_id, "content": result.text or NOTHING}
            for result in message.results
        ]
        pictures = [picture for result in message.results for picture in result.pictures]
        if pictures or message.parts or not items:
            parts = [*pictures, *message.parts]
            items.append({"role": "user", "content": _user_content(parts, draw)})
        return items

    def reply_items(self, reply: Reply) -> list[JsonDict]:
        native = reply.native or {}
        item: JsonDict = {"role": "assistant", "content": reply.text}
        if not reply.text.strip():
            item["content"] = None if reply.calls else NOTHING
        if "details" in native:
            item["reasoning_details"] = native["details"]
        elif "field" in native:
            item[native["field"]] = reply.reasoning
        if reply.calls:
            item["tool_calls"] = [_tool_call(call) for call in reply.calls]
            for index, extra in native.get("extra_content", ()):
                item["tool_calls"][index]["extra_content"] = extra
        return [item]

    def read(self, events: Iterator[JsonDict]) -> Reply:
        draft = _Draft()
        for event in events:
            if event is not DONE:
                draft.add(event)
            elif draft.finish:
                return draft.reply()
        if draft.finish and draft.usage:  # Not every server says [DONE].
            return draft.reply()
        raise ended_early()

    def cost(self, usage: Usage) -> float | None:
        price = self.settings.price
        if price is None and usage.cost is not None:
            return usage.cost
        return cost_of(usage, self.name, self.model_id, price, base_url=str(self.endpoint.base_url))


def _user_content(parts: Sequence[Part], draw: Draw) -> str | list[JsonDict]:
    """Plain text where there is no picture, since some servers take nothing else."""

    def image(picture: Picture) -> JsonDict:
        return {"type": "image_url", "image_url": {"url": data_url(picture, draw)}}

    blocks = content(parts, "text", image)
    if any(isinstance(part, Picture) for part in parts):
        return blocks
    return "\n".join(block["text"] for block in blocks)


def _tool_call(call: ToolCall) -> JsonDict:
    call = replayable(call)
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}


class _Draft:
    """A reply while its chunks arrive."""

    def __init__(self) -> None:
        self.finish: str | None = None
        self.usage: JsonDict = {}
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._details: list[JsonDict] = []
        self._calls: list[JsonDict] = []
        self._call_at: dict[int | None, JsonDict] = {}

    def add(self, chunk: JsonDict) -> None:
        self.usage = chunk.get("usage") or self.usage
        for choice in chunk.get("choices") or ():
            if choice.get("index"):
                continue
            self.finish = choice.get("finish_reason") or self.finish
            if choice.get("error") or self.finish in ("error", "abort"):
                raise classify(choice.get("error") or f"the reply ended in an {self.finish}")
            delta = choice.get("delta") or {}
            for name in ("content", "refusal", *REASONING_FIELDS):
                if delta.get(name):
                    self._texts[name].append(delta[name])
            for piece in delta.get("reasoning_details") or ():
                self._add_detail(piece)
            for piece in delta.get("tool_calls") or ():
                self._add_call(piece)

    def _add_detail(self, piece: JsonDict) -> None:
        """Reasoning text comes in pieces and then its signature, and must go back as one."""
        last = self._details[-1] if self._details else {}
        same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
        if not same or "data" in piece or last.get("signature"):
            self._details.append(piece)
            return
        for name, value in piece.items():
            if value and name in ("text", "summary"):
                last[name] = (last.get(name) or "") + value
            elif value:
                last[name] = value

    def _add_call(self, piece: JsonDict) -> None:
        """Some servers give no index, or the same to every call: a new id begins a new call."""
        function = piece.get("function") or {}
        index, call_id, name = piece.get("index"), piece.get("id"), function.get("name")
        call = self._call_at.get(index)
        if call is None or (name and call["name"] and (index is None or _other(call_id, call))):
            call = self._call_at[index] = {"id": "", "name": "", "arguments": []}
            self._calls.append(call)
        call["id"] = call["id"] or call_id or ""
        call["name"] = call["name"] or name or ""
        if arguments := function.get("arguments"):
            call["arguments"].append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
        if piece.get("extra_content"):  # Gemini's thought signature.
            call["extra_content"] = piece["extra_content"]

    def reply(self) -> Reply:
        texts = {name: "".join(pieces) for name, pieces in self._texts.items()}
        field = next((name for name in REASONING_FIELDS if name in texts), "")
        extras = [
            [i, c["extra_content"]] for i, c in enumerate(self._calls) if "extra_content" in c
        ]
        kept = {"field": field, "details": self._details, "extra_content": extras}
        usage = read_usage(self.usage, "prompt_tokens", "completion_tokens")
        cost = self.usage.get("cost")
        return Reply(
            text=texts.get("content", "") + texts.get("refusal", ""),
            calls=[
                ToolCall(call["id"], call["name"], "".join(call["arguments"]) or "{}")
                for call in self._calls
            ],
            reasoning=texts.get(field, ""),
            stop="refused" if "refusal" in texts else STOPS.get(self.finish or "", "done"),
            usage=replace(usage, cost=cost) if isinstance(cost, int | float) else usage,
            native={name: value for name, value in kept.items() if value} or None,
        )


def _other(call_id: str | None, call: JsonDict) -> bool:
    return bool(call_id) and call_id != call["id"]
