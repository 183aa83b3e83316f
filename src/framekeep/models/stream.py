"""Reading a streamed response as JSON events.

The SDKs' own streams build a typed object for each event and say nothing when a stream just ends.
"""

import json
import time
from collections.abc import Iterator
from typing import Any

import httpx2

from framekeep.models.faults import classify
from framekeep.shared.model import Fault, ModelFault

type Json = dict[str, Any]

DONE: Json = {"type": "done"}
"""Stands for the `[DONE]` that ends a Chat Completions stream."""
KEEP_ALIVE_PATIENCE = 6
"""A server that sends only keep-alives may be thinking: it gets this many times `stall_seconds`."""
MAX_EVENT = 32_000_000


class EventStream:
    """The events of one response. An error event, or a body that is no stream, is a ModelFault."""

    def __init__(self, response: httpx2.Response, stall_seconds: float, deadline: float) -> None:
        self._response = response
        self._deadline = deadline
        self._patience = stall_seconds * KEEP_ALIVE_PATIENCE
        self._last_progress = time.monotonic()

    def __iter__(self) -> Iterator[Json]:
        if self._response.headers.get("content-type", "").startswith("application/json"):
            raise _not_a_stream(b"".join(self._chunks()))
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
            if event.get("error") or "error" in (message.event, event.get("type")):
                raise classify(event)
            if event.get("type") not in ("ping", "keepalive"):
                self._last_progress = time.monotonic()
                yield event

    def _chunks(self) -> Iterator[bytes]:
        for chunk in self._response.iter_bytes():
            yield chunk
            if time.monotonic() > self._deadline:
                raise ModelFault(Fault.STALLED, "the run's time ran out during the reply")
            if time.monotonic() - self._last_progress > self._patience:
                raise ModelFault(Fault.STALLED, f"only keep-alives for {self._patience:g} s")


def ended_early() -> ModelFault:
    return ModelFault(Fault.INCOMPLETE, "the stream ended before the reply did")


def _parse(data: str) -> Json:
    if data == "[DONE]":
        return DONE
    try:
        event: Json = json.loads(data)
    except ValueError:
        raise ModelFault(Fault.INCOMPLETE, "the stream held a broken event") from None
    return event


def _not_a_stream(content: bytes) -> ModelFault:
    body = _parse(content.decode(errors="replace"))
    if body.keys() & {"choices", "output", "content"} and not body.get("error"):
        return ModelFault(Fault.REJECTED, "the server does not stream its replies")
    return classify(body)
