"""The pieces of a request and a reply that are alike in every provider's format."""

import base64
import json
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from framekeep.models.stream import Json
from framekeep.shared.messages import Message, Part, Picture, Reply, ToolCall

type Draw = Callable[[Picture], bytes]

NOTHING = "(nothing)"
"""Stands where a message has no content, which the APIs reject."""

_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=dict
)


def json_bytes(value: Any) -> bytes:
    """Compact JSON. Half of a surrogate pair, which the APIs reject, becomes a question mark."""
    return _ENCODER.encode(value).encode(errors="replace")


def merged(base: Mapping[str, Any], extra: Mapping[str, Any]) -> Json:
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


def content(parts: Iterable[Part], text_type: str, image: Callable[[Picture], Json]) -> list[Json]:
    """Content blocks, never none and none blank, with each picture after its label."""
    blocks: list[Json] = []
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
    return ToolCall(call.id, name, call.arguments if _is_object(call.arguments) else "{}")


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


def _is_object(text: str) -> bool:
    try:
        return json_bytes(json.loads(text)).startswith(b"{")
    except (ValueError, RecursionError):
        return False
