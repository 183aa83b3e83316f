"""The model's context, and the counts that the loop decides by. Both follow from the record."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from framekeep.agent.lifecycle.resume import CONTEXT_LIMITS
from framekeep.agent.prompts import PICTURES_DROPPED
from framekeep.inspect_tools.render.geometry import patches
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import (
    CallEvent,
    Event,
    HandoffEvent,
    LimitEvent,
    MessageEvent,
    ReplyEvent,
    RewindEvent,
    StartEvent,
    TrimEvent,
)
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.messages import (
    Message,
    Part,
    Picture,
    Reply,
    ToolCall,
    ToolResult,
    UserMessage,
)
from framekeep.shared.model import Fault

HANDOFF = "handoff"
"""The purpose of a message that asks for the checkpoint."""
RESULTS_TOKENS = 25_000
_CHARACTERS_A_TOKEN = 3


@dataclass(frozen=True)
class Size:
    """How much a request holds, or may hold."""

    tokens: int = 0
    images: int = 0
    bytes: int = 0


class Conversation:
    """Changes only by reading the record's new events, so a resumed run is in the same state."""

    def __init__(self, recorder: Recorder, fixed_text: str) -> None:
        """`fixed_text` is the prompt and tools, which every request holds."""
        self._recorder = recorder
        self._fixed_tokens = len(fixed_text) // _CHARACTERS_A_TOKEN
        self._read = 0
        self.turn = 0
        """The turn at which the first unanswered call was made."""
        self.replied_at = 0
        """The turn at which the last reply was given."""
        self.rejections = 0
        """Contexts in a row whose history the provider refused from the start."""
        self.strikes = 0
        """Replies in a row of which no call succeeded."""
        self.idle_replies = 0
        """Replies since the last action."""
        self.trouble = ""
        """Why the last reply or call came to nothing."""
        self.learned: dict[str, int] = {}
        """Limits that the provider has shown, by the fields of Size."""
        self._clear()
        self.catch_up()

    def _clear(self) -> None:
        self._sent: list[Message] = []
        self.sent_size = self._size_before = Size(self._fixed_tokens)
        """The size up to the last reply, which the provider has accepted."""
        self.calls: Sequence[ToolCall] = ()
        self.results: list[ToolResult] = []
        self._words: list[Part] = []
        self._draft()
        self.useful = False
        """A call has succeeded in this context."""
        self.unreviewed = False
        """The harness has said nothing since the last reply."""
        self.handoff_asks = 0
        self.checkpoint_saved = False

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
        return [part for part in _parts(self._unsent) if isinstance(part, Picture)]

    @property
    def size(self) -> Size:
        """As the provider last reported it, and an estimate of what has been added since."""
        return _grown(self.sent_size, self._unsent)

    @property
    def crowded(self) -> bool:
        """The results of the last reply are large enough already."""
        return bool(self.results) and _grown(Size(), self._unsent).tokens > RESULTS_TOKENS

    def catch_up(self) -> None:
        event: Event
        for event in self._recorder.events(after=self._read):
            self._apply(event)
            self._read = event.id

    def _apply(self, event: Event) -> None:
        match event:
            case MessageEvent():
                self._hear(event)
            case ReplyEvent():
                self._take_reply(event.reply, event.request_bytes)
                self.replied_at = event.turn
            case CallEvent() if self.unanswered:
                self._take_result(event)
            case StartEvent():
                self._start_again(event.changed)
            case HandoffEvent():
                rejected = event.cause == Fault.BAD_HISTORY and self.exchanges <= 1
                self.rejections = self.rejections + 1 if rejected else 0
                self._clear()
            case TrimEvent():
                self._trim(event.exchanges)
            case RewindEvent():
                self._rewind()
            case LimitEvent():
                self.learned |= event.stored()
        if isinstance(event, ReplyEvent | CallEvent):
            self.turn = event.turn

    def _start_again(self, changed: Mapping[str, object]) -> None:
        """Changed settings give the model, and the provider, a new chance."""
        if changed:
            self.strikes = self.rejections = 0
        if changed.keys() & {"base_url", *CONTEXT_LIMITS}:
            self.learned = {}

    def _hear(self, event: MessageEvent) -> None:
        if event.drop_pictures:
            self.results = [_without_pictures(result) for result in self.results]
        self._words += event.parts
        self.handoff_asks += event.purpose == HANDOFF
        self.unreviewed = False
        self._draft()

    def _take_reply(self, reply: Reply, request_bytes: int) -> None:
        self.idle_replies += 1
        self.strikes += reply.stop != "paused"
        self.unreviewed = reply.stop != "paused"
        self.trouble = "no_call" if reply.stop == "done" else reply.stop
        if reply.stop not in ("done", "paused"):
            return
        estimate = _grown(self.size, reply)
        reported = reply.usage.input_tokens and reply.usage.input_tokens + reply.usage.output_tokens
        self._sent, self._size_before = [*self.messages, reply], self.sent_size
        self.sent_size = Size(reported or estimate.tokens, estimate.images, request_bytes)
        self.calls, self.results, self._words = reply.calls, [], []
        self._draft()

    def _take_result(self, event: CallEvent) -> None:
        result = event.result
        self.results.append(result)
        self._draft()
        self.trouble = event.cause or ""
        if event.turn > event.start:
            self.idle_replies = 0
        if result.ok:
            self.strikes, self.useful = 0, True
            self.checkpoint_saved |= bool(self.handoff_asks) and event.name == CHECKPOINT

    def _draft(self) -> None:
        self._unsent = UserMessage(tuple(self._words), tuple(self.results))

    def _rewind(self) -> None:
        self._sent.pop()
        said = self._sent.pop() if isinstance(self._sent[-1], UserMessage) else None
        self._unsent = said if isinstance(said, UserMessage) else UserMessage()
        self.calls, self.sent_size = (), self._size_before
        self.results, self._words = list(self._unsent.results), list(self._unsent.parts)

    def _trim(self, exchanges: int) -> None:
        end = [i for i, message in enumerate(self._sent) if isinstance(message, Reply)][exchanges]
        dropped = functools.reduce(_grown, self._sent[1:end], Size())
        kept = 1 - (end - 1) / len(self._sent)
        del self._sent[1:end]
        size = self.sent_size
        self.sent_size = Size(
            max(size.tokens - dropped.tokens, 0),
            size.images - dropped.images,
            int(size.bytes * kept),
        )


def _parts(message: UserMessage) -> list[Part]:
    return [*(part for result in message.results for part in result.parts), *message.parts]


def _grown(size: Size, message: Message) -> Size:
    if isinstance(message, Reply):
        parts: Sequence[Part] = [message.text, *(call.arguments for call in message.calls)]
    else:
        parts = _parts(message)
    pictures = [part for part in parts if isinstance(part, Picture)]
    characters = sum(len(part) for part in parts if isinstance(part, str))
    tokens = characters // _CHARACTERS_A_TOKEN + sum(patches(p.width, p.height) for p in pictures)
    return Size(size.tokens + tokens, size.images + len(pictures), size.bytes + characters)


def _without_pictures(result: ToolResult) -> ToolResult:
    parts = [p if isinstance(p, str) else f"[{p.label}] {PICTURES_DROPPED}" for p in result.parts]
    return replace(result, parts=parts)
