"""What to do when a context fills up. Each policy is one small class."""

import bisect
import operator
from dataclasses import astuple, replace
from typing import Protocol

from framekeep.agent import prompts
from framekeep.agent.context.limits import lower_limit
from framekeep.agent.context.notices import CUT_PROMPT, LOWER_LIMIT, NO_CHECKPOINT, notify
from framekeep.agent.context.state import HANDOFF, LoopState, Phase
from framekeep.agent.context.transcript import Size, Transcript
from framekeep.agent.controller import Controller
from framekeep.inspect_tools.history import headline
from framekeep.memory.schema import (
    Event,
    HandoffEvent,
    LimitEvent,
    MessageEvent,
    RetryEvent,
    RewindEvent,
    TrimEvent,
)
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import Part, Picture
from framekeep.shared.model import Fault, Model, ModelFault

NEARLY_FULL = 0.9
"""The rest is left for the request for a checkpoint and the answer to it."""
MAX_CHECKPOINT_ASKS = 3
MAX_REJECTED_CONTEXTS = 3
_TURNS_AFTER_REWIND = 20


class Context:
    """A transcript with its state and limits, and the ways in which the harness changes it."""

    def __init__(self, controller: Controller, model: Model) -> None:
        self._controller = controller
        self._model = model
        self.has_notes = controller.settings.notes
        self.handoff_prompt = controller.settings.handoff_prompt or prompts.HANDOFF
        self.trim_to = controller.settings.trim_to
        self.transcript = Transcript(controller.prompt, controller.tools)
        self.state = LoopState()
        self._last_event = 0
        self.catch_up()

    def catch_up(self) -> None:
        """Read the events that have been recorded since the last time."""
        event: Event
        for event in self._controller.recorder.events(after=self._last_event):
            self.state.apply(event, self.transcript)
            self.transcript.apply(event)
            self._last_event = event.id

    @property
    def limit(self) -> Size:
        settings, model = self._controller.settings, self._model
        set_here = Size(
            settings.context_tokens,
            settings.context_images or model.max_images,
            settings.context_bytes or model.max_request_bytes,
        )
        learned = self.state.learned_limits
        return Size(**{k: min(v, learned.get(k, v)) for k, v in vars(set_here).items()})

    @property
    def size(self) -> Size:
        size = self.transcript.size
        if not self._model.request_bytes:
            return size
        pngs = map(self._controller.renderer.png, self.transcript.unsent_pictures)
        return replace(size, bytes=size.bytes + sum(len(png) * 4 // 3 for png in pngs))

    def nearly_full(self) -> str | None:
        """Which limit is near: "tokens", "images" or "bytes"."""
        size, limit = self.size, self.limit
        if size.images >= limit.images:
            return "images"
        if size.bytes >= NEARLY_FULL * limit.bytes:
            return "bytes"
        return "tokens" if size.tokens >= NEARLY_FULL * limit.tokens else None

    def say(self, purpose: str, parts: list[Part], *, drop_pictures: bool = False) -> None:
        """Add to the next request. `purpose` is a word under which the record keeps it."""
        if isinstance(parts, str) or not all(isinstance(part, str | Picture) for part in parts):
            raise TypeError("`say` takes a list of texts and Pictures")
        self._record(MessageEvent(purpose, parts, drop_pictures))

    def brief(self) -> None:
        if self.transcript.fresh:
            self.say("briefing", self._controller.briefing())

    def renew(self, cause: str) -> None:
        """Leave this context for a fresh one."""
        if cause == "no_checkpoint":
            notify(self._controller.recorder, "no checkpoint", NO_CHECKPOINT)
        self._record(HandoffEvent(cause))
        self.brief()

    def trim(self, exchanges: int, *, with_notes: bool = False) -> None:
        """Drop the oldest exchanges. The briefing and the newest exchange must stay.

        `with_notes` puts the notes, as they now are, into the briefing.
        """
        if not 0 < operator.index(exchanges) < self.transcript.exchanges:
            raise ValueError(f"cannot drop {exchanges} of {self.transcript.exchanges} exchanges")
        notes = None
        if with_notes and self.has_notes:
            notes = self._controller.notebook.tagged()
        self._record(TrimEvent(exchanges, notes))

    def rewind(self) -> None:
        """Leave out the last exchange. What is left was accepted, so its signatures hold."""
        recorder, since = self._controller.recorder, self.state.reply_turn
        self._record(RewindEvent())
        if recorder.last_turn > since:
            first = max(since + 1, recorder.last_turn - _TURNS_AFTER_REWIND + 1)
            turns = [headline(turn, None) for turn in recorder.turns(first)]
            self.say("rewind", [prompts.REWOUND, "\n".join(turns)])

    def learn(self, fault: ModelFault) -> ModelFault:
        """From now on, stay below the size at which the provider refused a request.

        Returns the fault as it is now understood: one about a size, or about the history. Raises
        RunStopped if a fresh context cannot help.
        """
        exchanges, state = self.transcript.exchanges, self.state
        if not exchanges and not state.handing_off:
            reason = EndReason.MODEL_ERROR
            if fault.fault.too_large:
                reason = EndReason.CONTEXT_TOO_SMALL
            raise RunStopped(reason, f"The model refuses even a fresh context: {fault}")
        tries = {Fault.BAD_HISTORY: MAX_REJECTED_CONTEXTS, Fault.REJECTED: 1}.get(fault.fault)
        if tries and exchanges <= 1 and state.rejected_contexts >= tries:
            raise RunStopped(EndReason.MODEL_ERROR, f"The model refuses every history: {fault}")
        lower = lower_limit(
            fault, self.transcript.sent_size, self.size, self.limit, state.rejected_at
        )
        if fault.fault == Fault.REJECTED:
            about_history = exchanges <= 1 or state.just_rejected
            self._record(RetryEvent(fault.fault, str(fault), 0))
            if about_history and not (lower and lower.named):
                return fault
            fault = ModelFault(lower.fault if lower else Fault.CONTEXT_LIMIT, str(fault))
        if lower and exchanges:
            self._record(LimitEvent(**{lower.field: lower.limit}))
            words = LOWER_LIMIT.format(limit=lower.limit, field=lower.field)
            notify(self._controller.recorder, f"limit on {lower.field}", words)
        return fault

    def learn_from_cut_prompt(self) -> None:
        """Stay within the window to which the server cuts prompts, if its counts show one."""
        counts = self.state.counts
        if (window := counts.cut_at) is None or window >= self.limit.tokens:
            return
        words = CUT_PROMPT.format(window=window)
        if counts.first >= NEARLY_FULL * window:
            raise RunStopped(EndReason.CONTEXT_TOO_SMALL, words)
        self._record(LimitEvent(tokens=window))
        notify(self._controller.recorder, "cut prompt", words)

    def _record(self, event: Event) -> None:
        self._controller.recorder.add_event(event)
        self.catch_up()


class ContextPolicy(Protocol):
    def make_room(self, context: Context) -> None:
        """Called before each request."""
        ...

    def recover(self, context: Context, fault: ModelFault) -> None:
        """Called when the provider has refused a request for its size. It must change something."""
        ...


class Handoff:
    """Ask for the checkpoint, then go on in a fresh context. History is never edited."""

    def make_room(self, context: Context) -> None:
        state = context.state
        if state.phase == Phase.CHECKPOINT_SAVED:
            context.renew("checkpoint")
        elif state.phase == Phase.CHECKPOINT_DUE and state.reply_is_newest:
            if state.checkpoint_asks >= MAX_CHECKPOINT_ASKS:
                context.renew("no_checkpoint")
            else:
                context.say(HANDOFF, [prompts.HANDOFF_AGAIN])
        elif state.phase == Phase.PLAYING and context.nearly_full():
            size, limit = context.size, context.limit
            self._ask(context, too_large=size.images > limit.images or size.bytes > limit.bytes)

    def recover(self, context: Context, fault: ModelFault) -> None:
        if context.state.handing_off:
            context.renew(fault.fault)
        elif fault.fault == Fault.CONTEXT_LIMIT:
            context.rewind()
            self._ask(context, too_large=False)
        else:
            self._ask(context, too_large=True)

    def _ask(self, context: Context, *, too_large: bool) -> None:
        if context.has_notes:
            context.say(HANDOFF, [context.handoff_prompt], drop_pictures=too_large)
        else:
            context.renew("full")


class Rolling:
    """Drop the oldest exchanges, down to the share `trim_to` of each limit.

    A prefix cache misses after every trim, so few large ones are cheap. At 1, as little as
    possible is dropped and nothing added, as in the official ARC harness.
    """

    def make_room(self, context: Context) -> None:
        if context.transcript.exchanges > 1 and not _within(context.size, context.limit, 1):
            self._trim(context, context.limit)

    def recover(self, context: Context, fault: ModelFault) -> None:
        if context.transcript.exchanges > 1:
            self._trim(context, Size(*map(min, astuple(context.limit), astuple(context.size))))
        else:
            context.renew(fault.fault)

    def _trim(self, context: Context, limit: Size) -> None:
        transcript = context.transcript
        unsent_bytes = context.size.bytes - transcript.size.bytes

        def is_enough(exchanges: int) -> bool:
            size = transcript.size_without(exchanges)
            return _within(replace(size, bytes=size.bytes + unsent_bytes), limit, context.trim_to)

        all_but_one = transcript.exchanges - 1
        exchanges = bisect.bisect_left(range(all_but_one), True, lo=1, key=is_enough)
        context.trim(exchanges, with_notes=context.trim_to < 1)


def _within(size: Size, limit: Size, share: float) -> bool:
    return all(value <= share * getattr(limit, field) for field, value in vars(size).items())


class ProviderCompaction:
    """One conversation, which the provider shortens as it sees fit."""

    def make_room(self, context: Context) -> None:
        pass

    def recover(self, context: Context, fault: ModelFault) -> None:
        context.renew(fault.fault)


POLICIES: dict[str, ContextPolicy] = {
    "handoff": Handoff(),
    "rolling": Rolling(),
    "provider": ProviderCompaction(),
}
