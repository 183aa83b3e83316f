"""A conversation between the harness and a player, in no provider's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal


@dataclass(frozen=True)
class Picture:
    """A picture by reference: `recipe` says how to draw it from the record.

    Whoever shows it puts `label`, its address, in a line of text before it.
    """

    label: str
    width: int
    height: int
    recipe: Mapping[str, Any]


type Part = str | Picture


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a player is told of it. `schema` is a JSON Schema object with no references."""

    name: str
    description: str
    schema: Mapping[str, Any]
    read_only: bool = False


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text as the player wrote it, which may be broken."""


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    ok: bool
    parts: Sequence[Part]
    halted: bool = False
    """A `play` stopped early or was refused, so later ones of the same reply must not run."""

    @property
    def text(self) -> str:
        """The words of the result, with each picture's label in its place."""
        return "\n".join(p if isinstance(p, str) else f"[{p.label}]" for p in self.parts)

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]


@dataclass(frozen=True)
class Usage:
    """What one reply used. `input_tokens` is the whole prompt: cache reads and writes included."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """Dollars, or None where the price is unknown."""
    estimated_requests: int = 0
    """How many of the requests counted here had to be estimated, the server not having said."""
    estimated_cost: float = 0.0
    """What those add to `cost`."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def counted(self) -> bool:
        """Whether the tokens are the server's own count."""
        return self.input_tokens > 0 and not self.estimated_requests


def total_usage(usages: Sequence[Usage]) -> Usage:
    """The cost is None if any part of it is unknown."""
    costs = [usage.cost for usage in usages if usage.cost is not None]
    return Usage(
        sum(usage.input_tokens for usage in usages),
        sum(usage.output_tokens for usage in usages),
        sum(usage.cache_read_tokens for usage in usages),
        sum(usage.cache_write_tokens for usage in usages),
        sum(costs) if len(costs) == len(usages) else None,
        sum(usage.estimated_requests for usage in usages),
        sum(usage.estimated_cost for usage in usages),
    )


class Repair(StrEnum):
    """A way in which a reply was not as its API has it, and was taken as it was plainly meant."""

    CALL_IN_TEXT = "call_in_text"
    CALL_IN_REASONING = "call_in_reasoning"
    STRING_ARGUMENTS = "string_arguments"
    CONTENT_PARTS = "content_parts"
    LOOSE_CALLS = "loose_calls"
    NO_FINISH_REASON = "no_finish_reason"


type Stop = Literal["done", "paused", "truncated", "refused"]


@dataclass(frozen=True)
class Reply:
    """A model's whole answer.

    Only a reply whose `stop` is "done" or "paused" joins the conversation; the others are
    recorded and their calls are never run. After "paused" the model is asked again with nothing
    added.
    """

    text: str = ""
    calls: Sequence[ToolCall] = ()
    reasoning: str = ""
    """What the provider shows of the model's thinking, for people to read."""
    stop: Stop = "done"
    usage: Usage = field(default_factory=Usage)
    native: Any = None
    """JSON data that the model needs back later, such as signed reasoning items."""
    repairs: Sequence[str] = ()
    """Values of Repair."""
    explanation: str = ""
    """What the provider said of a reply that it cut or refused."""

    @property
    def whole(self) -> bool:
        """Whether it joins the conversation: it was neither cut nor refused."""
        return self.stop in ("done", "paused")

    @property
    def compacted(self) -> bool:
        """Whether it holds the provider's summary of everything before it."""
        return isinstance(self.native, dict) and bool(self.native.get("compacted"))


@dataclass(frozen=True)
class UserMessage:
    """What the harness says: the results of the last reply's calls, in order, and then `parts`."""

    parts: Sequence[Part] = ()
    results: Sequence[ToolResult] = ()

    @property
    def all_parts(self) -> list[Part]:
        return [*(part for result in self.results for part in result.parts), *self.parts]


type Message = UserMessage | Reply
