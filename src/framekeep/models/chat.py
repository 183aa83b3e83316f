"""`chat/ID`: Chat Completions, as vLLM, llama.cpp, OpenRouter and many others serve it."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import httpx2
import openai

from framekeep.models.chat_layout import LayoutChoice, reasons_in_text, user_items
from framekeep.models.chat_stream import read_chunks
from framekeep.models.endpoint import Endpoint, read_key
from framekeep.models.openai import NO_OPENAI_ACCOUNT, openai_url
from framekeep.models.pricing import cost_of
from framekeep.models.provider import Provider, Transport
from framekeep.models.wire import NOTHING, Draw, JsonDict, content, data_url, json_bytes, replayable
from framekeep.shared.errors import UsageError
from framekeep.shared.messages import Part, Picture, Reply, ToolCall, Usage, UserMessage
from framekeep.shared.model import Fault, Model, ModelFault, Request
from framekeep.shared.settings import Settings

OPENAI_KEY, OPENROUTER_KEY, OTHER_KEY = "OPENAI_API_KEY", "OPENROUTER_API_KEY", "CHAT_API_KEY"
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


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
    """`Reply.native` names the field that the reasoning came in, and keeps what is signed.

    Its "layout" is there once the server has been found to take that one.
    """

    name = "chat"
    sdk = openai
    path = "/chat/completions"

    def __init__(
        self, model_id: str, settings: Settings, endpoint: Endpoint, transport: Transport
    ) -> None:
        super().__init__(model_id, settings, endpoint, transport)
        self._openrouter = endpoint.key_variable == OPENROUTER_KEY
        self.priced = self.priced or self._openrouter  # It reports each reply's cost.
        self._layouts = LayoutChoice(settings.tool_pictures, model_id)
        self._layout = self._layouts.layout
        """The layout of the messages that are kept encoded."""
        # Claude caches only up to a mark. OpenRouter places them itself, when it is asked to.
        self._marks_cache = (
            "claude" in model_id.lower()
            and not self._openrouter
            and "cache_control" not in settings.request
        )
        if endpoint.key_variable != OPENAI_KEY:
            self.headers = NO_OPENAI_ACCOUNT | self.headers
        if not endpoint.key:
            self.headers.setdefault("authorization", openai.omit)

    def connect(self, **options: Any) -> Any:
        return openai.OpenAI(api_key=self.endpoint.key or "none", **options)

    def reply(self, request: Request) -> Reply:
        reply = super().reply(request)
        self.output_limit.raise_if_cut(reply)
        if change := self._layouts.after_reply(reply.usage, request.messages):
            message = f"{self.endpoint.name} seems to drop pictures in tool messages. {change}."
            raise ModelFault(Fault.ADAPTED, message, usage=reply.usage)
        if self._layouts.settled and reply.stop == "done":
            return replace(reply, native={**(reply.native or {}), "layout": self._layouts.layout})
        return reply

    def remember(self, reply: Reply) -> None:
        super().remember(reply)
        if layout := (reply.native or {}).get("layout"):
            self._layouts.restore(layout)

    def adapt(self, fault: ModelFault, request: Request) -> str | None:
        if change := super().adapt(fault, request) or self.output_limit.undo_raise(fault):
            return change
        if self._marks_cache and request.tools and fault.unexplained and not self.has_answered:
            self._marks_cache = False
            self.forget_encodings()
            return "Cache marks are now left out"
        return self._layouts.after_fault(fault, request.messages)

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
            "max_completion_tokens" if at_openai else "max_tokens": self.output_limit.tokens,
        }
        if not self._openrouter:
            return {**fields, "reasoning_effort": settings.effort}
        if "claude" in self.model_id and request.tools:
            fields |= CACHE_MARK
        return {**fields, "reasoning": {"effort": settings.effort} if settings.effort else None}

    def conversation(self, request: Request) -> list[bytes]:
        if (layout := self._layouts.choose(request.messages)) != self._layout:
            self._layout = layout
            self.forget_encodings()
        encoded = super().conversation(request)
        system = [{"role": "system", "content": request.system}] if request.system else []
        if self._marks_cache and request.tools:
            system = [_with_cache_mark(each) for each in system]
            *others, last = json.loads(b"[%b]" % encoded[-1])
            encoded[-1] = b",".join(map(json_bytes, [*others, _with_cache_mark(last)]))
        return [*map(json_bytes, system), *encoded]

    def user_items(self, message: UserMessage, draw: Draw) -> list[JsonDict]:
        as_content = partial(_content, draw=draw, always_blocks=self._marks_cache)
        return user_items(message, self._layout, as_content)

    def reply_items(self, reply: Reply) -> list[JsonDict]:
        native = reply.native or {}
        item: JsonDict = {"role": "assistant", "content": reply.text}
        if not reply.text.strip():
            item["content"] = None if reply.calls else NOTHING
        if "details" in native:
            item["reasoning_details"] = native["details"]
        elif native.get("field") == "thinking":
            thought = {"type": "thinking", "thinking": [{"type": "text", "text": reply.reasoning}]}
            said = [{"type": "text", "text": reply.text}] if reply.text.strip() else []
            item["content"] = [thought, *said]
        elif "field" in native:
            item[native["field"]] = reply.reasoning
        if reply.calls:
            item["tool_calls"] = [_tool_call(call) for call in reply.calls]
            for index, extra in native.get("extra_content", ()):
                item["tool_calls"][index]["extra_content"] = extra
        return [item]

    def read(self, events: Iterator[JsonDict]) -> Reply:
        return read_chunks(events)

    def reasoning_returned(self, reply: Reply) -> Literal["sealed", "text"] | None:
        if reasons_in_text(reply):
            return "text"
        return "sealed" if (reply.native or {}).keys() & {"details", "extra_content"} else None

    def cost(self, usage: Usage) -> float | None:
        url = str(self.endpoint.base_url)
        return cost_of(usage, self.name, self.model_id, self.settings.price, base_url=url)


def _content(parts: Sequence[Part], draw: Draw, always_blocks: bool) -> str | list[JsonDict]:
    """Plain text where there is no picture, since some servers take nothing else."""

    def image(picture: Picture) -> JsonDict:
        return {"type": "image_url", "image_url": {"url": data_url(picture, draw)}}

    blocks = content(parts, "text", image)
    if always_blocks or any(isinstance(part, Picture) for part in parts):
        return blocks
    return "\n".join(block["text"] for block in blocks)


def _with_cache_mark(message: JsonDict) -> JsonDict:
    said = message["content"] or NOTHING
    *others, last = [{"type": "text", "text": said}] if isinstance(said, str) else said
    return {**message, "content": [*others, last | CACHE_MARK]}


def _tool_call(call: ToolCall) -> JsonDict:
    call = replayable(call)
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}
