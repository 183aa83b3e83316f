"""Tool calls that a server has left in a reply's text, in the markup of the common open models.

Only what is unambiguous is taken: whole calls of known tools, with which the reply ends, outside
any quotation, and with no other call before them.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from framekeep.models.wire import with_unique_ids
from framekeep.shared.messages import Repair, Reply, ToolCall, UserMessage
from framekeep.shared.model import Request

MAX_CHARACTERS = 1_000_000
"""A longer text is not searched."""

_BAR = "[|\uff5c]"
_NAME = r"(?:functions\.)?(?P<name>[\w-]{1,64})"
_DSML = rf"(?:{_BAR}DSML{_BAR} ?)?"
_WRAPPER = (
    rf"</?(?:\w+:)?{_DSML}(?:tool_calls?|function_calls|calls)>|<tool_call\|>"
    r"|<\|tool_response>"
    rf"|<{_BAR}tool.calls?.(?:section.)?(?:begin|end){_BAR}>|<{_BAR}end.of.sentence{_BAR}>"
    r"|<\|(?:call|eom_id|eot_id|im_end|observation|start\|>assistant<\|channel|channel)\|>|</s>"
)
_FILLER = re.compile(rf"(?:\s|{_WRAPPER})*")
"""What may stand around calls."""
_TRAILING_WRAPPERS = re.compile(rf"(?:(?:{_WRAPPER})\s*)+\Z")
_GEMMA_TOKEN = re.compile(r'<\|"\|>(.*?)<\|"\|>|([A-Za-z_]\w*)(?=:)', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)


class _Text(str):
    """A value from markup that does not say whether it is text or JSON."""


type _Calls = list[tuple[Any, Any]]
type _Reader = Callable[[re.Match[str]], tuple[_Calls, int]]
"""Given the match of a call's opening: the names and arguments, and where they end.

