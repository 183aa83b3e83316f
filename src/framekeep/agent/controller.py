"""The one controller: every kind of player calls its tools, and gets the same rules and record."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from framekeep.agent import prompts
from framekeep.agent.context.ask import Throttle
from framekeep.agent.context.notices import REPAIRS, notify
from framekeep.agent.game import Game
from framekeep.agent.instructions import record_instructions
from framekeep.agent.play.narration import Narrator
from framekeep.agent.play.tool import Play
from framekeep.agent.play.waiting import Waits
from framekeep.agent.toolset import make_tools
from framekeep.env_adapters.protocol import Environment
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import PROMPT, TOOLS, CallEvent
from framekeep.notes.notebook import Notebook
from framekeep.notes.tools import CHECKPOINT, WRITERS
from framekeep.shared.arguments import decoded_arguments
from framekeep.shared.errors import EndReason, Failed, FramekeepError, Refused, unknown
from framekeep.shared.game import Turn
from framekeep.shared.messages import Part, Repair, ToolCall, ToolResult
from framekeep.shared.model import Model, Status
from framekeep.shared.settings import Settings
from framekeep.shared.tools import PLAY, Arguments, Tool, parse_arguments

_FOR_GAMES_ONLY = {"notes": False, "plans": False, "reports": False, "tiles": False}
_ARGUMENTS_KEPT = 1000
"""How much of an oversized call is recorded."""


class Controller:
    """Serves one call at a time, from the thread that made the environment."""

    def __init__(
        self,
        env: Environment,
        recorder: Recorder,
        settings: Settings,
        model: Model | None = None,
        throttle: Throttle | None = None,
    ) -> None:
        """Tools may ask `model` questions of their own. Every request waits for `throttle`."""
        spec = recorder.header.spec
        self.settings = settings = settings.model_copy(update=_FOR_GAMES_ONLY if spec.still else {})
        self.recorder = recorder
        self.throttle = throttle
        self.renderer = Renderer(recorder)
        self.notebook = Notebook(recorder)
        self.game = Game(env, recorder, self.notebook, settings)
        screens = self.renderer.screens
        reports = Reports(screens, follow=settings.reports)
        self._narrator = Narrator(screens, reports, self.notebook, settings)
        self.waits = Waits(env, recorder)
        self._play = Play(self.game, screens, reports, self._narrator, self.waits, settings)
        others = make_tools(recorder, screens, self.notebook, settings, model, throttle)
        record_instructions(recorder, settings, self._play.spec, [tool.spec for tool in others])
        self.prompt = recorder.get(PROMPT) or ""
        self.tools = tuple(recorder.get(TOOLS) or ())
        offered = {tool.name for tool in self.tools}
        self._tools = {tool.name: tool for tool in others if tool.name in offered}
        self.examples: Mapping[str, Mapping[str, Any]] = {
            PLAY: self._play.example,
            **{tool.name: tool.example for tool in self._tools.values()},
        }
        self._schemas = {tool.name: tool.schema for tool in self.tools}
        self._repairs: Sequence[Repair] = ()
        """Those of the call that is being served."""
        self.handoff_due = False
        """While set, every tool but the checkpoint is refused."""
        self.results_too_large = False
        """While set, the tools that only look are refused."""

    @property
    def ended(self) -> EndReason | None:
        """Why no further action may be played. The other tools still work."""
        return self.game.ended

    def briefing(self) -> list[Part]:
        """The notes, recent history and current frame. It costs no action."""
        return self._narrator.briefing(self.game.latest)

    def status(self) -> Status:
        turn = self.game.latest
        screen = self.renderer.screens.get(turn.number)
        size = screen.geometry.frame_width, screen.geometry.frame_height
        return Status(
            turn.number,
            turn.state,
            turn.levels_completed,
            turn.available,
            screen.picture,
            size,
            self.game.spec.actions,
            screen.units,
        )

    def call(
        self,
        call: ToolCall,
        *,
        reply: Sequence[ToolCall] = (),
        earlier: Sequence[ToolResult] = (),
        start: int | None = None,
    ) -> ToolResult:
        """Run and record one tool call. A bad call is a result that is not `ok`.

        `reply` holds all calls of the same reply, and `earlier` the results of those before this
        one: its `play` calls stop as one plan does. `start` is the turn at which the call was first
        made, if a crash cut it short. Raises RunStopped if the run cannot go on.
        """
        before = self.game.latest if start is None else self.recorder.turn(start)
        call = self._as_meant(call)
        try:
            self._admit(call, reply, earlier, before)
            if call.name == PLAY:
                later = reply[len(earlier) + 1 :]
                result = self._call_play(call, before, any(c.name == PLAY for c in later))
            else:
                result = self._call_other(call, before)
        except Refused as refusal:
            played = " Nothing was played." if call.name == PLAY else ""
            result = ToolResult(call.id, False, [f"{refusal}{played}"], halted=call.name == PLAY)
            self._record(call, result, before, refusal.cause)
        self.notebook.publish()
        return result

    def _as_meant(self, call: ToolCall) -> ToolCall:
        self._repairs = ()
        schema = self._schemas.get(call.name, {})
        if self._oversized(call) or not (meant := decoded_arguments(call.arguments, schema)):
            return call
        self._repairs = (Repair.STRING_ARGUMENTS,)
        notify(self.recorder, Repair.STRING_ARGUMENTS, REPAIRS[Repair.STRING_ARGUMENTS])
        return replace(call, arguments=meant)

    def _admit(
        self, call: ToolCall, reply: Sequence[ToolCall], earlier: Sequence[ToolResult], before: Turn
    ) -> None:
        if call.name != PLAY and call.name not in self._tools:
            raise Refused(unknown("tool", call.name, self.examples), "unknown_tool")
        if self._oversized(call):
            limit = self.settings.max_argument_bytes
            raise Refused(f"A call's arguments may take at most {limit:,} bytes.", "too_large")
        # A note written beside the checkpoint is part of it: nobody would see it refused.
        beside = call.name in WRITERS and any(other.name == CHECKPOINT for other in reply)
        if self.handoff_due and call.name != CHECKPOINT and not beside:
            raise Refused(prompts.HANDOFF_AGAIN, "handoff_due")
        if self.results_too_large and call.name != PLAY and self._tools[call.name].read_only:
            raise Refused(
                "This reply's results are large already. Ask again in the next.", "crowded"
            )
        if call.name == PLAY and self.ended and before.number == self.game.latest.number:
            raise Refused(self._ending(), "run_ended")
        if call.name == PLAY and any(result.halted for result in earlier):
            raise Refused("Skipped, because an earlier `play` of this reply stopped.", "skipped")

    def _call_play(self, call: ToolCall, before: Turn, more_follow: bool) -> ToolResult:
        refusal = None
        try:
            plan = self._play.read(call.arguments, before)
        except Refused as error:
            if (penalty := self._play.penalty(before)) is None:
                raise
            plan, refusal = penalty, error
        parts, halted = self._play.run(plan, before, more_follow=more_follow)
        if refusal:
            parts.insert(0, f"{refusal} In this game a refused action costs a step:")
        if self.ended:
            parts.append(self._ending())
        result = ToolResult(call.id, not refusal, parts, halted or bool(refusal))
        self._record(call, result, before, refusal.cause if refusal else None)
        return result

    def _call_other(self, call: ToolCall, before: Turn) -> ToolResult:
        tool = self._tools[call.name]
        arguments = parse_arguments(tool.arguments, call.arguments)
        # A tool's effects and its result land together, so a resume never repeats them.
        with self.recorder.transaction():
            try:
                result, cause = ToolResult(call.id, True, _run(tool, arguments)), None
            except Failed as failure:
                result, cause = ToolResult(call.id, False, [str(failure)]), failure.cause
            self._record(call, result, before, cause)
        return result

    def _ending(self) -> str:
        if self.ended and self.ended.final:
            return f"The run is over ({self.ended}): nothing more can be played."
        return "The action limit is reached: play goes on only if it is raised."

    def _oversized(self, call: ToolCall) -> bool:
        return len(call.arguments.encode(errors="replace")) > self.settings.max_argument_bytes

    def _record(
        self, call: ToolCall, result: ToolResult, before: Turn, cause: str | None = None
    ) -> None:
        arguments = call.arguments[:_ARGUMENTS_KEPT] if cause == "too_large" else call.arguments
        event = CallEvent(call.name, arguments, result, before.number, cause, self._repairs)
        self.recorder.add_event(event)


def _run(tool: Tool[Any], arguments: Arguments) -> Sequence[Part]:
    """A bug in a tool is a tool error: as a crash, it would come back with every resume."""
    try:
        return tool.run(arguments)
    except (FramekeepError, OSError, sqlite3.Error):
        raise
    except Exception as error:
        raise Refused(f"{tool.name} failed on this call: {error!r:.200}", "tool_error") from error
