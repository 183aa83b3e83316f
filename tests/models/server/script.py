"""What a script is shown, and what it can answer."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import PIL.Image


@dataclass
class Image:
    data: bytes = field(repr=False)
    width: int
    height: int
    label: str = ""
    """The text just before it."""

    @property
    def pixels(self):
        """RGB, of shape (height, width, 3)."""
        return np.asarray(PIL.Image.open(io.BytesIO(self.data)).convert("RGB"))


@dataclass
class Call:
    name: str
    arguments: dict | str = field(default_factory=dict)
    """Text is sent as it is, so it may be broken."""
    id: str | None = None
    """None gets a fresh one."""

    @property
    def json(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Said:
    """One message. `role` is "user", "assistant", or "tool" for the result of `call_id`."""

    role: str
    parts: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    call_id: str | None = None

    def __post_init__(self):
        for before, part in pairwise(self.parts):
            if isinstance(part, Image) and isinstance(before, str):
                part.label = before

    @property
    def text(self):
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self):
        return [part for part in self.parts if isinstance(part, Image)]


@dataclass
class Seen:
    """A request that the server accepted."""

    wire: str
    system: str
    tools: list[str]
    messages: list[Said]
    body: dict = field(repr=False)
    raw: bytes = field(default=b"", repr=False)
    headers: dict = field(default_factory=dict, repr=False)
    """With names in lower case."""
    tokens: int = 0
    cached: int = 0

    @property
    def images(self):
        return [image for said in self.messages for image in said.images]

    @property
    def latest(self):
        """The messages since the model last spoke."""
        spoke = [i for i, said in enumerate(self.messages) if said.role == "assistant"]
        return self.messages[spoke[-1] + 1 :] if spoke else self.messages

    @property
    def latest_text(self):
        return "\n".join(said.text for said in self.latest)

    @property
    def latest_images(self):
        return [image for said in self.latest for image in said.images]


@dataclass
class Answer:
    """A whole reply. `stop` is "done", "truncated", "refused", or Anthropic's own stop reason."""

    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = "Thinking it over."
    stop: str = "done"


@dataclass
class Failure:
    """An error; `kind` is a key of `errors.ERRORS`.

    With `under_200` it comes as a stream's only event. `limit` goes into a limit's message.
    """

    kind: str
    headers: dict = field(default_factory=dict)
    limit: int = 10
    under_200: bool = False


@dataclass
class Broken:
    """All of `answer` but its ending, and then trouble.

    `how` is "cut" (the connection drops), "silent" (the stream ends in good order), "stall",
    "pings" (keep-alives for ever), or the kind of a Failure, which comes as an event.
    """

    how: str
    answer: Answer = field(default_factory=lambda: Answer("Half a"))


@dataclass
class Edited:
    """The events of `answer` as `edit(events)` leaves them, after `seconds` of silence."""

    answer: Answer
    edit: Callable[[list], list] = list
    seconds: float = 0


@dataclass
class Raw:
    """A response as given: a list of events to stream, text, or a table to send as JSON."""

    body: list | str | dict
    status: int = 200
    headers: dict = field(default_factory=dict)
