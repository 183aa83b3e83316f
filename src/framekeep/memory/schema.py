"""The run format: the header, a class for each kind of event, and the keys of the `meta` table.

Whatever is added here has a default, so that a run from an earlier release still reads. It also
needs a stored run in `tests/fixtures`, and as a rule a higher `database.FORMAT_VERSION`.
"""

import functools
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, ConfigDict, PlainValidator, TypeAdapter

from framekeep.shared.errors import EndReason
from framekeep.shared.game import Action, ActionSpec, Colour, EnvSpec, Param
from framekeep.shared.messages import Part, Reply, ToolResult, ToolSpec
from framekeep.shared.settings import with_added_settings


class Mark(StrEnum):
    """What a reader of a run's score must know."""

    BASELINE = "model-free baseline"
    REPLAYED = "replayed"
    FORKED = "forked"
    IMPORTED = "imported"
    GUIDE = "given a guide"
    TUNED = "tuned"
    TUNED_HERE = "tuned on this game"
    CODE = "given a code tool"
    WEB = "given the web"
    IMAGE_SEARCH = "given image search"
    NOT_ISOLATED = "not isolated"
    ONLINE = "online"
    REALTIME = "real time"
    GAP = "has a gap"
    CONTEXT_CHANGED = "settings changed midway"


def _read_spec(spec: Mapping[str, Any]) -> EnvSpec:
    """A game's values stay as it gave them: 0 made into 0.0 would change its tool's schema."""
    actions = [
        ActionSpec(**{**action, "params": [Param(**param) for param in action["params"]]})
        for action in spec["actions"]
    ]
    palette = [Colour(**colour) for colour in spec["palette"]]
    return EnvSpec(**{**spec, "actions": actions, "palette": palette})


@dataclass(frozen=True)
class Header:
    """What a run knows about itself from the start: enough to repeat it."""

    env: str
    """The environment's full name."""
    spec: Annotated[EnvSpec, PlainValidator(_read_spec)]
    settings: Annotated[Mapping[str, Any], AfterValidator(with_added_settings)]
    marks: Sequence[str] = ()
    """Values of Mark."""
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    created: float = field(default_factory=time.time)


@dataclass(frozen=True, kw_only=True)
class Event:
    """A row of the run's log. The recorder fills in `id`, `turn` and `time`."""

    __pydantic_config__ = ConfigDict(coerce_numbers_to_str=True)

    kind: ClassVar[str]
    _inline: ClassVar[str | None] = None
    """The field whose own fields are stored beside the others."""

    id: int = 0
    turn: int = 0
    """The latest turn when it was recorded."""
    time: float = 0

    def stored(self) -> dict[str, Any]:
        """The keys and values that the row's JSON holds."""
        stored: dict[str, Any] = {}
        for name, value in vars(self).items():
            if name == self._inline:
                stored |= vars(value)
            elif name not in ("id", "turn", "time"):
                stored[name] = value
        return stored

    @classmethod
    def from_stored(cls, id: int, turn: int, time: float, stored: dict[str, Any]) -> Self:
        inline = {cls._inline: stored} if cls._inline else {}
        return read_as(cls, {**stored, **inline, "id": id, "turn": turn, "time": time})


@dataclass(frozen=True)
class StartEvent(Event):
    """A process took the run up."""

    kind = "start"
    packages: Mapping[str, str]
    changed: Mapping[str, Any]
    """The settings that differ from those of the process before."""


@dataclass(frozen=True)
class EndEvent(Event):
    """A process let the run go."""

    kind = "end"
    reason: EndReason
    message: str = ""


@dataclass(frozen=True)
class MessageEvent(Event):
    """The harness spoke to the player."""

    kind = "message"
    purpose: str
    parts: Sequence[Part]
    drop_pictures: bool = False
    """The results that are not yet sent go without their pictures."""


@dataclass(frozen=True)
class ReplyEvent(Event):
    """The model answered."""

    kind = "reply"
    _inline = "reply"
    reply: Reply
    request_bytes: int = 0


@dataclass(frozen=True)
class CallEvent(Event):
    """A tool call ended."""

    kind = "call"
    _inline = "result"
    name: str
    arguments: str
    result: ToolResult
    start: int
    """The turn at which it began."""
    cause: str | None = None
    """Why it was refused."""
    repairs: Sequence[str] = ()
    """Values of Repair. `arguments` are then those that were meant, and the reply has the rest."""


@dataclass(frozen=True)
class HandoffEvent(Event):
    """The context was left for a fresh one."""

    kind = "handoff"
    cause: str


