"""The run's log: what was said, called and decided, and how it reads back as messages."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from framekeep.shared.messages import Part, Picture, Reply, ToolCall, ToolResult, Usage


class Kind(StrEnum):
    """The kinds of event, each with the keys of its data."""

    START = "start"
    """A process took the run up: `packages`, and `changed` settings."""
    END = "end"
    """It let go: `reason`, `message`."""
    MESSAGE = "message"
    """The harness spoke: `purpose`, `parts`, and `drop_pictures` from results not yet sent."""
    REPLY = "reply"
    """The model answered: the fields of a Reply, and `request_bytes`."""
    CALL = "call"
    """A tool ran: `name`, `arguments`, the fields of a ToolResult, `start` (the turn at which it
    began), and the `cause` of a refusal."""
    HANDOFF = "handoff"
    """The context was left for a fresh one: `cause`."""
    TRIM = "trim"
    """A rolling context dropped its oldest `exchanges`."""
    REWIND = "rewind"
    """The newest exchange was left out, to make room for the checkpoint."""
    RETRY = "retry"
    """A request failed and is repeated: `fault`, `message`, `wait`."""
    LIMIT = "limit"
    """The provider showed a lower limit than the one set: `tokens`, `images` or `bytes`."""


@dataclass(frozen=True)
class Event:
    id: int
    turn: int
    """The latest turn when it was recorded."""
    kind: Kind
    time: float
    data: Mapping[str, Any]


def read_parts(parts: Iterable[Any]) -> list[Part]:
    return [part if isinstance(part, str) else Picture(**part) for part in parts]


def read_result(event: Event) -> ToolResult:
    data = event.data
    return ToolResult(data["call_id"], data["ok"], read_parts(data["parts"]), data["halted"])


def read_reply(event: Event) -> Reply:
    data = event.data
    return Reply(
        text=data["text"],
        calls=[ToolCall(**call) for call in data["calls"]],
        reasoning=data["reasoning"],
        stop=data["stop"],
        usage=Usage(**data["usage"]),
        native=data["native"],
    )
