"""Scripts for whole runs of the noise game, and edits that make a stream like a real server's."""

from framekeep.memory.schema import NOTICES, RetryEvent
from framekeep.notes.tools import CHECKPOINT
from tests.models.server import Answer, Call, Raw

GO = Answer("Onwards.", [Call("play", {"action": "GO"})])
SAVE = Answer(calls=[Call(CHECKPOINT, {"guide": "Just go.", "working_memory": "Going."})])


def player(seen):
    return SAVE if CHECKPOINT in seen.latest_text else GO


def troubled(*outcomes):
    """A player whose third request, and those after it, meet `outcomes`."""
    queue = [GO, GO, *outcomes]
    return lambda seen: queue.pop(0) if queue else player(seen)


def retries(record):
    return [event.fault for event in record.events(RetryEvent)]


def notices(record):
    return list(record.get(NOTICES) or ())


def is_fresh(seen):
    return all(said.role == "user" for said in seen.messages)


def error(status, message, headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


def usages(events):
    """The usage objects in a stream of any of the three APIs."""
    events = [event for event in events if isinstance(event, dict)]
    holders = [each for e in events for each in (e, e.get("message"), e.get("response"))]
    return [holder["usage"] for holder in holders if holder and holder.get("usage")]


def with_usage(**fields):
    """An edit that lays these fields over a stream's last usage object."""

    def edit(events):
        usages(events)[-1].update(fields)
        return events

    return edit


def without_usage(events):
    for usage in usages(events):
        usage.clear()
    return events


def without_finish_reason(events):
    for event in (event for event in events if isinstance(event, dict)):
        for choice in event.get("choices", ()):
            choice["finish_reason"] = None
        if event.get("type") == "message_delta":
            event["delta"]["stop_reason"] = None
    return events


def unreadable(events):
    """An edit that puts an event of a shape unknown to us before all others."""
    odd = [
        {"type": "content_block_start"},
        {"type": "response.output_item.done"},
        {"choices": [{"delta": {"tool_calls": [7]}}]},
    ]
    return [*odd, *events]
