"""`framekeep check --model`: a few small requests that try what a long run depends on.

The model calls one tool. Each result shows a square of a random colour, at a place which no two
conventions of coordinates give the same numbers for, and the next call says what it saw.
"""

import contextlib
import io
import json
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import PIL.Image

from framekeep.agent.context.ask import Budget, ask
from framekeep.agent.context.notices import REPAIRS
from framekeep.inspect_tools.render.coordinates import EXPLANATIONS
from framekeep.models.kinds import kind_of, make_model
from framekeep.models.provider import Provider
from framekeep.shared.arguments import decoded_arguments
from framekeep.shared.errors import RunStopped
from framekeep.shared.messages import (
    Message,
    Picture,
    Reply,
    ToolResult,
    ToolSpec,
    Usage,
    UserMessage,
    total_usage,
)
from framekeep.shared.model import Fault, ModelFault, Request
from framekeep.shared.settings import Settings, Units

SIDE, SQUARE, CELLS = 512, 80, 64
CENTRES = ((416, 144), (128, 400))
COLOURS = {
    "red": "#e01010",
    "green": "#10a020",
    "blue": "#1040f0",
    "yellow": "#ffe000",
    "purple": "#9010c0",
    "black": "#000000",
}
OUTPUT_TOKENS = 4_096
RETRIES = 2
TOOL = ToolSpec(
    "report",
    "Say the colour of the square in the latest picture, and where its centre is.",
    {
        "type": "object",
        "properties": {
            "colour": {"type": "string", "enum": ["none", *COLOURS]},
            "x": {"type": "integer"},
            "y": {"type": "integer"},
        },
        "required": ["colour", "x", "y"],
    },
)
_SPANS: dict[Units, int] = {"pixels": SIDE, "cells": CELLS, "thousandths": 1000}
_PADDING = "This sentence only makes the prompt long enough to be kept in a cache. "
_PADDING_TOKENS = 15
_CACHES_LONG_PROMPTS_ONLY = re.compile("claude|gemini", re.IGNORECASE)

type Severity = Literal["ok", "warning", "failed", "unknown"]


@dataclass(frozen=True)
class Finding:
    name: str
    verdict: Severity
    """"failed" means that a run would not get far."""
    text: str


@dataclass
class ModelReport:
    findings: list[Finding] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """Those to give besides the ones that the check was given."""
    requests: int = 0
    usage: Usage = field(default_factory=Usage)

    @property
    def ok(self) -> bool:
        return all(finding.verdict != "failed" for finding in self.findings)


def prompt_tokens(settings: Settings) -> int:
    """About how long a request is: just above the least that providers cache."""
    return 4_800 if _CACHES_LONG_PROMPTS_ONLY.search(settings.model) else 1_300


def check_model(settings: Settings) -> ModelReport:
    """Raises UsageError, before any request, if the model cannot be made."""
    settings = settings.model_copy(
        update={
            "max_output_tokens": settings.max_output_tokens or OUTPUT_TOKENS,
            "retries": min(settings.retries, RETRIES),
        }
    )
    budget = _CheckBudget(settings)
    report = _try(settings, budget)
    pictures = next((each for each in report.findings if each.name == "pictures"), None)
    may_have_been_inside = kind_of(settings.model).name == "chat" and budget.layout != "after"
    if pictures and pictures.verdict in ("failed", "warning") and may_have_been_inside:
        second = _try(settings.model_copy(update={"tool_pictures": "after"}), budget)
        if any(each.name == "pictures" and each.verdict == "ok" for each in second.findings):
            report = second
            report.settings["tool_pictures"] = "after"
    report.findings += [Finding("server", "warning", text) for text in budget.adaptations]
    report.requests, report.usage = budget.requests, budget.usage()
    return report


