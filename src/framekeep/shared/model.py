"""The Model base class: what the loop, a tool or a judge asks of whoever answers."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from framekeep.shared.errors import FramekeepError
from framekeep.shared.game import ActionSpec, State
from framekeep.shared.messages import Message, Picture, Reply, ToolSpec, Usage
from framekeep.shared.settings import Units


@dataclass(frozen=True)
class Status:
    """What the last observation said in words, for players that do not read."""

    turn: int
    state: State
    levels_completed: int
    available: Sequence[str]
    picture: Picture
    """The current frame, as the last result showed it."""
    frame_size: tuple[int, int]
    """Its width and height in the game's own pixels."""
    actions: Sequence[ActionSpec] = ()
    """The declared actions, which `play`'s description spells out."""
    coordinates: Units = "pixels"
    """What the points of `play` count. The run's setting of this name."""


@dataclass(frozen=True)
class Request:
    """One question to a model.

    Messages alternate, starting with a UserMessage. Within a context they only grow at the end
    and stay the same objects, so a model may keep whatever it has derived from them.
    """

    system: str
    messages: Sequence[Message]
    png: Callable[[Picture], bytes]
    tools: Sequence[ToolSpec] = ()
    cache_key: str = ""
    """The same for all requests of one run, and different between runs."""
    status: Status | None = None
    """None where no game is being played."""
    handoff: bool = False
    """The last message asks for `save_compact_checkpoint`."""
    deadline: float = math.inf
    """The `time.monotonic()` at which a reply that is still arriving is given up."""


class Model:
    """Answers requests. A subclass implements `reply`, and overrides the rest where it differs."""

    max_images: int = 600
    """The most pictures in one request. The loop hands off before it gets there."""
    max_request_bytes: int = 32_000_000
    priced: bool = True
    """Whether replies carry a cost."""
    request_bytes: int = 0
    """The size of the last request sent."""
    calls_in_text: bool = True
    """Whether a call that a reply leaves as markup in its text may be run."""
    interrupted_usage: Usage | None = None
    """What the last request had used when a KeyboardInterrupt ended it."""

    def reply(self, request: Request) -> Reply:
        """Ask once, without retrying. Raises ModelFault unless a whole reply arrived."""
        raise NotImplementedError

    def restore(self, replies: Iterable[Reply]) -> None:
        """Take back every recorded reply of a resumed run, if the model has a state of its own."""

    def close(self) -> None:
        """Release connections."""


class Fault(StrEnum):
    """Why a request failed, as far as it decides what to do next."""

    # Retried with backoff.
    RATE_LIMIT = "rate_limit"
    OVERLOADED = "overloaded"
    SERVER = "server"
    CONNECTION = "connection"
    STALLED = "stalled"
    INCOMPLETE = "incomplete"
    BLOCKED = "blocked"
    # Retried at once: the model has changed how it asks.
    ADAPTED = "adapted"
    # Answered with a fresh context.
    CONTEXT_LIMIT = "context_limit"
    IMAGE_LIMIT = "image_limit"
    SIZE_LIMIT = "size_limit"
    BAD_HISTORY = "bad_history"
    # The run stops, and can be resumed.
    AUTH = "auth"
    QUOTA = "quota"
    REJECTED = "rejected"
    FORBIDDEN = "forbidden"
    UNREADABLE = "unreadable"

    @property
    def too_large(self) -> bool:
        """Whether the request was over a limit on its tokens, pictures or bytes."""
        return self in (Fault.CONTEXT_LIMIT, Fault.IMAGE_LIMIT, Fault.SIZE_LIMIT)


class ModelFault(FramekeepError):
    """A request that brought no whole reply. The message is one line and never holds a key."""

    def __init__(
        self,
        fault: Fault,
        message: str,
        *,
        retry_after: float | None = None,
        limit: int | None = None,
        usage: Usage | None = None,
        status: int | None = None,
        unexplained: bool = False,
        numbers: Sequence[int] = (),
    ) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after
        """Seconds that the provider asked us to wait."""
        self.limit = limit
        """The token or image limit, where the provider named it."""
        self.usage = usage
        """What the failed request was, or may have been, billed for."""
        self.status = status
        """The HTTP status, if the provider sent an error."""
        self.unexplained = unexplained
        """The request was rejected for no known reason, which may be its size or its history."""
        self.numbers = numbers
        """The numbers in the provider's message. A limit may be among them."""
