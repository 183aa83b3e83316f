"""The short form of a plan: `UP*3 CLICK(120,48) (LEFT UP)*2 PRESS("Space",seconds=0.5)`.

Where the run allows them, it may also hold tiles, as in `CLICK(c3r4)`, and expectations, as in
`UP*3[blue at 120,48]`.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from framekeep.agent.play.actions import find_action, signature
from framekeep.inspect_tools.render.tiles import TILE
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
_TILE_ARGUMENT = re.compile(rf"[\s,]*{TILE.pattern}\s*(?=,|$)", re.IGNORECASE)
_EXPECTATION = re.compile(r"\s*\[([^\[\]]*)\]")

type Steps = list[dict[str, Any]]
type TilePoint = Callable[[int, int], tuple[int, int]]
"""From a tile's column and row to the player's x and y."""


def parse_plan(
    text: str, spec: EnvSpec, tile: TilePoint | None = None, *, expectations: bool = False
) -> Steps:
    """The steps as `play` would take them in JSON, with repeats written out.

    A step's `expect` is the text between its brackets.
    """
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
            unit, at = [_step(find_action(spec, match[1]), match[2] or "", tile)], match.end()
        else:
            raise _unreadable(text[at:])
        if expectations:
            unit, at = _expecting(unit, text, at)
        repeat = _REPEAT.match(text, at)
        count, at = (int(repeat[1]), repeat.end()) if repeat else (1, at)
        if len(groups[-1]) + len(unit) * count > MAX_STEPS:
            raise Refused(f"A plan has at most {MAX_STEPS} steps.")
        unit = unit * count
        if expectations:
            unit, at = _expecting(unit, text, at)
        groups[-1] += unit
    if len(groups) > 1:
        raise Refused("The plan opens a parenthesis and does not close it.")
    return groups[0]


def _skip(text: str, at: int) -> int:
    match = _SEPARATOR.match(text, at)
    return match.end() if match else at


def _expecting(steps: Steps, text: str, at: int) -> tuple[Steps, int]:
    """The steps, the last of them with the expectation that stands at `at`, and where it ends."""
    if not steps or not (match := _EXPECTATION.match(text, at)):
        return steps, at
    if "expect" in steps[-1]:
        raise Refused(f"A step takes one expectation, and {match[0].strip()[:40]} is its second.")
    return [*steps[:-1], {**steps[-1], "expect": match[1]}], match.end()


def _step(action: ActionSpec, arguments: str, tile: TilePoint | None) -> dict[str, Any]:
    step: dict[str, Any] = {"action": action.name}
    params = {param.name: param for param in action.params}
    at = 0
    while arguments[at:].strip(", "):
        point = [param for name, param in params.items() if name not in step][:2]
        is_point = [(param.kind, bool(param.items)) for param in point] == [
            ("x", False),
            ("y", False),
        ]
        if tile and is_point and (match := _TILE_ARGUMENT.match(arguments, at)):
            step[point[0].name], step[point[1].name] = tile(int(match[1]), int(match[2]))
            at = match.end()
            continue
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
