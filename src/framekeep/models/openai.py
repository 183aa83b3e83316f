"""`openai/ID` and `azure/ID`: the Responses API, with nothing stored on the provider's side."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any, Literal

import httpx2
import openai

from framekeep.models.endpoint import Endpoint, read_key, read_url
from framekeep.models.faults import classify
from framekeep.models.provider import Provider, Transport
from framekeep.models.wire import Draw, JsonDict, content, data_url, ended_early, merged, replayable
from framekeep.shared.errors import UsageError
from framekeep.shared.messages import Picture, Repair, Reply, ToolCall, UserMessage
from framekeep.shared.model import Model, Request
from framekeep.shared.settings import Settings

NO_REASONING = re.compile(r"gpt-4")
NO_ORIGINAL_DETAIL = re.compile(r"gpt-4|gpt-5(?!\.[4-9])|o\d")
AZURE_URL, AZURE_KEY = "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"
AZURE_TOKEN = "AZURE_OPENAI_AD_TOKEN"
NO_OPENAI_ACCOUNT = {"openai-organization": openai.omit, "openai-project": openai.omit}
"""For other servers. The SDK would fill these in from OpenAI's variables."""


def make(model_id: str, settings: Settings, transport: Transport = None) -> Model:
    key = read_key("OPENAI_API_KEY", required=not settings.headers)
    endpoint = Endpoint(openai_url(settings.base_url), "OPENAI_API_KEY", key)
    return Responses(model_id, settings, endpoint, transport)


def azure(deployment: str, settings: Settings) -> Model:
    """Azure's v1 API, at the resource's address or at any of those that its portal shows."""
    example = "https://RESOURCE.openai.azure.com"
    if not (settings.base_url or os.environ.get(AZURE_URL)):
        raise UsageError(f"Set {AZURE_URL} to your resource's address, such as {example}")
    url = read_url(settings.base_url, AZURE_URL, example)
    root = re.sub(r"/openai(/(v1|responses|deployments)\b.*)?$", "", url.path.rstrip("/"))
    url = url.copy_with(path=f"{root}/openai/v1").copy_remove_param("api-version")
    by_token = os.environ.get(AZURE_TOKEN) and not os.environ.get(AZURE_KEY)
    variable = AZURE_TOKEN if by_token else AZURE_KEY
    endpoint = Endpoint(url, variable, read_key(variable, required=not settings.headers))
    return AzureResponses(deployment, settings, endpoint, None)


def openai_url(given: str | None) -> httpx2.URL:
    return read_url(given, "OPENAI_BASE_URL", "https://api.openai.com/v1")


class Responses(Provider):
    """`Reply.native["items"]` is the reply's output, less what `Reply.calls` holds."""

    name = "openai"
    sdk = openai
    path = "/responses"
    messages_field = "input"
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    max_images = 1_500
    max_request_bytes = 512_000_000

    def connect(self, **options: Any) -> Any:
        if not self.endpoint.key:
            self.headers.setdefault("authorization", openai.omit)
        return openai.OpenAI(api_key=self.endpoint.key or "none", **options)

    def fields(self, request: Request) -> JsonDict:
        settings = self.settings
        tools = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": False,  # Strict mode would make every argument required.
            }
            for tool in request.tools
        ]
        fields: JsonDict = {
            "instructions": request.system or None,
            "tools": tools or None,
            "store": False,
            "max_output_tokens": self.output_limit.tokens,
            "image": _image_options(request),
        }
        if request.cache_key:  # The API takes at most 64 characters.
            fields["prompt_cache_key"] = hashlib.sha256(request.cache_key.encode()).hexdigest()
        if settings.effort or not NO_REASONING.match(self.model_id):
            fields["reasoning"] = merged({"summary": "auto"}, {"effort": settings.effort})
            fields["include"] = ["reasoning.encrypted_content"]  # Azure sends none unasked.
        if settings.context_policy == "provider":
            compaction = {"type": "compaction", "compact_threshold": settings.context_tokens}
            fields["context_management"] = [compaction]
        return fields

    def user_items(self, message: UserMessage, draw: Draw) -> list[JsonDict]:
        # "original" is never resized, so coordinates hold.
        detail = "high" if NO_ORIGINAL_DETAIL.match(self.model_id) else "original"

        def image(picture: Picture) -> JsonDict:
            return {"type": "input_image", "detail": detail, "image_url": data_url(picture, draw)}

        items: list[JsonDict] = [
            {
                "type": "function_call_output",
                "call_id": result.call_id,
                "output": content(result.parts, "input_text", image),
            }
            for result in message.results
        ]
        if message.parts or not items:
            items.append({"role": "user", "content": content(message.parts, "input_text", image)})
        return items

    def reply_items(self, reply: Reply) -> list[JsonDict]:
        calls = map(_function_call, reply.calls)
        plain = [{"type": "message", "role": "assistant", "content": reply.text}]
        native = {} if Repair.CALL_IN_TEXT in reply.repairs else reply.native or {}
        kept = native.get("items", plain if reply.text else [])
        if any(map(_needs_storage, kept)):
            # An item's id would make the API look for the reasoning that went with it.
            kept = [merged(item, {"id": None}) for item in kept if not _needs_storage(item)]
        items = [
            {**item, **next(calls)} if item["type"] == "function_call" else item for item in kept
        ]
        items += calls
        while items and items[-1]["type"] == "reasoning":
            items.pop()  # The API rejects reasoning that led to nothing.
        return items

    def read(self, events: Iterator[JsonDict]) -> Reply:
        items = []
        for event in events:
            match event.get("type"):
                case "response.output_item.done":
                    items.append(event["item"])
                case "response.completed" | "response.incomplete":
                    response = event["response"]
                    return _reply(_completed(items, response.get("output") or []), response)
                case "response.failed":
                    raise classify(event["response"].get("error"))
        raise ended_early()

    def reasoning_returned(self, reply: Reply) -> Literal["sealed", "text"] | None:
        items = [item for item in self.reply_items(reply) if item["type"] == "reasoning"]
        if any(item.get("encrypted_content") for item in items):
            return "sealed"
        return "text" if items else None


