"""The agent loop: ask the model, run its calls, and keep its context within bounds.

Everything is recorded before it is acted on, and every decision is made from the record. So the
loop has no separate way to resume: it starts, and finds itself where it was.
"""

import time
from collections.abc import Callable

from framekeep.agent import prompts
from framekeep.agent.context.ask import Budget, with_retries
from framekeep.agent.context.policies import POLICIES, Context
from framekeep.agent.controller import Controller
from framekeep.memory.schema import ReplyEvent, RetryEvent
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import Reply
from framekeep.shared.model import Fault, Model, ModelFault, Request

_GAVE_UP = {
    "no_call": EndReason.NO_TOOL_CALLS,
    "truncated": EndReason.NO_TOOL_CALLS,
    "refused": EndReason.NO_TOOL_CALLS,
    "too_large": EndReason.MAX_ARGUMENT_BYTES,
}


class Loop:
    def __init__(
        self, controller: Controller, model: Model, gate: Callable[[], None] = lambda: None
    ) -> None:
        """`gate` is called before each request. It may wait, or raise RunStopped."""
        self._controller = controller
        self._model = model
        self._gate = gate
        self._settings = controller.settings
        self._recorder = controller.recorder
        self._context = Context(controller, model)
        self._talk = self._context.conversation
        self._policy = POLICIES[self._settings.context_policy]
        self._budget = Budget(self._recorder, self._settings)

    def run(self) -> None:
        """Play until the game or an action limit ends the run, or RunStopped is raised."""
        self._model.restore(event.reply for event in self._recorder.events(ReplyEvent))
        self._context.brief()
        self._run_calls()
        while not self._controller.ended:
            self._keep_on_track()
            self._policy.make_room(self._context)
            self._ask()
            self._run_calls()

    def _run_calls(self) -> None:
        talk, controller = self._talk, self._controller
        controller.handoff_due = talk.handoff_asks > 0
        while talk.unanswered:
            # A call whose actions landed is always answered. Others wait for a limit to be raised.
            if controller.ended and talk.turn == controller.game.latest.number:
                return
            controller.crowded = talk.crowded
            controller.call(
                talk.unanswered[0], reply=talk.calls, earlier=talk.results, start=talk.turn
            )
            talk.catch_up()

    def _keep_on_track(self) -> None:
        """A model that gets nothing done is nudged, then given a fresh context, then stopped."""
        talk, settings = self._talk, self._settings
        if talk.idle_replies >= settings.max_idle_calls:
            raise RunStopped(EndReason.MAX_IDLE_CALLS, f"max_idle_calls={settings.max_idle_calls}")
        if not talk.strikes or not talk.unreviewed or talk.handoff_asks:
            return
        patience = settings.max_nudges + 1
        if talk.strikes >= 2 * patience:
            reason = _GAVE_UP.get(talk.trouble, EndReason.BAD_CALLS)
            fix = ", cut off: raise max_output_tokens" if talk.trouble == "truncated" else ""
            raise RunStopped(reason, f"{talk.strikes} replies in a row ran no tool{fix}")
        if talk.strikes == patience:
            self._context.renew(talk.trouble)
        elif talk.trouble in prompts.NUDGES:
            self._context.say("nudge", [prompts.NUDGES[talk.trouble]])

    def _ask(self) -> None:
        try:
            reply = with_retries(self._request, self._settings, self._note_retry)
        except ModelFault as fault:
            with self._recorder.transaction():
                self._context.learn(fault)
                if fault.fault == Fault.BAD_HISTORY:
                    self._context.renew(fault.fault)
                else:
                    self._policy.recover(self._context, fault)
        else:
            self._talk.catch_up()
            self._controller.game.explain(reply.text or reply.reasoning)

    def _request(self) -> Reply:
        self._budget.check()
        self._gate()
        controller = self._controller
        request = Request(
            system=controller.prompt,
            messages=self._talk.messages,
            png=controller.renderer.png,
            tools=controller.tools,
            cache_key=self._recorder.header.id,
            status=controller.status(),
            handoff=self._talk.handoff_asks > 0,
            deadline=self._budget.deadline,
        )
        began = time.monotonic()
        try:
            reply = self._model.reply(request)
        except ModelFault as fault:
            if fault.usage:
                self._recorder.add_usage(fault.usage, time.monotonic() - began)
            raise
        self._recorder.add_reply(reply, time.monotonic() - began, self._model.request_bytes)
        return reply

    def _note_retry(self, fault: ModelFault, wait: float) -> None:
        self._budget.check(after=wait)
        self._recorder.add_event(RetryEvent(fault.fault, str(fault), wait))
