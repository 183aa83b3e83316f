"""The limit on a reply's length that requests name, and what a reply that reaches it shows."""

import re

from framekeep.models.wire import is_object
from framekeep.shared.messages import Repair, Reply, Usage
from framekeep.shared.model import Fault, ModelFault, Request
from framekeep.shared.settings import Settings

MIN_TOKENS = 4_096
RAISED_TOKENS = 65_536
"""Asked for once a server's own default has cut a reply."""
_FIELDS = {"max_tokens", "max_completion_tokens"}
_LIMIT_WORDS = r"max_(completion_|output_|new_)?tokens|completion|output"


class OutputLimit:
    """Unless the user has set it, it follows what the server takes."""

    def __init__(self, settings: Settings) -> None:
        self.tokens = settings.max_output_tokens
        """None leaves it to the server."""
        self._chosen = bool(settings.max_output_tokens or settings.request.keys() & _FIELDS)
        self._with_room: int | None = None
        """What `tokens` was, if it has been lowered only to fit beside a long prompt."""
        self._lowered_at = 0
        """How many messages that prompt had."""
        self._last_cut: Usage | None = None
        self._may_raise = not self._chosen
        self._on_trial = False

    def restore_if_room(self, request: Request) -> None:
        """Go back to the earlier limit, if the prompt for which it was lowered has shrunk."""
        if self._with_room and request.tools and len(request.messages) < self._lowered_at:
            self.tokens, self._with_room = self._with_room, None

    def was_reached(self, reply: Reply) -> bool:
        """Whether a reply ran to the limit, though its server does not say so."""
        if reply.stop != "done" or not self.tokens or not reply.usage.counted:
            return False
        broken = not all(is_object(call.arguments) for call in reply.calls)
        in_doubt = broken or Repair.NO_FINISH_REASON in reply.repairs
        return in_doubt and reply.usage.output_tokens >= self.tokens

    def filled_window(self, reply: Reply) -> bool:
        """Whether a reply was cut for want of room, which a fresh context has. Give it each reply.

        That is one cut at the same total as the one before, but not at the same length, or one cut
        at a limit that a prompt of over half the window had made lower.
        """
        before, usage = self._last_cut, reply.usage
        self._last_cut = usage if reply.stop == "truncated" and usage.counted else None
        if not self._last_cut:
            return False
        total = usage.total_tokens
        if (
            before is not None
            and before.output_tokens != usage.output_tokens
            and before.total_tokens == total
        ):
            return True
        if not self._with_room or not self.tokens:
            return False
        return usage.output_tokens >= self.tokens and usage.input_tokens >= 2 * self.tokens

    def lower(self, fault: ModelFault, request: Request) -> str | None:
        """Lower it if the fault blames it, and say so."""
        limit = self.tokens
        if self._chosen or not limit or limit <= MIN_TOKENS:
            return None
        named, words = limit in fault.numbers, str(fault).lower()
        if fault.fault is Fault.REJECTED and (named or "max_tokens" in words):
            lower = [n for n in fault.numbers if MIN_TOKENS <= n < limit]
        elif fault.fault is Fault.CONTEXT_LIMIT and named and re.search(_LIMIT_WORDS, words):
            lower = []  # The prompt and the limit do not fit together.
            if len(request.messages) > 1:  # A fresh context will have more room.
                self._with_room = self._with_room or limit
                self._lowered_at = len(request.messages)
        else:
            return None
        self.tokens = max(lower, default=max(limit // 2, MIN_TOKENS))
        return f"Replies may now take {self.tokens:,} tokens"

    def raise_if_cut(self, reply: Reply) -> None:
        """Try a higher limit, once, after a reply that was cut at a round number of tokens.

        That is a server's default, which is often far below what its model allows.
        """
        self._on_trial = False
        cut_at = reply.usage.output_tokens
        is_round = cut_at % 256 == 0 or cut_at % 500 == 0
        if self._may_raise and reply.stop == "truncated" and is_round and cut_at < RAISED_TOKENS:
            self.tokens = RAISED_TOKENS
            self._may_raise, self._on_trial = False, True

    def undo_raise(self, fault: ModelFault) -> str | None:
        """Give the higher limit up if the first request with it was refused, and say so."""
        if not self._on_trial or fault.fault not in (Fault.REJECTED, Fault.CONTEXT_LIMIT):
            return None
        self.tokens, self._on_trial = None, False
        return "The output limit is left to the server again"
