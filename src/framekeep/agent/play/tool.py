"""The `play` tool: the only one that spends actions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from framekeep.agent.game import Game
from framekeep.agent.play.actions import LabelledAction, find_action, make_move
from framekeep.agent.play.expectations import Expect, Expectations
from framekeep.agent.play.narration import Narrator
from framekeep.agent.play.plan_text import parse_plan
from framekeep.agent.play.schema import example_call, play_description, play_model, step_model
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.screens import Screen, Screens
from framekeep.shared.errors import Refused
from framekeep.shared.game import Action, State, Turn
from framekeep.shared.messages import Part, ToolSpec
from framekeep.shared.settings import Settings
from framekeep.shared.tools import PLAY as PLAY
from framekeep.shared.tools import parse_arguments, schema_of


@dataclass(frozen=True)
class Step:
    move: LabelledAction
    expect: Expect | None = None


@dataclass(frozen=True)
class Plan:
    steps: Sequence[Step]
    keep_going: bool = False


class Play:
    """Validates and plays calls of `play`.

    It decides from the record alone. A call that a crash cut short can be made again from its
    `start`: the steps that landed are read back, and only the rest are sent.
    """

    def __init__(
        self, game: Game, screens: Screens, reports: Reports, narrator: Narrator, settings: Settings
    ) -> None:
        self._game = game
        self._screens = screens
        self._reports = reports
        self._narrator = narrator
        self._expectations = Expectations(screens, reports)
        self._plans = plans = settings.plans
        self._step_model = step_model(game.spec)
        self._model = play_model(game.spec, self._step_model if plans else None, screens.units)
        description = play_description(game.spec, plans=plans)
        self.spec = ToolSpec(PLAY, description, schema_of(self._model))
        self.example = example_call(game.spec, screens.units)

    def read(self, arguments: str, start: Turn) -> Plan:
        """Validate a whole call that follows the turn `start`."""
        call = parse_arguments(self._model, arguments).model_dump(exclude_none=True)
        keep_going = call.pop("keep_going", False)
        written = self._written_steps(call)
        screen = self._screens.get(start.number)
        steps = []
        for index, step in enumerate(written):
            try:
                steps.append(self._step(step, screen, start, index))
            except Refused as refusal:
                where = f"Step {index + 1}: " if len(written) > 1 else ""
                raise Refused(f"{where}{refusal}", refusal.cause) from None
        return Plan(steps, keep_going)

    def penalty(self, start: Turn) -> Plan | None:
        """What is played in place of a refused call, where the benchmark charges for one."""
        name = self._game.spec.refusal_action
        if name is None or name not in start.available:
            return None
        move = make_move(find_action(self._game.spec, name), {}, self._screens.get().coordinates)
        return Plan([Step(move)], keep_going=True)

    def run(self, plan: Plan, start: Turn, *, more_follow: bool) -> tuple[list[Part], bool]:
        """The result, and whether play halted. `more_follow` says that another call is waiting."""
        lines, before, turn, reason = [], start, start, None
        for index, step in enumerate(plan.steps):
            before, turn = turn, self._act(step.move, turn)
            lines.append(self._narrator.step(turn, before, brief=len(plan.steps) > 1))
            following = plan.steps[index + 1].move.action if index + 1 < len(plan.steps) else None
            reason = self._failed_expectation(step, turn)
            if following or more_follow:
                reason = self._reason_to_stop(turn, before) or reason
                # A step whose expectation held did what the player meant it to.
                keep_going = plan.keep_going or step.expect is not None
                reason = reason or self._reason_to_pause(turn, following, keep_going)
            if reason:
                break
        if reason:
            done = len(lines)
            ran = f" after step {done} of {len(plan.steps)}" if done < len(plan.steps) else ""
            lines.append(f"Stopped{ran}: {reason}.")
        return ["\n".join(lines), *self._narrator.outcome(turn, before, start)], reason is not None

    def _written_steps(self, call: dict[str, Any]) -> list[dict[str, Any]]:
        forms = [form for form in ("action", "plan", "steps") if call.get(form)]
        if len(forms) != 1:
            others = ", `plan` and `steps`" if self._plans else ""
            raise Refused(f"Give exactly one of `action`{others}.")
        steps, text = call.pop("steps", []), call.pop("plan", "")
        if forms == ["action"]:
            return [call]
        if extra := set(call) - {"action"}:
            raise Refused(f"`{min(extra)}` belongs to one action: write it in that step.")
        steps = steps or [
            parse_arguments(self._step_model, json.dumps(step)).model_dump(exclude_none=True)
            for step in parse_plan(text, self._game.spec)
        ]
        if not steps:
            raise Refused("The plan has no steps.")
        return list(steps)

    def _step(self, written: dict[str, Any], screen: Screen, start: Turn, index: int) -> Step:
        action = find_action(self._game.spec, written.pop("action"))
        # What is available later is known only in part: a restart depends on the steps before it.
        if index == 0 or not (action.restarts or start.state == State.GAME_OVER):
            self._game.require_available(action.name, start)
        expect = Expect(**written.pop("expect")) if "expect" in written else None
        if expect:
            self._expectations.validate(expect, screen, start.number + index + 1)
        move = make_move(action, written, screen.coordinates)
        self._game.validate(move.action)
        if index == 0 and self._game.fails_on(move.action, start):
            raise Refused(f"The game fails on {move.label} here. Choose another.", "game_fails")
        return Step(move, expect)

    def _act(self, move: LabelledAction, before: Turn) -> Turn:
        if before.number < self._game.latest.number:
            return self._screens.record.turn(before.number + 1)
        return self._game.act(move)

    def _failed_expectation(self, step: Step, turn: Turn) -> str | None:
        failure = step.expect and self._expectations.failure(step.expect, turn.number)
        return f"`expect` failed: {failure}" if failure else None

    def _reason_to_stop(self, turn: Turn, before: Turn) -> str | None:
        if turn.state != State.PLAYING:
            return str(turn.state)
        if turn.levels_completed != before.levels_completed:
            return "a new level began"
        if turn.number == self._game.latest.number and self._game.ended:
            return "the action limit is reached"
        if turn.role != before.role:
            return "it is another role's turn"
        if turn.gap:
            return "the result of that action is not known"
        if self._screens.get(turn.number).geometry != self._screens.get(before.number).geometry:
            return "the picture changed size"
        return None

    def _reason_to_pause(
        self, turn: Turn, following: Action | None, keep_going: bool
    ) -> str | None:
        if following and following.name not in turn.available:
            return f"{following.name} is not available now"
        if following and self._game.fails_on(following, turn):
            return f"the game fails on {following.name} here"
        if not keep_going and not self._reports.change(turn.number).effective:
            override = '. To play through such steps, set "keep_going": true' if self._plans else ""
            return f"t{turn.number} changed nothing{override}"
        return None
