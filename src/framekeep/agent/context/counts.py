"""What a server's token counts show over many requests: a prompt that it cuts, or never caches."""

from framekeep.memory.schema import (
    CallEvent,
    Event,
    HandoffEvent,
    MessageEvent,
    ReplyEvent,
    RewindEvent,
    StartEvent,
    TrimEvent,
)
from framekeep.models.usage import MAX_CHARACTERS_A_TOKEN
from framekeep.shared.messages import Reply

SMALLEST_WINDOW = 2_000
SMALLEST_CACHED_PROMPT = 4_096
"""Some providers cache nothing shorter."""
_STEPS_TO_BELIEVE = 3
_NEAR_THE_PEAK = 0.7
_WINDOW_UNIT = 1_024
_SPECIAL_TOKENS = 8
_FEWEST_TOKENS_A_PICTURE = 4


class PromptCounts:
    """Changes only by reading events, so a resumed run draws the same conclusions."""

    def __init__(self) -> None:
        self.cache_misses = 0
        """Requests in a row that repeated a long prompt, and read nothing from the cache."""
        self._begin()

    def _begin(self) -> None:
        self.first = 0
        """The count of the first request since the conversation was last shortened."""
        self._last = self._peak = self._steps_without_growth = 0
        self._least_growth = 1
        self._harness_spoke = False

    @property
    def cut_at(self) -> int | None:
        """The size at which the count has stopped growing, though the conversation has not."""
        if self._steps_without_growth < _STEPS_TO_BELIEVE or self._peak < SMALLEST_WINDOW:
            return None
        # A count that never moved is no count at all, unless it is the size of a window.
        is_window = (self._peak + _SPECIAL_TOKENS) % _WINDOW_UNIT <= _SPECIAL_TOKENS
        return self._peak if self._peak > self.first or is_window else None

    def apply(self, event: Event) -> None:
        match event:
            case ReplyEvent(reply=Reply(stop="done") as reply) if reply.usage.counted:
                self._after_reply(reply)
            case CallEvent():
                self._least_growth += len(event.result.text) // MAX_CHARACTERS_A_TOKEN
                self._least_growth += len(event.result.pictures) * _FEWEST_TOKENS_A_PICTURE
            case MessageEvent():
                self._harness_spoke = True
            case HandoffEvent() | TrimEvent() | RewindEvent():
                self._begin()
            case StartEvent() if self.cut_at:  # The server may have been given a larger window.
                self._begin()

    def _after_reply(self, reply: Reply) -> None:
        count = reply.usage.input_tokens
        if reply.usage.cache_read_tokens:
            self.cache_misses = 0
        elif self._last >= SMALLEST_CACHED_PROMPT:
            self.cache_misses += 1
        if reply.compacted:
            self._begin()
            return
        growth = count - self._last
        # At a user message, a template or a provider may rightly drop earlier reasoning.
        if growth < 0 and self._harness_spoke:
            self._steps_without_growth, self._peak = 0, count
        elif growth >= self._least_growth or count < self._peak * _NEAR_THE_PEAK:
            self._steps_without_growth = 0
        else:
            self._steps_without_growth += 1 if growth else 2  # The very same count weighs more.
        self.first = self.first or count
        self._last, self._peak = count, max(self._peak, count)
        self._least_growth, self._harness_spoke = 1, False
