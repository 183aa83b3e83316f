"""The short form of a plan: `UP*3 CLICK(120,48) (LEFT UP)*2 PRESS("Space",seconds=0.5)`."""

import json
import re
from typing import Any

from framekeep.agent.play.actions import find_action, signature
from framekeep.shared.errors import Refused
from framekeep.shared.game import ActionSpec, EnvSpec, Param

MAX_STEPS = 200
_MAX_DEPTH = 8

_STRING = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_WORD = r"""[^\s,;()\[\]*="']+"""
_SEPARATOR = re.compile(r"[\s,;]*")
_ACTION = re.compile(rf"""({_WORD})(?:\(((?:{_STRING}|[^()"'])*)\))?""")
_REPEAT = re.compile(r"\s*\*\s*(\d{1,9})")
_ARGUMENT = re.compile(
    rf"""[\s,]*(?:(\w+)\s*=\s*)?({_STRING}|\[(?:{_STRING}|[^\]"'])*\]|{_WORD})\s*"""
)
_ITEM = re.compile(f"{_STRING}|{_WORD}")

type Steps = list[dict[str, Any]]


def parse_plan(text: str, spec: EnvSpec) -> Steps:
    """The steps as `play` would take them in JSON, with repeats written out."""
    groups: list[Steps] = [[]]
    at = 0
    while (at := _skip(text, at)) < len(text):
        if text[at] == "(" and len(groups) <= _MAX_DEPTH:
            groups.append([])
            at += 1
            continue
        if text[at] == ")" and len(groups) > 1:
            unit, at = groups.pop(), at + 1
        elif match := _ACTION.match(text, at):
            unit, at = [_step(find_action(spec, match[1]), match[2] or "")], match.end()
        else:
            raise _unreadable(text[at:])
        repeat = _REPEAT.match(text, at)
        count, at = (int(repeat[1]), repeat.end()) if repeat else (1, at)
        if len(groups[-1]) + len(unit) * count > MAX_STEPS:
            raise Refused(f"A plan has at most {MAX_STEPS} steps.")
        groups[-1] += unit * count
    if len(groups) > 1:
        raise Refused("The plan opens a parenthesis and does not close it.")
    return groups[0]


def _skip(text: str, at: int) -> int:
    match = _SEPARATOR.match(text, at)
    return match.end() if match else at


def _step(action: ActionSpec, arguments: str) -> dict[str, Any]:
    step: dict[str, Any] = {"action": action.name}
    params = {param.name: param for param in action.params}
    at = 0
    while arguments[at:].strip(", "):
        if not (match := _ARGUMENT.match(arguments, at)):
            raise _unreadable(arguments[at:])
        name = match[1] or next((name for name in params if name not in step), "")
        if name not in params or name in step:
            raise Refused(
                f"{action.name}({arguments[:60]}) has the wrong arguments. "
                f"Write {signature(action)}."
            )
        step[name], at = _value(params[name], match[2]), match.end()
    return step


def _value(param: Param, text: str) -> str | list[str]:
    """An argument's text, or a list of texts. The tool's model gives them their types."""
    if param.items:
        return [_unquoted(item) for item in _ITEM.findall(text)]
    return _unquoted(text)


def _unquoted(text: str) -> str:
    if text.startswith('"'):
        try:
            return str(json.loads(text))
        except ValueError:
            raise _unreadable(text) from None
    return text[1:-1] if text.startswith("'") else text


def _unreadable(rest: str) -> Refused:
    return Refused(
        f"The plan cannot be read from {rest[:30]!r}. Write actions with spaces between them, "
        "arguments as NAME(a,b), and repeats as NAME*3 or (NAME NAME)*3."
    )