class AzureResponses(Responses):
    name = "azure"

    def connect(self, **options: Any) -> Any:
        self.headers = NO_OPENAI_ACCOUNT | self.headers
        if self.endpoint.key and self.endpoint.key_variable == AZURE_KEY:
            self.headers.setdefault("api-key", self.endpoint.key)
            self.headers.setdefault("authorization", openai.omit)
        return super().connect(**options)


def _completed(streamed: list[JsonDict], final: list[JsonDict]) -> list[JsonDict]:
    """OpenAI is sure to send whole encrypted reasoning only with its item, and Azure at the end."""
    sealed = {item.get("id"): item.get("encrypted_content") for item in final}
    for item in streamed:
        if item["type"] == "reasoning" and not item.get("encrypted_content"):
            item["encrypted_content"] = sealed.get(item.get("id"))
    return streamed or final


def _needs_storage(item: JsonDict) -> bool:
    """Whether it is reasoning that only a server which stores responses could take back."""
    return item["type"] == "reasoning" and not (
        item.get("encrypted_content") or item.get("content")
    )


def _image_options(request: Request) -> JsonDict | None:
    """How the last response treated pictures. Asking for the same again keeps the cache."""
    for message in reversed(request.messages):
        if isinstance(message, Reply):
            options: JsonDict | None = (message.native or {}).get("image")
            return options
    return None


def _function_call(call: ToolCall) -> JsonDict:
    call = replayable(call)
    return {
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments,
    }


def _reply(items: list[JsonDict], response: JsonDict) -> Reply:
    def parts(kind: str, *fields: str) -> list[JsonDict]:
        found = [item for item in items if item["type"] == kind]
        return [part for item in found for field in fields for part in item.get(field) or ()]

    said = parts("message", "content")
    native: JsonDict = {"items": [_kept(item) for item in items]}
    if compression := (response.get("image") or {}).get("context_compression"):
        native["image"] = {"context_compression": compression}
    if any(item["type"] == "compaction" for item in items):
        native["compacted"] = True
    stop = _stop(response, said)
    reasons = [(response.get("incomplete_details") or {}).get("reason")]
    reasons += [part.get("refusal") for part in said]
    return Reply(
        text="\n\n".join(part.get("text") or part.get("refusal") or "" for part in said),
        calls=[
            ToolCall(item.get("call_id") or "", item.get("name") or "", _arguments(item))
            for item in items
            if item["type"] == "function_call"
        ],
        reasoning="\n\n".join(
            part.get("text") or "" for part in parts("reasoning", "summary", "content")
        ),
        stop=stop,
        native=native,
        explanation=": ".join(filter(None, reasons)),
    )


def _arguments(item: JsonDict) -> str:
    arguments = item.get("arguments") or "{}"
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _kept(item: JsonDict) -> JsonDict:
    """An output item without its nulls and the fields that the API does not take back."""
    dropped = ["created_by"]
    if item["type"] == "function_call":
        dropped += ["call_id", "name", "arguments"]
    kept = {key: value for key, value in item.items() if value is not None and key not in dropped}
    if item["type"] == "message" and isinstance(kept.get("content"), list):
        kept["content"] = [merged({}, part) for part in kept["content"]]
    return kept


def _stop(response: JsonDict, said: list[JsonDict]) -> Literal["done", "truncated", "refused"]:
    reason = (response.get("incomplete_details") or {}).get("reason")
    if reason == "content_filter" or any(part["type"] == "refusal" for part in said):
        return "refused"
    return "truncated" if reason or response.get("status") == "incomplete" else "done"
