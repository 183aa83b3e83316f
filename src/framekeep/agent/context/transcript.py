"""The messages of the model's present context, and their size, as the record gives them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from framekeep.agent.prompts import PICTURES_DROPPED
from framekeep.inspect_tools.render.geometry import patches
from framekeep.memory.schema import (
    CallEvent,
    Event,
    HandoffEvent,
    MessageEvent,
    ReplyEvent,
    RewindEvent,
    TrimEvent,
)
from framekeep.notes.notebook import GUIDE, WORKING
from framekeep.shared.messages import (
    Message,
    Part,
    Picture,
    Reply,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)

MAX_RESULTS_TOKENS = 25_000
_CHARACTERS_A_TOKEN = 3
_NOTE_OPENINGS = tuple(f"<{note.name}>" for note in (GUIDE, WORKING))


@dataclass(frozen=True)
class Size:
    """How much a request holds, or may hold."""

    tokens: int = 0
    images: int = 0
    bytes: int = 0


class Transcript:
    """Changes only by reading events, so a resumed run sends the same messages."""

    def __init__(self, prompt: str, tools: Sequence[ToolSpec]) -> None:
        fixed = prompt + "".join(f"{tool.description}{tool.schema}" for tool in tools)
        self._fixed_tokens = len(fixed) // _CHARACTERS_A_TOKEN
        self._clear()

    def _clear(self) -> None:
        self._sent: list[Message] = []
        self.sent_size = self._size_before = Size(self._fixed_tokens)
        """The size up to the last reply, which the provider has accepted."""
        self.calls: Sequence[ToolCall] = ()
        self.results: list[ToolResult] = []
        self._words: list[Part] = []
        self._draft()

    @property
    def messages(self) -> list[Message]:
        unsent = self._unsent
        return [*self._sent, unsent] if unsent.parts or unsent.results else list(self._sent)

    @property
    def unanswered(self) -> Sequence[ToolCall]:
        return self.calls[len(self.results) :]

    @property
    def fresh(self) -> bool:
        """Nothing has been said in this context."""
        return not self._sent and not self._words

    @property
    def exchanges(self) -> int:
        return sum(isinstance(message, Reply) for message in self._sent)

    @property
    def unsent_pictures(self) -> list[Picture]:
        return [part for part in self._unsent.all_parts if isinstance(part, Picture)]

    @property
    def size(self) -> Size:
        """As the provider last reported it, and an estimate of what has been added since."""
        return _grown(self.sent_size, self._unsent)

    @property
    def results_too_large(self) -> bool:
        """The results of the last reply are large enough already."""
        return bool(self.results) and _grown(Size(), self._unsent).tokens > MAX_RESULTS_TOKENS

    def size_without(self, exchanges: int) -> Size:
        """About what `size` would be without this many of the oldest exchanges."""
        return _grown(self._sent_size_without(self._exchange_start(exchanges)), self._unsent)

    def apply(self, event: Event) -> None:
        match event:
            case MessageEvent():
                if event.drop_pictures:
                    self.results = [_without_pictures(result) for result in self.results]
                self._words += event.parts
                self._draft()
            case ReplyEvent():
                self._take_reply(event.reply, event.request_bytes)
            case CallEvent() if self.unanswered:
                self.results.append(event.result)
                self._draft()
            case HandoffEvent():
                self._clear()
            case TrimEvent():
                self._trim(event.exchanges, event.notes)
            case RewindEvent():
                self._rewind()

    def _take_reply(self, reply: Reply, request_bytes: int) -> None:
        if not reply.whole:
            return
        estimate = _grown(self.size, reply)
        tokens = reply.usage.total_tokens if reply.usage.counted else estimate.tokens
        self._sent, self._size_before = [*self.messages, reply], self.sent_size
        self.sent_size = Size(tokens, estimate.images, request_bytes)
        self.calls, self.results, self._words = reply.calls, [], []
        self._draft()

    def _draft(self) -> None:
        self._unsent = UserMessage(tuple(self._words), tuple(self.results))

    def _rewind(self) -> None:
        self._sent.pop()
        said = self._sent.pop() if isinstance(self._sent[-1], UserMessage) else None
        self._unsent = said if isinstance(said, UserMessage) else UserMessage()
        self.calls, self.sent_size = (), self._size_before
        self.results, self._words = list(self._unsent.results), list(self._unsent.parts)

    def _trim(self, exchanges: int, notes: Sequence[str] | None) -> None:
        end = self._exchange_start(exchanges)
        self.sent_size = self._sent_size_without(end)
        del self._sent[1:end]
        if notes is not None and isinstance(briefing := self._sent[0], UserMessage):
            rest = [part for part in briefing.parts if not str(part).startswith(_NOTE_OPENINGS)]
            self._sent[0] = UserMessage((*notes, *rest))

    def _exchange_start(self, number: int) -> int:
        return [i for i, message in enumerate(self._sent) if isinstance(message, Reply)][number]

    def _sent_size_without(self, end: int) -> Size:
        """The reported size, less the share that the messages from the second up to `end` have."""
        dropped = functools.reduce(_grown, self._sent[1:end], Size())
        whole = functools.reduce(_grown, self._sent, Size(self._fixed_tokens))
        size = self.sent_size
        return Size(
            int(size.tokens * (1 - dropped.tokens / max(whole.tokens, 1))),
            size.images - dropped.images,
            int(size.bytes * (1 - (end - 1) / len(self._sent))),
        )


def _grown(size: Size, message: Message) -> Size:
    if isinstance(message, Reply):
        arguments = [call.arguments for call in message.calls]
        parts: Sequence[Part] = [message.text, message.reasoning, *arguments]
    else:
        parts = message.all_parts
    pictures = [part for part in parts if isinstance(part, Picture)]
    characters = sum(len(part) for part in parts if isinstance(part, str))
    tokens = characters // _CHARACTERS_A_TOKEN + sum(patches(p.width, p.height) for p in pictures)
    return Size(size.tokens + tokens, size.images + len(pictures), size.bytes + characters)


def _without_pictures(result: ToolResult) -> ToolResult:
    parts = [p if isinstance(p, str) else f"[{p.label}] {PICTURES_DROPPED}" for p in result.parts]
    return replace(result, parts=parts)
