"""The `play` tool: the only one that spends actions."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from framekeep.agent.game import Game
from framekeep.agent.play.actions import LabelledAction, find_action, make_move
from framekeep.agent.play.expectations import Expectations, RetriedExpect, read_expectation
from framekeep.agent.play.narration import Narrator
from framekeep.agent.play.plan_text import parse_plan
from framekeep.agent.play.retries import variations
from framekeep.agent.play.schema import example_call, play_description, play_model, step_model
from framekeep.agent.play.surprises import Surprises
from framekeep.agent.play.telling import Telling
from framekeep.agent.play.waiting import Waits
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.grids import declared_grid
from framekeep.inspect_tools.render.screens import Screen, Screens
from framekeep.shared.errors import Refused
from framekeep.shared.game import Action, State, Turn
from framekeep.shared.messages import Part, ToolSpec
from framekeep.shared.settings import Settings
from framekeep.shared.tools import PLAY, parse_arguments, schema_of


@dataclass(frozen=True)
class Step:
    move: LabelledAction
    expect: RetriedExpect | None = None
    retries: Sequence[LabelledAction] = ()
    """Played in turn for as long as the expectation fails."""


@dataclass(frozen=True)
class Plan:
    steps: Sequence[Step]
    keep_going: bool = False
    stop_on_surprise: bool = False
    queue: Sequence[LabelledAction] = ()
    """In real time: what is played after the steps, while the player thinks."""


class Play:
    """Validates and plays calls of `play`.

    It decides from the record alone. A call that a crash cut short can be made again from its
    `start`: the steps that landed are read back, and only the rest are sent.
    """

    def __init__(
        self,
        game: Game,
        screens: Screens,
        reports: Reports,
        narrator: Narrator,
        waits: Waits,
        settings: Settings,
    ) -> None:
        self._game = game
        self._screens = screens
        self._reports = reports
        self._narrator = narrator
        self._waits = waits
        self._max_retries = settings.step_retries
        self._seed = settings.seed
        self._expectations = Expectations(screens, reports)
        self._plans = plans = settings.plans
        self._stops = settings.stops
        self._surprises = Surprises(screens)
        self._step_model = step_model(game.spec, retries=settings.step_retries > 0)
        self._model = play_model(
            game.spec,
            self._step_model if plans else None,
            screens.units,
            stops=self._stops,
            queue=waits.realtime,
        )
        description = play_description(game.spec, plans=plans, reports=settings.reports)
        self.spec = ToolSpec(PLAY, description, schema_of(self._model))
        self.example = example_call(game.spec, screens.units)

    def read(self, arguments: str, start: Turn) -> Plan:
        """Validate a whole call that follows the turn `start`."""
        call = parse_arguments(self._model, arguments).model_dump(exclude_none=True)
        keep_going = call.pop("keep_going", False)
        stop_on_surprise = call.pop("stop_on_surprise", False)
        screen = self._screens.get(start.number)
        queue = call.pop("queue", "") if self._waits.realtime else ""
        written = self._written_steps(call, screen)
        steps = []
        for index, step in enumerate(written):
            try:
                steps.append(self._step(step, screen, start, index))
            except Refused as refusal:
                where = f"Step {index + 1}: " if len(written) > 1 else ""
                raise Refused(f"{where}{refusal}", refusal.cause) from None
        return Plan(steps, keep_going, stop_on_surprise, self._queue(queue, screen))

    def penalty(self, start: Turn) -> Plan | None:
        """What is played in place of a refused call, where the benchmark charges for one."""
        name = self._game.spec.refusal_action
        if name is None or name not in start.available:
            return None
        move = make_move(find_action(self._game.spec, name), {}, self._screens.get().coordinates)
        return Plan([Step(move)], keep_going=True)

    def run(self, plan: Plan, start: Turn, *, more_follow: bool) -> tuple[list[Part], bool]:
        """The result, and whether play halted. `more_follow` says that another call is waiting."""
        said, moves = self._waits.end_wait(start)
        lines = [said] if said else []
        turn = start
        told = self._narrator.telling(len(moves))
        for move in moves:
            before, turn = turn, self._act(move, turn)
            told.add(turn, before)
            if reason := self._reason_to_stop(turn, before):
                lines += [*told.lines(), f"Stopped before this call's first step: {reason}."]
                return ["\n".join(lines), *self._narrator.outcome(turn, before, start, told)], True
        if moves:
            lines += [*told.lines(), "Then this call:"]
        return self._run_steps(plan, start, turn, lines, more_follow)

    def _run_steps(
        self, plan: Plan, start: Turn, turn: Turn, earlier: Sequence[str], more_follow: bool
    ) -> tuple[list[Part], bool]:
        """Play from `turn`. `earlier` are the lines on what has happened since `start`."""
        reason, retried = None, []
        told = self._narrator.telling(len(plan.steps) + any(step.retries for step in plan.steps))
        for done, step in enumerate(plan.steps, 1):
            turns = self._try(step, turn, told)
            before, turn = turns[-2:]
            reason = self._failed_expectation(step, turn)
            if retries := turns[2:]:
                tries = ", ".join(f"t{each.number} {each.label}" for each in retries)
                held = "" if reason else " The last met its `expect`."
                retried.append(f"Step {done}, {step.move.label}, was retried as {tries}.{held}")
            rest = plan.steps[done:]
            if rest or more_follow or plan.queue:
                reason = self._reason_to_stop(turn, before) or reason
                reason = reason or self._game.reason_to_look(step.move.action)
            if rest or more_follow:
                # A step whose expectation held did what the player meant it to.
                keep_going = plan.keep_going or step.expect is not None
                following = rest[0].move.action if rest else None
                reason = reason or self._reason_to_pause(turn, following, keep_going)
                if plan.stop_on_surprise and not reason and step.expect is None:
                    reason = self._surprise(turn, rest, more_follow)
            if reason:
                break
        lines = [*earlier, *told.lines(), *retried]
        if reason:
            ran = f" after step {done} of {len(plan.steps)}" if rest else ""
            lines.append(f"Stopped{ran}: {reason}.{' Nothing is queued.' if plan.queue else ''}")
        elif plan.queue:
            self._waits.queue(plan.queue)
        outcome = self._narrator.outcome(turn, before, start, told)
        return ["\n".join(lines), *outcome], reason is not None

    def _try(self, step: Step, first: Turn, told: Telling) -> list[Turn]:
        """Play a step, and its retries while they are needed. Returns `first` and the new turns."""
        turns = [first]
        for move in (step.move, *step.retries):
            if len(turns) > 1 and not self._may_retry(step, move.action, turns[-1], turns[-2]):
                break
            turns.append(self._act(move, turns[-1]))
            told.add(turns[-1], turns[-2])
        return turns

    def _may_retry(self, step: Step, retry: Action, turn: Turn, before: Turn) -> bool:
        return bool(self._failed_expectation(step, turn)) and not (
            self._reason_to_stop(turn, before)
            or self._game.reason_to_look(retry)
            or self._reason_to_pause(turn, retry, keep_going=True)
        )

    def _queue(self, text: str, screen: Screen) -> list[LabelledAction]:
        moves: list[LabelledAction] = []
        try:
            for written in self._steps_of_text(text, screen):
                action = find_action(self._game.spec, written.pop("action"))
                if action.restarts or "expect" in written:
                    raise Refused("It takes no expectation and no restart.")
                move = make_move(action, written, screen.coordinates)
                self._game.validate(move.action)
                if reason := self._game.reason_to_look(move.action):
                    raise Refused(f"{move.label} cannot be played unseen: {reason}.")
                moves.append(move)
        except Refused as refusal:
            raise Refused(f"In `queue`: {refusal}", refusal.cause) from None
        return moves

    def _written_steps(self, call: dict[str, Any], screen: Screen) -> list[dict[str, Any]]:
        forms = [form for form in ("action", "plan", "steps") if call.get(form)]
        if len(forms) != 1:
            others = ", `plan` and `steps`" if self._plans else ""
            raise Refused(f"Give exactly one of `action`{others}.")
        steps, text = call.pop("steps", []), call.pop("plan", "")
        if forms == ["action"]:
            return [call]
        if extra := set(call) - {"action"}:
            raise Refused(f"`{min(extra)}` belongs to one action: write it in that step.")
        steps = steps or self._steps_of_text(text, screen)
        if not steps:
            raise Refused("The plan has no steps.")
        return list(steps)

    def _steps_of_text(self, text: str, screen: Screen) -> list[dict[str, Any]]:
        def tile(column: int, row: int) -> tuple[int, int]:
            grid = declared_grid(self._screens, screen)
            return screen.coordinates.point(*grid.centre(column, row))

        steps = []
        for step in parse_plan(text, self._game.spec, tile, expectations=self._stops):
            action = {key: value for key, value in step.items() if key != "expect"}
            typed = parse_arguments(self._step_model, json.dumps(action))
            steps.append(step | typed.model_dump(exclude_none=True))
        return steps

    def _step(self, written: dict[str, Any], screen: Screen, start: Turn, index: int) -> Step:
        action = find_action(self._game.spec, written.pop("action"))
        # What is available later is known only in part: a restart depends on the steps before it.
        if index == 0 or not (action.restarts or start.state == State.GAME_OVER):
            self._game.require_available(action.name, start)
        expect = None
        if (given := written.pop("expect", None)) is not None:
            expect = read_expectation(given) if isinstance(given, str) else RetriedExpect(**given)
            self._expectations.validate(expect, screen, start.number + index + 1)
        move = make_move(action, written, screen.coordinates)
        self._game.validate(move.action)
        if index == 0 and self._game.fails_on(move.action, start):
            raise Refused(f"The game fails on {move.label} here. Choose another.", "game_fails")
        if not (expect and expect.retries):
            return Step(move, expect)
        seed = f"{self._seed} {start.number} {index}"
        return Step(move, expect, self._retries(move.action, expect.retries, screen, seed))

    def _retries(
        self, action: Action, count: int, screen: Screen, seed: str
    ) -> list[LabelledAction]:
        if count > self._max_retries:
            raise Refused(f"In this run a step has at most {self._max_retries} retries.")
        declared = find_action(self._game.spec, action.name)
        retries: list[LabelledAction] = []
        for move in variations(declared, action, screen.coordinates, seed):
            with contextlib.suppress(Refused):
                self._game.validate(move.action)
                retries.append(move)
            if len(retries) == count:
                break
        if not retries:
            raise Refused(f"This {action.name} has no point or number for a retry to change.")
        return retries

    def _act(self, move: LabelledAction, before: Turn) -> Turn:
        if before.number < self._game.latest.number:
            return self._screens.record.turn(before.number + 1)
        return self._game.act(move)

    def _failed_expectation(self, step: Step, turn: Turn) -> str | None:
        failure = step.expect and self._expectations.failure(step.expect, turn.number)
        return f"`expect` failed: {failure}" if failure else None

    def _surprise(self, turn: Turn, rest: Sequence[Step], more_follow: bool) -> str | None:
        """A call that is waiting counts as pointing, if any action of the game does."""
        actions = self._game.spec.actions
        pointing = {a.name for a in actions if any(param.kind == "x" for param in a.params)}
        to_come = pointing if more_follow else {step.move.action.name for step in rest}
        found = self._surprises.find(turn, points_follow=bool(pointing & to_come))
        return found and f"a surprise at t{turn.number}: {found}"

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
