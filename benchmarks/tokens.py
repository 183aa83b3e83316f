"""Tokens and cost: recorded plays go through the real tools, with no model.

Traces that hold a model's own `calls` are replayed call by call. Any others are played by a
simulated player, who never looks twice and never errs, so those figures compare the harness's
settings. They predict no model's bill.
"""

import json
import operator
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tokenizers import Tokenizer

from benchmarks.plays import Play, play_through, replay_calls, scratch_folder, session
from framekeep.agent.controller import Controller
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.geometry import patches
from framekeep.inspect_tools.render.screens import Screens
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, HandoffEvent, ReplyEvent
from framekeep.models.pricing import cost_of
from framekeep.models.replay import as_arguments
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.game import Action, State
from framekeep.shared.messages import Reply, ToolCall, Usage, UserMessage
from framekeep.shared.model import Model, Request, Status

TOKENIZER = "openai-community/gpt2"
PRICED_AS = "anthropic/claude-opus-5-5"
THINKING_TOKENS = 300
"""In each reply. They stay in the context."""
FRAMING_TOKENS = 20
"""Around each message."""
NOTES = "A rule of the game, as a player might put it down. " * 80

# Preset, actions in a plan, context.
CASES = (
    ("paper", 1, 200_000),
    ("paper", 1, 100_000),
    ("default", 1, 100_000),
    ("default", 5, 100_000),
    ("default", 13, 100_000),
)

type Count = Callable[[str], int]


class Simulated(Model):
    """Plays the actions in plans of a fixed length, and reports what a cached request would use."""

    def __init__(self, actions: Sequence[Action], length: int, count: Count) -> None:
        self._actions, self._length, self._count = actions, length, count
        self._fixed = self._cached = self._context = 0

    def reply(self, request: Request) -> Reply:
        if len(request.messages) == 1:
            self._cached = self._fixed
            self._context = self._fixed = fixed_tokens(request.system, request.tools, self._count)
        call = self._call(request)
        prompt = self._context + self._size(request.messages[-1])
        output = THINKING_TOKENS + self._count(call.name + call.arguments)
        tokens = (prompt, output, self._cached, prompt - self._cached)
        self._cached, self._context = prompt, prompt + output + FRAMING_TOKENS
        return Reply(
            calls=[call], usage=Usage(*tokens, cost_of(Usage(*tokens), *PRICED_AS.split("/")))
        )

    def _call(self, request: Request) -> ToolCall:
        status = request.status
        if request.handoff:
            arguments = {"guide": NOTES, "working_memory": NOTES[: len(NOTES) // 3]}
            return ToolCall("id", CHECKPOINT, json.dumps(arguments))
        steps = [as_arguments(a, status) for a in self._actions[status.turn :][: self._length]]
        plan = {"plan": " ".join(_written(step, status) for step in steps)}
        return ToolCall("id", "play", json.dumps(plan if self._length > 1 else steps[0]))

    def _size(self, message: UserMessage) -> int:
        parts = [*(part for result in message.results for part in result.parts), *message.parts]
        return FRAMING_TOKENS + sum(
            self._count(p)
            if isinstance(p, str)
            else self._count(p.label) + patches(p.width, p.height)
            for p in parts
        )


def _written(step: dict, status: Status) -> str:
    [action] = (action for action in status.actions if action.name == step["action"])
    return (action.short or action.name) + (f"({step['x']},{step['y']})" if "x" in step else "")


def fixed_tokens(prompt: str, tools: Sequence, count: Count) -> int:
    listed = [
        {"name": t.name, "description": t.description, "input_schema": t.schema} for t in tools
    ]
    return count(prompt) + count(json.dumps(listed))


@dataclass
class Texts:
    """The sizes of what the default preset says, in tokens."""

    fixed: int = 0
    single: list[int] = field(default_factory=list)
    step: list[float] = field(default_factory=list)
    report_seconds: list[float] = field(default_factory=list)
    counters: int = 0

    def read(self, controller: Controller, length: int, count: Count) -> None:
        self.fixed = fixed_tokens(controller.prompt, controller.tools, count)
        for event in controller.recorder.events(CallEvent):
            played, text = event.turn - event.start, event.result.text
            if length == 1 and played:
                self.single.append(count(text))
            elif length == 5 and played > 1:
                self.step.append(count(text) / played)
        if length == 1:
            self.time_reports(controller.recorder)

    def time_reports(self, record: Record) -> None:
        """Each report's CPU time, reading its turn from the record included."""
        reports, found = Reports(Screens(record)), False
        for number in range(1, record.last_turn + 1):
            began = time.process_time()
            reports.text(number)
            self.report_seconds.append(time.process_time() - began)
            found = found or bool(reports.change(number).counters)
        self.counters += found


def measure(plays: Sequence[Play]) -> dict[str, float]:
    tokenizer = Tokenizer.from_pretrained(TOKENIZER)

    def count(text: str) -> int:
        return len(tokenizer.encode(text))

    return (_replayed if all(play.calls for play in plays) else _simulated)(plays, count)


def _replayed(plays: Sequence[Play], count: Count) -> dict[str, float]:
    texts, sizes, won = Texts(), [], 0
    for play in plays:
        with scratch_folder() as out, session(play, out) as game:
            replay_calls(game, play)
            events = [event for event in game.recorder.events(CallEvent) if event.name == "play"]
            sizes.append(sum(count(event.result.text) for event in events))
            texts.fixed = max(texts.fixed, fixed_tokens(game.prompt, game.tools, count))
            texts.time_reports(game.recorder)
            won += game.recorder.latest.state == State.WIN
        print(f"  {play.env}: {sizes[-1] / len(play.actions):.1f} tokens an action", flush=True)
    lengths = [len(play.actions) for play in plays]
    return {
        "recorded calls that play as they did": sum(len(play.calls) for play in plays),
        "games that they win": won,
        "play's text, tokens an action": sum(sizes) / sum(lengths),
        "the same in the wordiest game": max(map(operator.truediv, sizes, lengths)),
        "prompt and tools, tokens": texts.fixed,
        "a report, median ms": 1000 * statistics.median(texts.report_seconds),
    }


def _simulated(plays: Sequence[Play], count: Count) -> dict[str, float]:
    actions, texts, figures = sum(len(play.actions) for play in plays), Texts(), {}
    for preset, length, context in CASES:
        totals = dict.fromkeys(("input tokens", "cents", "calls", "handoffs"), 0.0)
        for play in plays:
            with (
                scratch_folder() as out,
                session(play, out, preset=preset, context_tokens=context) as game,
            ):
                play_through(game, Simulated(play.actions, length, count))
                usage = game.recorder.usage()
                totals["input tokens"] += usage.input_tokens / actions
                totals["cents"] += 100 * usage.cost / actions
                totals["calls"] += game.recorder.count(ReplyEvent) / actions
                totals["handoffs"] += game.recorder.count(HandoffEvent)
                if preset == "default":
                    texts.read(game, length, count)
        for name, total in totals.items():
            per = "" if name == "handoffs" else " an action"
            figures[f"{preset}, plans of {length}, {context // 1000}K: {name}{per}"] = total
    return figures | {
        "prompt and tools, tokens": texts.fixed,
        "one action's text, median tokens": statistics.median(texts.single),
        "one action's text, most tokens": max(texts.single),
        "a plan of 5, median tokens an action": statistics.median(texts.step),
        "a report, median ms": 1000 * statistics.median(texts.report_seconds),
        "games with a counter recognised": texts.counters,
    }
