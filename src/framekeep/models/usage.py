"""What a request used: as the server reports it, in whatever form, and else a cautious estimate."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from framekeep.inspect_tools.render.geometry import patches
from framekeep.shared.messages import Message, Picture, Reply, Usage
from framekeep.shared.model import Request

CHARACTERS_A_TOKEN = 2.5
"""Fewer than prose has, so that an estimate errs on the high side."""
TOKENS_A_SECOND = 80
"""What a model is taken to write, seen or unseen, while a request is open."""
MAX_OUTPUT_TOKENS = 128_000
TEMPLATE_TOKENS = 400
"""What a server's own words about tools may add to a prompt."""
MAX_CHARACTERS_A_TOKEN = 12
_TOKENS_AROUND_A_MESSAGE = 16
_TICKS_A_DOLLAR = 1e10
_USAGE_HOLDERS = ("message", "response", "x_groq")
_STREAMED_TEXT = {
    "arguments",
    "content",
    "delta",
    "partial_json",
    "reasoning",
    "reasoning_content",
    "text",
    "thinking",
}


class Meter:
    """Watches a stream, so that what it reported is known however the request ends."""

    def __init__(self) -> None:
        self.counts: dict[str, Any] = {}
        """The stream's usage objects, each laid over the one before."""
        self.characters = 0
        self.at_work = False
        """The model has begun to answer."""
        self.is_stream = False
        """The server has answered with a stream, and not with a page or an error."""
        self._began = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def see(self, event: Mapping[str, Any]) -> None:
        choices = [each for each in _listed(event.get("choices")) if isinstance(each, dict)]
        for holder in (event, *choices, *map(event.get, _USAGE_HOLDERS)):
            if isinstance(holder, dict) and isinstance(usage := holder.get("usage"), dict):
                self._add(usage)
        for holder in (event, *choices):
            self.characters += _text_length(holder.get("delta"))
        self.at_work = self.at_work or self.characters > 0 or any(self.counts.values())

    def _add(self, usage: Mapping[str, Any]) -> None:
        """Gateways fill in zero for what they do not know, which must not erase a count."""
        if usage.get("iterations"):  # After a compaction the counts begin anew.
            self.counts |= {name: count for name, count in usage.items() if count is not None}
        for name, count in usage.items():
            if count or self.counts.get(name) is None:
                self.counts[name] = count


def openai_usage(counts: Mapping[str, Any]) -> Usage:
    """The counts of Responses or Chat Completions, under any of the names that servers use."""
    prompt = _largest(counts, "prompt_tokens", "input_tokens")
    answer = _largest(counts, "completion_tokens", "output_tokens")
    thinking = _largest(
        counts,
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "reasoning_tokens",
    )
    if thinking > answer:  # So it is no part of the answer's count.
        answer += thinking
    if prompt:  # Some servers count thinking nowhere but in the total.
        answer = max(answer, _largest(counts, "total_tokens") - prompt)
    read = _largest(
        counts,
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "cached_tokens",
        "cache_read_input_tokens",
        "prompt_cache_hit_tokens",
    )
    written = _largest(
        counts,
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        "cache_creation_input_tokens",
    )
    if read + written > prompt:  # So they are no part of the prompt's count.
        prompt += read + written
    return Usage(int(prompt), int(answer), int(read), int(written), reported_cost(counts))


def anthropic_usage(counts: Mapping[str, Any]) -> Usage:
    """The counts of Messages. A compaction is billed too, but is left out of the reply's own."""
    passes = [each for each in _listed(counts.get("iterations")) if isinstance(each, dict)]
    compactions = [each for each in passes if each.get("type") == "compaction"]

    def total(name: str) -> int:
        own = sum(_largest(each, name) for each in (counts, *compactions))
        return int(max(own, sum(_largest(each, name) for each in passes)))

    read, written = total("cache_read_input_tokens"), total("cache_creation_input_tokens")
    prompt = total("input_tokens") + read + written
    return Usage(prompt, total("output_tokens"), read, written, reported_cost(counts))


def reported_cost(counts: Mapping[str, Any]) -> float | None:
    """The dollars that the server names, with those billed to the user's own upstream key."""
    charged = max(
        _largest(counts, "cost", "cost.total_cost", "total_cost", "estimated_cost"),
        _largest(counts, "cost_in_usd_ticks") / _TICKS_A_DOLLAR,
    )
    upstream = _largest(counts, "cost_details.upstream_inference_cost")
    if counts.get("is_byok"):
        return charged + upstream if upstream else None
    if charged or upstream or counts.get("cost") == 0:
        return max(charged, upstream)
    return None


def completed_usage(
    reported: Usage, request: Request, characters: int, seconds: float, *, whole: bool
) -> Usage:
    """`reported`, with an estimate for each count that it lacks.

    `characters` were streamed in `seconds`. Unless the reply was `whole`, its count of output
    tokens may be the one with which its stream began.
    """
    fewest = 1 if whole else max(2, characters // MAX_CHARACTERS_A_TOKEN)
    if reported.input_tokens and reported.output_tokens >= fewest:
        return reported
    output = reported.output_tokens
    if output < fewest:
        unseen = min(seconds * TOKENS_A_SECOND, MAX_OUTPUT_TOKENS)
        output = math.ceil(max(characters / CHARACTERS_A_TOKEN, unseen, fewest))
    prompt = reported.input_tokens or estimate_prompt(request)
    return replace(reported, input_tokens=prompt, output_tokens=output, estimated_requests=1)


def estimate_prompt(request: Request) -> int:
    """The last count that the server gave for this conversation, and an estimate of the rest."""
    tokens = 0.0
    for message in reversed(request.messages):
        if isinstance(message, Reply) and message.usage.counted:
            return math.ceil(tokens) + message.usage.total_tokens
        tokens += _tokens_in(message) + _TOKENS_AROUND_A_MESSAGE
    tools = "".join(f"{tool.name}{tool.description}{tool.schema}" for tool in request.tools)
    return math.ceil(tokens + TEMPLATE_TOKENS + len(request.system + tools) / CHARACTERS_A_TOKEN)


def characters_in(reply: Reply) -> int:
    calls = sum(len(call.name + call.arguments) for call in reply.calls)
    return len(reply.text) + len(reply.reasoning) + calls


def _tokens_in(message: Message) -> float:
    if isinstance(message, Reply):
        return characters_in(message) / CHARACTERS_A_TOKEN
    tokens = 0.0
    for part in message.all_parts:
        if isinstance(part, Picture):
            tokens += patches(part.width, part.height) + len(part.label) / CHARACTERS_A_TOKEN
        else:
            tokens += len(part) / CHARACTERS_A_TOKEN
    return tokens


def _largest(counts: Mapping[str, Any], *paths: str) -> float:
    """The largest number at any of these dotted paths. What is no count is taken as zero."""
    return max([0.0, *(number for path in paths for number in _number_at(counts, path))])


def _number_at(value: Any, path: str) -> Iterator[float]:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, Mapping) else None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return
    if abs(number) < 2**53:
        yield number


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _text_length(value: Any, name: str = "delta") -> int:
    if isinstance(value, dict):
        return sum(_text_length(v, k) for k, v in value.items() if k != "reasoning_details")
    if isinstance(value, list):
        return sum(_text_length(item, name) for item in value)
    return len(value) if isinstance(value, str) and name in _STREAMED_TEXT else 0
