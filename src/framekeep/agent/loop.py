"""The agent loop: ask the model, run its calls, and keep its context within bounds.

Everything is recorded before it is acted on, and every decision is made from the record. So the
loop has no separate way to resume: it starts, and finds itself where it was.
"""

from framekeep.agent import prompts
from framekeep.agent.context.ask import RecordingBudget, ask
from framekeep.agent.context.notices import notify_of_reply
from framekeep.agent.context.own_policy import make_policy
from framekeep.agent.context.policies import Context
from framekeep.agent.context.state import MAX_UNFINISHED_REPLIES
from framekeep.agent.controller import Controller
from framekeep.agent.questions import plain_answer
from framekeep.memory.schema import ReplyEvent
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import Reply
from framekeep.shared.model import Fault, Model, ModelFault, Request

_GAVE_UP = {"no_call": EndReason.NO_TOOL_CALLS, "too_large": EndReason.MAX_ARGUMENT_BYTES}


class Loop:
    """Lets one model play one run."""

    def __init__(self, controller: Controller, model: Model) -> None:
        self._controller = controller
        self._model = model
        self._settings = controller.settings
        self._recorder = controller.recorder
        self._still = controller.game.spec.still
        self._context = Context(controller, model)
        self._policy = make_policy(self._settings)
        self._budget = RecordingBudget(self._recorder, self._settings, controller.throttle)

    def run(self) -> None:
        """Play until the game or an action limit ends the run, or RunStopped is raised."""
        self._model.restore(event.reply for event in self._recorder.events(ReplyEvent))
        self._context.brief()
        self._run_calls()
        self._take_plain_answer()
        while not self._controller.ended:
            self._check_provider()
            self._keep_on_track()
            self._policy.make_room(self._context)
            self._ask()
            self._run_calls()
            self._take_plain_answer()

    def _run_calls(self) -> None:
        transcript, state = self._context.transcript, self._context.state
        controller = self._controller
        controller.handoff_due = state.handing_off
        while transcript.unanswered:
            # A call whose actions landed is always answered. Others wait for a limit to be raised.
            if controller.ended and state.call_turn == controller.game.latest.number:
                return
            controller.results_too_large = transcript.results_too_large
            controller.call(
                transcript.unanswered[0],
                reply=transcript.calls,
                earlier=transcript.results,
                start=state.call_turn,
            )
            self._context.catch_up()

    def _take_plain_answer(self) -> None:
        """Play a reply that answers a question in words, as if it had called the tool."""
        controller, state = self._controller, self._context.state
        if not self._still or controller.ended or not state.reply_is_newest:
            return
        reply = self._context.transcript.messages[-1]
        if state.failure == "no_call" and isinstance(reply, Reply) and not reply.calls:
            nudged = state.failed_replies > 1
            if call := plain_answer(controller.game.spec, reply.text, nudged=nudged):
                controller.call(call)

    def _check_provider(self) -> None:
        """Act on cut or refused replies and cut prompts. They are faults, not the model's loss."""
        context, state = self._context, self._context.state
        if len(state.unfinished_replies) >= MAX_UNFINISHED_REPLIES and not state.handing_off:
            raise RunStopped(EndReason.MODEL_ERROR, _why_unfinished(state.unfinished_replies))
        if state.refused_context and context.transcript.exchanges:
            context.renew("refused")
        context.learn_from_cut_prompt()

    def _keep_on_track(self) -> None:
        """A model that gets nothing done is nudged, then given a fresh context, then stopped."""
        state, settings = self._context.state, self._settings
        if state.idle_replies >= settings.max_idle_calls:
            raise RunStopped(EndReason.MAX_IDLE_CALLS, f"max_idle_calls={settings.max_idle_calls}")
        if not state.failed_replies or not state.reply_is_newest or state.handing_off:
            return
        patience = settings.max_nudges + 1
        if state.failed_replies >= 2 * patience:
            if state.unfinished_replies:
                raise RunStopped(EndReason.MODEL_ERROR, _why_unfinished(state.unfinished_replies))
            reason = _GAVE_UP.get(state.failure, EndReason.BAD_CALLS)
            message = f"{state.failed_replies} replies in a row ran no tool"
            if refused := self._context.transcript.results:
                message += f". The last was told: {refused[-1].text:.300}"
            raise RunStopped(reason, message)
        if state.failed_replies == patience:
            self._context.renew(state.failure)
        elif state.failure in prompts.NUDGES:
            nudges = prompts.QUESTION_NUDGES if self._still else prompts.NUDGES
            self._context.say("nudge", [nudges[state.failure]])

    def _ask(self) -> None:
        controller = self._controller
        request = Request(
            system=controller.prompt,
            messages=self._context.transcript.messages,
            png=controller.renderer.png,
            tools=controller.tools,
            cache_key=self._recorder.header.id,
            status=controller.status(),
            handoff=self._context.state.handing_off,
        )
        try:
            reply = ask(self._model, request, self._budget)
        except ModelFault as fault:
            with self._recorder.transaction():
                understood = self._context.learn(fault)
                if understood.fault in (Fault.BAD_HISTORY, Fault.REJECTED):
                    self._context.renew(understood.fault)
                else:
                    self._policy.recover(self._context, understood)
        else:
            self._context.catch_up()
            notify_of_reply(self._recorder, reply, self._context.state.counts, self._settings)
            controller.game.explain(reply.text or reply.reasoning)


def _why_unfinished(replies: list[Reply]) -> str:
    last = replies[-1]
    said = f" ({last.explanation})" if last.explanation else ""
    if last.stop == "refused":
        return (
            f"The provider refused the reply{said}, and {len(replies)} in a row came to nothing. "
            "Resume to try a fresh context. If that is refused too, change the prompt or the model."
        )
    length = f" at {last.usage.output_tokens:,} tokens" if last.usage.counted else ""
    return (
        f"The reply was cut off{length}{said}, and {len(replies)} in a row came to nothing. Raise "
        "max_output_tokens or the server's own limit and resume, or begin anew at a lower --effort."
    )
