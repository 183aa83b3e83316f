"""The calls of `play` that are worth trying on a screen."""

import json
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from framekeep.models.explorer.screen import Target
from framekeep.shared.game import ActionSpec, Param


class Move(NamedTuple):
    """A call of `play`. Moves of one `kind`, such as clicks on look-alikes, are judged together."""

    action: str
    arguments: str
    kind: Hashable


def takes_a_point(action: ActionSpec) -> bool:
    return any(param.kind == "x" for param in _required(action))


def moves_for(action: ActionSpec, targets: Sequence[Target]) -> list[Move]:
    """Calls in which each value of each required argument appears, though not each combination.

    There are none for an action that needs free text and gives no example of it.
    """
    columns = {}
    points = {"x": 0, "y": 0}
    for param in _required(action):
        if param.example is not None and param.kind not in points:
            columns[param.name] = [param.example]
            continue
        values = _values(param, targets)
        if param.kind in points:  # A drag leads from one object to the next.
            values = _rotated(values, points[param.kind])
            points[param.kind] += 1
        columns[param.name] = _as_lists(values, param) if param.items else values
    if not all(columns.values()):
        return []
    moves = []
    for index in range(max(map(len, columns.values()), default=1)):
        chosen = {name: values[index % len(values)] for name, values in columns.items()}
        call = json.dumps({"action": action.name, **chosen})
        kind = (action.name, targets[index % len(targets)].look) if points["x"] else call
        moves.append(Move(action.name, call, kind))
    return list(dict.fromkeys(moves))


def _required(action: ActionSpec) -> list[Param]:
    return [param for param in action.params if param.required]


def _values(param: Param, targets: Sequence[Target]) -> list[Any]:
    match param.kind:
        case "x":
            return [target.x for target in targets]
        case "y":
            return [target.y for target in targets]
        case "boolean":
            return [False, True]
        case "text":
            return list(param.choices)
    bounds = [bound for bound in (param.minimum, param.maximum) if bound is not None] or [0, 1]
    numbers = (bounds[0], (bounds[0] + bounds[-1]) / 2, bounds[-1])
    return [round(number) if param.kind == "integer" else number for number in numbers]


def _rotated(values: list[Any], by: int) -> list[Any]:
    return values[by:] + values[:by]


def _as_lists(values: list[Any], param: Param) -> list[list[Any]]:
    """For each value, the shortest list that may begin with it."""
    length = max(param.items[0], 1)
    return [(_rotated(values, first) * length)[:length] for first in range(len(values))]