Raises ValueError if they are not whole.
"""


def _json_arguments(opening: re.Match[str]) -> tuple[_Calls, int]:
    arguments, end = _DECODER.raw_decode(opening.string, opening.end())
    return [(opening["name"], arguments)], end


def _json_until(closing: str) -> _Reader:
    def read(opening: re.Match[str]) -> tuple[_Calls, int]:
        calls, end = _json_arguments(opening)
        return calls, _after(closing, opening.string, end)

    return read


def _json_calls(opening: re.Match[str]) -> tuple[_Calls, int]:
    value, end = _DECODER.raw_decode(opening.string, opening.end())
    calls = []
    for call in value if isinstance(value, list) else [value]:
        match call:
            case {"name": name, "arguments": arguments} | {"name": name, "parameters": arguments}:
                calls.append((name, json.loads(arguments) if type(arguments) is str else arguments))
            case _:
                raise ValueError("no call")
    return calls, end


def _tagged(parameter: str, closing: str) -> _Reader:
    pattern = re.compile(rf"\s*{parameter}", re.DOTALL)

    def read(opening: re.Match[str]) -> tuple[_Calls, int]:
        arguments, end = {}, opening.end()
        while found := pattern.match(opening.string, end):
            key, value = found["key"].strip(), found["value"]
            if key in arguments or re.search("<parameter[= ]|<arg_key>", value):
                raise ValueError("a parameter is given twice, or was left open")
            arguments[key], end = _Text(value.removeprefix("\n").removesuffix("\n")), found.end()
        return [(opening["name"], arguments)], _after(closing, opening.string, end)

    return read


def _gemma_arguments(opening: re.Match[str]) -> tuple[_Calls, int]:
    """JSON, but with bare keys and a token of its own for quotation marks."""
    end = opening.string.index("<tool_call|>", opening.end())
    text = opening.string[opening.end() : end]
    quoted = _GEMMA_TOKEN.sub(lambda token: json.dumps(token[2] or token[1]), text)
    return [(opening["name"], json.loads(quoted))], end


def _after(pattern: str, text: str, start: int) -> int:
    if found := re.compile(rf"\s*{pattern}").match(text, start):
        return found.end()
    raise ValueError("the call is not closed")


_FORMATS: Sequence[tuple[str, _Reader]] = (
    # Hermes and Qwen up to 3; Llama; Mistral's older form; a reply that is nothing but JSON.
    (r"(?:<tool_call>|<\|python_tag\|>|\[TOOL_CALLS\]|\A)\s*(?=[{\[]\s*[{\"])", _json_calls),
    # Llama.
    (rf"<function={_NAME}>\s*(?={{)", _json_until("</function>")),
    # Qwen3-Coder and Qwen from 3.5; Seed; Nemotron.
    (
        rf"<function={_NAME}>(?!\s*{{)",
        _tagged(r"<parameter=(?P<key>[^<>]+)>(?P<value>.*?)</parameter>", "</function>"),
    ),
    # GLM.
    (
        rf"<tool_call>{_NAME}",
        _tagged(
            r"<arg_key>(?P<key>[^<>]+)</arg_key>\s*<arg_value>(?P<value>.*?)</arg_value>",
            "</tool_call>",
        ),
    ),
    # MiniMax; DeepSeek from V3.2.
    (
        rf'<{_DSML}invoke name="{_NAME}">',
        _tagged(
            rf'<{_DSML}parameter name="(?P<key>[^"]+)"[^<>]*>(?P<value>.*?)</{_DSML}parameter>',
            rf"</{_DSML}invoke>",
        ),
    ),
    # Mistral.
    (rf"\[TOOL_CALLS\]\s*{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*(?={{)", _json_arguments),
    # Kimi; DeepSeek V3.1.
    (
        rf"<{_BAR}tool.call.begin{_BAR}>\s*(?!function<){_NAME}(?::\d+)?\s*"
        rf"<{_BAR}tool.(?:sep|call_argument_begin){_BAR}>\s*",
        _json_arguments,
    ),
    # DeepSeek V3 and R1.
    (rf"function<{_BAR}tool.sep{_BAR}>{_NAME}\s*```json\s*", _json_until("```")),
    # gpt-oss.
    (
        rf"(?:<\|start\|>assistant)?(?:<\|channel\|>commentary)? to={_NAME}"
        r"(?:<\|channel\|>commentary)? ?(?:<\|constrain\|>)?(?:json)?<\|message\|>",
        _json_arguments,
    ),
    # Gemma 4.
    (rf"<\|tool_call>call:{_NAME}", _gemma_arguments),
)
_MAX_OPENINGS = 256


@dataclass(frozen=True)
class _Markup:
    start: int
    end: int
    calls: _Calls


def with_calls_from_text(reply: Reply, request: Request) -> Reply:
    """The reply with the calls that it left in its text or, having no text, in its reasoning."""
    if reply.calls or reply.stop != "done" or not request.tools:
        return reply
    in_text = bool(reply.text.strip())
    text = reply.text if in_text else reply.reasoning
    markups = _closing_markups(text)
    if not markups or _was_shown(text, markups, request):
        return reply
    schemas = {tool.name: tool.schema for tool in request.tools}
    calls = []
    for name, arguments in (call for markup in markups for call in markup.calls):
        if not (isinstance(name, str) and name in schemas and isinstance(arguments, dict)):
            return reply
        properties = schemas[name].get("properties", {})
        typed = {key: _typed(value, properties.get(key, {})) for key, value in arguments.items()}
        calls.append(ToolCall("", name, json.dumps(typed, ensure_ascii=False)))
    if not calls:
        return reply
    rest = _without_wrappers(text[: markups[0].start]).rstrip()
    reply = replace(reply, text=rest) if in_text else replace(reply, reasoning=rest)
    repair = Repair.CALL_IN_TEXT if in_text else Repair.CALL_IN_REASONING
    return replace(
        reply, calls=with_unique_ids(calls, request.messages), repairs=(*reply.repairs, repair)
    )


def _closing_markups(text: str) -> list[_Markup]:
    """The calls with which the text ends. Empty if it also has others, or one that is not whole."""
    if len(text) > MAX_CHARACTERS:
        return []
    thought, _, said = text.rpartition("</think>")
    # A call that was only thought of gives way to what is said after it.
    position = len(text) - len(said) if said.strip() else 0
    if not said.strip():
        text = thought
    first = position
    markups: list[_Markup] = []
    openings = sorted(_openings(text), key=lambda found: found[0].start())
    if len(openings) > _MAX_OPENINGS:
        return []
    for opening, read in openings:
        start = opening.start()
        if start < position or (not markups and _is_quoted(text[first:start])):
            continue
        if markups and not _FILLER.fullmatch(text, position, start):
            return []
        try:
            calls, position = read(opening)
        except (ValueError, RecursionError):
            return []
        markups.append(_Markup(start, position, calls))
    ending = text[position:]
    begins_another = re.search(r"<(?:\w+:)?tool_call>|begin.>", ending)
    return markups if _FILLER.fullmatch(ending) and not begins_another else []


def _openings(text: str) -> Iterator[tuple[re.Match[str], _Reader]]:
    for pattern, read in _FORMATS:
        for opening in re.finditer(pattern, text):
            yield opening, read


def _without_wrappers(text: str) -> str:
    head, tail = text[:-200], text[-200:]
    return head + _TRAILING_WRAPPERS.sub("", tail)


def _is_quoted(before: str) -> bool:
    """Whether what follows this text is code, a quotation or a tool's result."""
    if len(re.findall(r"```|~~~", before)) % 2:
        return True
    opened = re.findall(r"<(/?)(?:tool_response|tool_result|blockquote|code|pre)>", before)
    if opened and not opened[-1]:
        return True
    head = _without_wrappers(before)
    line = head.rpartition("\n")[2]
    prose = re.sub(r"```|~~~", "", head.rstrip().rpartition("\n")[2])
    return (
        line.startswith(("    ", "\t"))
        or line.lstrip().startswith(">")
        or prose.endswith((" '", "\u2018"))
        or any(prose.count(mark) % 2 for mark in '`"')
        or prose.count("\u201c") > prose.count("\u201d")
    )


def _was_shown(text: str, markups: Sequence[_Markup], request: Request) -> bool:
    """Whether the model repeats markup from a tool's result or a message."""
    written = ["".join(text[markup.start : markup.end].split()) for markup in markups]
    for message in request.messages:
        if isinstance(message, UserMessage):
            words = "".join(part for part in message.all_parts if isinstance(part, str))
            shown = "".join(words.split())
            if any(markup in shown for markup in written):
                return True
    return False


def _typed(value: Any, schema: Mapping[str, Any]) -> Any:
    """A value from tags, as the type that its tool declares."""
    choices = [schema, *schema.get("anyOf", ())]
    if not isinstance(value, _Text) or any(each.get("type") == "string" for each in choices):
        return value
    spelled = value.strip()
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(spelled, spelled))
    except (ValueError, RecursionError):
        return value
