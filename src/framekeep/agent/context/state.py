"""Where the loop stands, and the counts that it decides by. All of it follows from the record."""

from enum import StrEnum

from framekeep.agent.context.counts import PromptCounts
from framekeep.agent.context.transcript import Transcript
from framekeep.memory.schema import (
    CallEvent,
    EndEvent,
    Event,
    HandoffEvent,
    LimitEvent,
    MessageEvent,
    ReplyEvent,
    RetryEvent,
    StartEvent,
)
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.errors import EndReason
from framekeep.shared.messages import Reply
from framekeep.shared.model import Fault
from framekeep.shared.settings import CONTEXT, settings_of_kind

HANDOFF = "handoff"
"""The purpose of a message that asks for the checkpoint."""
MAX_UNFINISHED_REPLIES = 3


class Phase(StrEnum):
    """The stages of one context. A handoff leads from any of them to OPENING."""

    OPENING = "opening"
    """No call has succeeded yet, so the context is not left for being full."""
    PLAYING = "playing"
    CHECKPOINT_DUE = "checkpoint_due"
    """The model has been asked for its checkpoint, and no other tool works."""
    CHECKPOINT_SAVED = "checkpoint_saved"


class LoopState:
    """Changes only by reading events, so a resumed run is in the same state."""

    def __init__(self) -> None:
        self.phase = Phase.OPENING
        self.checkpoint_asks = 0
        """How often this context has been asked for its checkpoint."""
        self.reply_is_newest = False
        """The harness has said nothing since the last reply."""
        self.call_turn = 0
        """The turn at which the first unanswered call was made."""
        self.reply_turn = 0
        """The turn at which the last reply was given."""
        self.failed_replies = 0
        """Replies in a row of which no call succeeded."""
        self.failure = ""
        """Why the last reply or call came to nothing."""
        self.idle_replies = 0
        """Replies since the last action."""
        self.rejected_contexts = 0
        """Contexts in a row whose history the provider refused from the start."""
        self.learned_limits: dict[str, int] = {}
        """Limits that the provider has shown, by the fields of Size."""
        self.unfinished_replies: list[Reply] = []
        """The latest replies in a row that the provider cut or refused."""
        self.refused_context = False
        """The run has stopped once because the model refused to go on in this context."""
        self.rejected_at: int | None = None
        """The tokens of the last request that was rejected for no known reason."""
        self.just_rejected = False
        """No reply has come in this context since then."""
        self.counts = PromptCounts()

    @property
    def handing_off(self) -> bool:
        return self.phase in (Phase.CHECKPOINT_DUE, Phase.CHECKPOINT_SAVED)

    def apply(self, event: Event, transcript: Transcript) -> None:
        """Take in an event, which `transcript` has not yet seen."""
        self.counts.apply(event)
        match event:
            case MessageEvent():
                self._after_message(event)
            case ReplyEvent():
                self._after_reply(event)
            case CallEvent():
                self.call_turn = event.turn
                if transcript.unanswered:
                    self._after_call(event)
            case HandoffEvent():
                self._after_handoff(event, transcript)
            case RetryEvent(fault=Fault.REJECTED):
                # Where a smaller request is rejected too, size was not the reason.
                by_size = transcript.exchanges > 1 and not self.just_rejected
                self.rejected_at = transcript.size.tokens if by_size else None
                self.just_rejected = True
            case EndEvent(reason=EndReason.MODEL_ERROR):
                self._after_failure()
            case StartEvent():
                self._after_start(event)
            case LimitEvent():
                self.learned_limits |= event.stored()

    def _after_message(self, event: MessageEvent) -> None:
        self.reply_is_newest = False
        if event.purpose == HANDOFF:
            self.phase = Phase.CHECKPOINT_DUE
            self.checkpoint_asks += 1

    def _after_handoff(self, event: HandoffEvent, transcript: Transcript) -> None:
        rejected = event.cause in (Fault.BAD_HISTORY, Fault.REJECTED) and transcript.exchanges <= 1
        self.rejected_contexts = self.rejected_contexts + 1 if rejected else 0
        self.phase, self.checkpoint_asks, self.reply_is_newest = Phase.OPENING, 0, False
        self.refused_context = self.just_rejected = False
        if event.cause == "no_checkpoint":
            self.unfinished_replies = []

    def _after_failure(self) -> None:
        """A resumed run gets as many tries as it had."""
        if self.unfinished_replies:
            refusals = [reply for reply in self.unfinished_replies if reply.stop == "refused"]
            self.refused_context = len(refusals) >= MAX_UNFINISHED_REPLIES
            self.unfinished_replies, self.failed_replies = [], 0

    def _after_reply(self, event: ReplyEvent) -> None:
        stop = event.reply.stop
        self.just_rejected = False
        unfinished = stop in ("truncated", "refused")
        self.unfinished_replies = [*self.unfinished_replies, event.reply] if unfinished else []
        self.call_turn = self.reply_turn = event.turn
        self.idle_replies += 1
        self.failure = "no_call" if stop == "done" else stop
        self.reply_is_newest = stop != "paused"
        if stop != "paused":
            self.failed_replies += 1

    def _after_call(self, event: CallEvent) -> None:
        self.failure = event.cause or ""
        if event.turn > event.start:
            self.idle_replies = 0
        if not event.result.ok:
            return
        self.failed_replies = 0
        if self.phase == Phase.OPENING:
            self.phase = Phase.PLAYING
        elif self.phase == Phase.CHECKPOINT_DUE and event.name == CHECKPOINT:
            self.phase = Phase.CHECKPOINT_SAVED

    def _after_start(self, event: StartEvent) -> None:
        """Changed settings give the model, and the provider, a new chance."""
        if event.changed:
            self.failed_replies = self.rejected_contexts = 0
            self.unfinished_replies = []
        if event.changed.keys() & {"base_url", *settings_of_kind(CONTEXT)}:
            self.learned_limits, self.rejected_at = {}, None