@dataclass(frozen=True)
class TrimEvent(Event):
    """A rolling context dropped its oldest exchanges."""

    kind = "trim"
    exchanges: int
    notes: Sequence[str] | None = None
    """The notes as they then stood, which take the place of those in the briefing."""


@dataclass(frozen=True)
class RewindEvent(Event):
    """The newest exchange was left out, to make room for the checkpoint."""

    kind = "rewind"


@dataclass(frozen=True)
class RetryEvent(Event):
    """A request failed, and is repeated after `wait` seconds."""

    kind = "retry"
    fault: str
    message: str
    wait: float


@dataclass(frozen=True)
class LimitEvent(Event):
    """The provider showed a lower limit on a request than the one set."""

    kind = "limit"
    tokens: int | None = None
    images: int | None = None
    bytes: int | None = None

    def stored(self) -> dict[str, Any]:
        return {name: limit for name, limit in super().stored().items() if limit is not None}


@dataclass(frozen=True)
class QueueEvent(Event):
    """In real time: the player left these actions to be played while it thinks."""

    kind = "queue"
    actions: Sequence[Action]
    labels: Sequence[str]


@dataclass(frozen=True)
class WaitEvent(Event):
    """In real time: the player took `seconds` to act again. The next turns fill that time."""

    kind = "wait"
    seconds: float
    steps: int
    """The game time that it came to, at `step_rate` steps a second."""
    step_rate: float
    capped: bool
    played: int
    """How many of the queued actions fell in it."""
    idle_steps: int
    """The steps that were left when the queue ran dry."""


EVENT_TYPES: Mapping[str, type[Event]] = {each.kind: each for each in Event.__subclasses__()}


@dataclass(frozen=True)
class MetaKey[T]:
    """A key of the `meta` table, and the type of its value."""

    name: str
    type: type[T]


@dataclass(frozen=True)
class PendingAction:
    turn: int
    action: Action
    label: str


@dataclass(frozen=True)
class Estimates:
    """The rows of the `usage` table that are estimates, and their dollars."""

    requests: int = 0
    cost: float = 0.0


@dataclass(frozen=True)
class DeclaredGrid:
    """A player's grid of tiles. It holds for one level's frames of one size."""

    level: int
    """The number of levels completed."""
    frame_size: tuple[int, int]
    box: tuple[int, int, int, int]
    """x, y, width and height in the frame."""
    columns: int
    rows: int


@dataclass(frozen=True)
class CachedResult:
    """Something that is slow or dear to work out from a run, which holds until the run goes on."""

    revision: str
    value: Any


HEADER = MetaKey("header", Header)
PROMPT = MetaKey("prompt", str)
TOOLS = MetaKey("tools", list[ToolSpec])
PLAY_TEMPLATE = MetaKey("play_template", str)
"""`play`'s description, with `{ends}` and `{actions}` in place of the game's own parts."""
TOOLBOX = MetaKey("toolbox", dict[str, str])
"""The optional tools that the run has, each with its back end."""
GRIDS = MetaKey("grids", list[DeclaredGrid])
PENDING = MetaKey("pending", PendingAction)
"""The latest action, recorded before it is sent."""
PARENT = MetaKey("parent", dict[str, Any])
"""Of a fork: the `id`, `path` and `model` of its parent, and the `turn` at which they part."""
SOURCE = MetaKey("source", dict[str, Any])
"""Of an imported run: the recording's `file` and `guid`."""
VERDICTS = MetaKey("verdicts", dict[str, dict[str, Any]])
"""For each judge of a question: whether the answer is `right`, its `reply` and its `usage`."""
ESTIMATES = MetaKey("estimates", Estimates)
NOTICES = MetaKey("notices", dict[str, str])
"""What the user was told about the model's server, by topic."""
DIAGNOSIS = MetaKey("diagnosis", CachedResult)
CRITIC = MetaKey("critiques", CachedResult)
UNRECEIVED_CALL = MetaKey("unreceived_call", dict[str, Any])
"""A shell's latest call that changes something, until its caller has the result."""
OVERTAKEN_CALL = MetaKey("overtaken_call", dict[str, Any])
"""A shell's `play` that was cut off and followed by another call, and what it did."""


def upgrade(header: Header) -> Header:
    """A stored header as it is meant. Release 0.1.0 took "gap" in any game's `info` for a gap."""
    if Mark.GAP in header.marks and Mark.ONLINE not in header.marks:
        return replace(header, marks=[mark for mark in header.marks if mark != Mark.GAP])
    return header


def read_as[T](kind: type[T], stored: object) -> T:
    """Stored JSON data as a value of this type. Raises ValueError if it is none."""
    value: T = _adapter(kind).validate_python(stored)  # type: ignore[arg-type]
    return value


@functools.cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