class _CheckBudget(Budget):
    """Also notes what the provider had to change."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(None, settings)
        self.requests = 0
        self.adaptations: dict[str, None] = {}
        self.layout = "after" if settings.tool_pictures == "after" else None

    def admit_request(self) -> None:
        super().admit_request()
        self.requests += 1

    def count_reply(self, reply: Reply, seconds: float, request_bytes: int) -> None:
        super().count_reply(reply, seconds, request_bytes)
        if isinstance(reply.native, dict) and (layout := reply.native.get("layout")):
            self.layout = "inside" if layout == "inside" else "after"

    def count_retry(self, fault: ModelFault, wait: float) -> None:
        if fault.fault is Fault.ADAPTED:
            self.adaptations[f"{fault} A run does the same by itself."] = None


def _try(settings: Settings, budget: Budget) -> ModelReport:
    report = ModelReport()
    with contextlib.closing(_Trial(settings, budget)) as trial:
        try:
            trial.converse()
        except (RunStopped, ModelFault) as error:
            which = f"Request {len(trial.replies) + 1}"
            report.findings.append(Finding("requests", "failed", f"{which} failed: {error}"))
        if trial.replies:
            report.findings += [
                trial.tool_calls(),
                trial.pictures(report.settings),
                trial.coordinates(report.settings),
                *trial.usage(),
                trial.cache(),
                trial.reasoning(),
            ]
    return report


class _Trial:
    """One conversation, and what it shows."""

    def __init__(self, settings: Settings, budget: Budget) -> None:
        self.replies: list[Reply] = []
        self._settings, self._budget = settings, budget
        self._model = make_model(settings)
        self._colours = random.SystemRandom().sample(list(COLOURS), len(CENTRES))
        self._answers: list[dict[str, Any]] = []
        """The arguments of the call after each picture."""
        self._system = (
            f"{_PADDING * (prompt_tokens(settings) // _PADDING_TOKENS - 10)}\n\n"
            f"Answer every message by calling `{TOOL.name}` once. Each result shows a new picture "
            f"of {SIDE}x{SIDE} pixels, from a game of {CELLS}x{CELLS}, with one square on white. "
            f"{EXPLANATIONS[settings.coordinates]}"
        )
        self._sent: Sequence[Message] = ()

    def close(self) -> None:
        self._model.close()

    def converse(self) -> None:
        opening = "There is no picture yet. Report the colour none at 0, 0 to get the first."
        messages: list[Message] = [UserMessage([opening])]
        for number in range(len(CENTRES) + 1):
            reply = self._ask(messages)
            self._sent = list(messages)
            self.replies.append(reply)
            if (arguments := _arguments(reply)) is None:
                return
            if number:
                self._answers.append(arguments)
            picture = Picture(f"picture {number + 1}", SIDE, SIDE, {"number": number})
            results = [ToolResult(call.id, True, ["Noted."]) for call in reply.calls]
            results[-1] = replace(results[-1], parts=["Report this one.", picture])
            messages += [reply, UserMessage(results=results)]

    def _ask(self, messages: Sequence[Message]) -> Reply:
        request = Request(self._system, messages, self._draw, [TOOL], "check")
        return ask(self._model, request, self._budget)

    def _draw(self, picture: Picture) -> bytes:
        number = picture.recipe["number"]
        (x, y), half = CENTRES[number], SQUARE // 2
        image, file = PIL.Image.new("RGB", (SIDE, SIDE), "white"), io.BytesIO()
        image.paste(COLOURS[self._colours[number]], (x - half, y - half, x + half, y + half))
        image.save(file, "PNG")
        return file.getvalue()

    def tool_calls(self) -> Finding:
        last = self.replies[-1]
        if _arguments(last) is None:
            text = f"Reply {len(self.replies)} {self._why_no_call(last)}"
            return Finding("tool calls", "failed", text)
        text = f"Each reply had a whole call ({len(self.replies)} of {len(self.replies)})."
        repairs = [
            words
            for repair, words in REPAIRS.items()
            if any(repair in reply.repairs for reply in self.replies)
        ]
        return Finding("tool calls", "warning" if repairs else "ok", " ".join([text, *repairs]))

    def _why_no_call(self, reply: Reply) -> str:
        if reply.stop == "truncated":
            limit = self._settings.max_output_tokens
            return f"was cut short. Try again with max_output_tokens above {limit}."
        if reply.stop == "refused":
            return f"was refused: {reply.explanation or 'no reason given'}."
        if reply.calls:
            return (
                f"had a broken call: {reply.calls[0].name!r:.40} {reply.calls[0].arguments!r:.80}."
            )
        return (
            f"had no call, only {reply.text!r:.80}. On your own server, turn on the model's tool "
            "parser (--jinja for llama.cpp, --tool-call-parser for vLLM and SGLang)."
        )

    def pictures(self, advised: dict[str, Any]) -> Finding:
        if len(self._answers) < len(CENTRES):
            return Finding("pictures", "unknown", "The conversation ended too early to tell.")
        named = [str(answer.get("colour")).lower() for answer in self._answers]
        if named == self._colours:
            text = f"It named the colours in both results ({', '.join(named)})."
            return Finding("pictures", "ok", text)
        said = ", ".join(f"{name!r:.30}" for name in named)
        text = f"The squares were {', '.join(self._colours)}, and it said {said}. "
        growth = self._growth()
        if growth is not None:
            text += f"A result with a picture added about {growth} tokens to the prompt. "
        text += "The model cannot read them, or the server drops them, so frames must go as text."
        if self._settings.frames_as == "text":
            return Finding("pictures", "warning", text)
        advised["frames_as"] = "text"
        return Finding("pictures", "failed", text)

    def _growth(self) -> int | None:
        before, after = (reply.usage for reply in self.replies[-2:])
        growth = after.input_tokens - before.input_tokens - before.output_tokens
        return growth if before.counted and after.counted and growth > 0 else None

    def coordinates(self, advised: dict[str, Any]) -> Finding:
        if len(self._answers) < len(CENTRES):
            return Finding("coordinates", "unknown", "The conversation ended too early to tell.")
        points = [(answer.get("x"), answer.get("y")) for answer in self._answers]
        asked = self._settings.coordinates
        for units in get_args(Units):
            if _on_squares(points, units):
                if units == asked:
                    return Finding("coordinates", "ok", f"It points in {units}, as it was asked.")
                advised["coordinates"] = units
                text = f"It points in {units}, though it was asked for {asked}."
                return Finding("coordinates", "warning", text)
            if _on_squares([(y, x) for x, y in points], units):
                text = f"It points in {units} with x and y swapped, so its clicks will miss."
                return Finding("coordinates", "warning", text)
        text = f"It gave {points!r:.80} for squares at pixels {list(CENTRES)}, which fits no units."
        return Finding("coordinates", "warning", text)

    def usage(self) -> list[Finding]:
        usages = [reply.usage for reply in self.replies]
        counts = [usage.input_tokens for usage in usages]
        prompts = f"Prompts of {', '.join(f'{count:,}' for count in counts)} tokens"
        if not all(usage.counted for usage in usages):
            text = "Not every reply came with its usage, so limits will rest on estimates."
            tokens = Finding("usage", "warning", text)
        elif len(set(counts)) < len(counts):
            text = (
                f"{prompts}: the count does not grow, so the server may be cutting them. Give it "
                "a larger window (for Ollama, OLLAMA_CONTEXT_LENGTH)."
            )
            tokens = Finding("usage", "warning", text)
        else:
            tokens = Finding("usage", "ok", f"{prompts} were reported.")
        if self._model.priced and total_usage(usages).cost is not None:
            return [tokens, Finding("price", "ok", "Each reply has a cost, so dollar limits hold.")]
        text = "Not known. For a dollar limit, set price.input and price.output (0 if it is free)."
        return [tokens, Finding("price", "warning", text)]

    def cache(self) -> Finding:
        later = total_usage([reply.usage for reply in self.replies[1:] if reply.usage.counted])
        if not later.input_tokens:
            return Finding("cache", "unknown", "No later request came with its usage.")
        if later.cache_read_tokens:
            share = later.cache_read_tokens / later.input_tokens
            return Finding("cache", "ok", f"{share:.0%} of the later prompts was read from it.")
        text = (
            "No hit was reported, so each request may be paid or computed in full. vLLM reports "
            "hits with --enable-prompt-tokens-details, and SGLang with --enable-cache-report."
        )
        return Finding("cache", "warning", text)

    def reasoning(self) -> Finding:
        earlier = [message for message in self._sent if isinstance(message, Reply)]
        if not earlier or not isinstance(self._model, Provider):
            return Finding("reasoning", "unknown", "No reply went back to a provider.")
        forms = {self._model.reasoning_returned(reply) for reply in earlier}
        if "sealed" in forms:
            return Finding("reasoning", "ok", "It went back signed or encrypted, and was accepted.")
        if "text" in forms:
            return self._reasoning_in_prompt()
        if any(reply.reasoning for reply in earlier):
            text = "It came in no form that can be sent back, so the model forgets it each turn."
            return Finding("reasoning", "warning", text)
        return Finding("reasoning", "unknown", "The model returned none.")

    def _reasoning_in_prompt(self) -> Finding:
        """Send the last request again without the reasoning. A template that keeps it counts it."""
        bare = [
            replace(message, reasoning="", native=None) if isinstance(message, Reply) else message
            for message in self._sent
        ]
        whole, without = self.replies[-1].usage, Usage()
        if whole.counted:
            with contextlib.suppress(RunStopped, ModelFault):
                without = self._ask(bare).usage
        if not without.counted:
            text = "It went back as text and was accepted, but no count shows whether it is read."
            return Finding("reasoning", "unknown", text)
        if (tokens := whole.input_tokens - without.input_tokens) > 0:
            text = f"It went back as text, and took {tokens:,} tokens of the prompt."
            return Finding("reasoning", "ok", text)
        text = (
            "It went back as text, but the prompt is as long without it: the server drops it. Try "
            "tool_pictures=inside, or request.chat_template_kwargs.preserve_thinking=true."
        )
        return Finding("reasoning", "warning", text)


def _arguments(reply: Reply) -> dict[str, Any] | None:
    """Those of the reply's call, if it is one that a run would carry out."""
    if reply.stop != "done" or not reply.calls or reply.calls[0].name != TOOL.name:
        return None
    written = reply.calls[0].arguments
    try:
        arguments = json.loads(decoded_arguments(written, TOOL.schema) or written)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _on_squares(points: Sequence[tuple[Any, Any]], units: Units) -> bool:
    try:
        return all(
            abs(float(given) * SIDE / _SPANS[units] - true) <= SQUARE / 2
            for point, centre in zip(points, CENTRES, strict=True)
            for given, true in zip(point, centre, strict=True)
        )
    except (TypeError, ValueError, OverflowError):
        return False
