"""What is alike in every provider's format: the pieces of a request, and a streamed reply."""

import base64
import json
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import httpx2

from framekeep.models.faults import classify
from framekeep.models.usage import Meter
from framekeep.shared.arguments import decoded_arguments
from framekeep.shared.messages import Message, Part, Picture, Reply, ToolCall
from framekeep.shared.model import Fault, ModelFault

type Draw = Callable[[Picture], bytes]
type JsonDict = dict[str, Any]

DONE: JsonDict = {"type": "done"}
"""Stands for the `[DONE]` that ends a Chat Completions stream."""
KEEP_ALIVES = ("ping", "keepalive")
KEEP_ALIVE_PATIENCE = 6
"""A server that sends only keep-alives may be thinking: it gets this many times `stall_seconds`."""
MAX_EVENT = 32_000_000

NOTHING = "(nothing)"
"""Stands where a message has no content, which the APIs reject."""

_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=dict
)


def json_bytes(value: Any) -> bytes:
    """Compact JSON. Half of a surrogate pair, which the APIs reject, becomes a question mark."""
    return _ENCODER.encode(value).encode(errors="replace")


def merged(base: Mapping[str, Any], extra: Mapping[str, Any]) -> JsonDict:
    """`base` with `extra` laid over it, table by table. None removes a field."""
    result = dict(base)
    for key, value in extra.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(result.get(key), Mapping):
            result[key] = merged(result[key], value)
        else:
            result[key] = value
    return result


def content(
    parts: Iterable[Part], text_type: str, image: Callable[[Picture], JsonDict]
) -> list[JsonDict]:
    """Content blocks, never none and none blank, with each picture after its label."""
    blocks: list[JsonDict] = []
    for part in parts:
        text = part if isinstance(part, str) else part.label
        if text.strip():
            blocks.append({"type": text_type, "text": text})
        if isinstance(part, Picture):
            blocks.append(image(part))
    return blocks or [{"type": text_type, "text": NOTHING}]


def base64_png(picture: Picture, draw: Draw) -> str:
    return base64.b64encode(draw(picture)).decode()


def data_url(picture: Picture, draw: Draw) -> str:
    return "data:image/png;base64," + base64_png(picture, draw)


def replayable(call: ToolCall) -> ToolCall:
    """The call as it may be sent back. A broken one would fail every later request."""
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"
    arguments = _unwrapped(call.arguments) if is_object(call.arguments) else "{}"
    return ToolCall(call.id, name, arguments)


def since_compaction(messages: Sequence[Message]) -> Sequence[Message]:
    """The messages that are sent: those from the provider's last summary on."""
    for index in reversed(range(len(messages))):
        message = messages[index]
        if isinstance(message, Reply) and message.compacted:
            return messages[index:]
    return messages


def with_unique_ids(calls: Sequence[ToolCall], history: Iterable[Message]) -> list[ToolCall]:
    """The calls, with a new id in place of one that is missing or was used before."""
    used = {call.id for said in history if isinstance(said, Reply) for call in said.calls}
    unique = []
    for call in calls:
        if not call.id or call.id in used:
            # Some chat templates insist on nine letters and digits.
            call = replace(call, id=uuid.uuid4().hex[:9])
        used.add(call.id)
        unique.append(call)
    return unique


def is_object(arguments: str) -> bool:
    """Whether a call's arguments are a whole JSON object, or a JSON string that holds one."""
    try:
        return json_bytes(json.loads(_unwrapped(arguments))).startswith(b"{")
    except (ValueError, RecursionError):
        return False


def _unwrapped(arguments: str) -> str:
    return decoded_arguments(arguments, {"type": "object"}) or arguments


class EventStream:
    """The events of one response. An error event, or a body that is no stream, is a ModelFault.

    The SDKs' own streams build a typed object for each event, and say nothing when one just ends.
    """

    def __init__(
        self, response: httpx2.Response, meter: Meter, stall_seconds: float, deadline: float
    ) -> None:
        self._response = response
        self._meter = meter
        self._deadline = deadline
        self._patience = stall_seconds * KEEP_ALIVE_PATIENCE
        self._last_progress = time.monotonic()
        self._events = self._read()

    def __iter__(self) -> Iterator[JsonDict]:
        for event, is_error in self._events:
            if is_error:
                raise classify(event)
            if event.get("type") not in KEEP_ALIVES:
                self._last_progress = time.monotonic()
                yield event

    def drain(self) -> None:
        """Read what is left, also after an error event: the usage comes last."""
        with suppress(Exception):
            for event, _ in self._events:
                if event.get("type") not in KEEP_ALIVES:
                    self._last_progress = time.monotonic()

    def _read(self) -> Iterator[tuple[JsonDict, bool]]:
        content_type = self._response.headers.get("content-type", "")
        self._meter.is_stream = content_type.startswith("text/event-stream")
        if content_type.startswith("application/json"):
            body = _parse(b"".join(self._chunks()).decode(errors="replace"))
            self._meter.see(body)
            raise _not_a_stream(body)
        watched = httpx2.Response(
            200,
            headers={"content-type": "text/event-stream"},
            content=self._chunks(),
            request=self._response.request,
        )
        for message in httpx2.EventSource(watched, MAX_EVENT):
            if not message.data:
                continue
            event = _parse(message.data)
            self._meter.see(event)
            yield event, bool(event.get("error")) or "error" in (message.event, event.get("type"))

    def _chunks(self) -> Iterator[bytes]:
        for chunk in self._response.iter_bytes():
            yield chunk
            if time.monotonic() > self._deadline:
                raise ModelFault(Fault.STALLED, "the run's time ran out during the reply")
            if time.monotonic() - self._last_progress > self._patience:
                raise ModelFault(Fault.STALLED, f"only keep-alives for {self._patience:g} s")


def ended_early() -> ModelFault:
    return ModelFault(Fault.INCOMPLETE, "the stream ended before the reply did")


def _parse(data: str) -> JsonDict:
    if data == "[DONE]":
        return DONE
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        raise ModelFault(Fault.INCOMPLETE, "the stream held a broken event") from None
    if not isinstance(event, dict):
        raise classify(event)
    return event


def _not_a_stream(body: JsonDict) -> ModelFault:
    if body.keys() & {"choices", "output", "content"} and not body.get("error"):
        return ModelFault(Fault.REJECTED, "the server does not stream its replies")
    return classify(body)
