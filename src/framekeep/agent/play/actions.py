"""From what a player writes to an action that the environment has declared, and back."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator

from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.inspect_tools.render.geometry import Geometry
from framekeep.shared.errors import Refused
from framekeep.shared.game import Action, ActionSpec, EnvSpec, Param
from framekeep.shared.settings import Units


def _not_boolean(value: Any) -> Any:
    return str(value) if isinstance(value, bool) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


_INTEGER = Annotated[int, BeforeValidator(_not_boolean)]
_TYPES: dict[str, Any] = {
    "x": _INTEGER,
    "y": _INTEGER,
    "integer": _INTEGER,
    "number": Annotated[float, BeforeValidator(_not_boolean)],
    "boolean": bool,
    "text": str,
}


@dataclass(frozen=True)
class LabelledAction:
    """A valid action, and its label: how the player would write it in a plan."""

    action: Action
    label: str


def value_type(param: Param) -> Any:
    kind = _TYPES[param.kind]
    return Annotated[list[kind], BeforeValidator(_listed)] if param.items else kind  # type: ignore[valid-type]


def find_action(spec: EnvSpec, name: str) -> ActionSpec:
    """The action with this name or short name, in any case."""
    for action in spec.actions:
        if name.upper() in (action.name.upper(), action.short.upper() or None):
            return action
    names = ", ".join(action.name for action in spec.actions)
    raise Refused(f"There is no action {name[:40]!r}. The actions are {names}.", "unknown_action")


def signature(action: ActionSpec) -> str:
    """As in "ACTION6(x,y)", with a question mark after each argument that may be left out."""
    names = [p.name + ("" if p.required else "?") for p in action.params]
    return f"{action.name}({','.join(names)})" if names else action.name


def make_move(
    action: ActionSpec, given: Mapping[str, Any], coordinates: Coordinates
) -> LabelledAction:
    """Check arguments of the right types against the action, and map points onto the frame."""
    if extra := set(given) - {param.name for param in action.params}:
        raise Refused(f"{action.name} takes no {min(extra)}. Write {signature(action)}.")
    args = {}
    for param in action.params:
        if param.name in given:
            args[param.name] = _argument(param, given[param.name], coordinates)
        elif param.default is not None:
            args[param.name] = param.default
        elif param.required:
            raise Refused(f"{action.name} needs {param.name}. Write {signature(action)}.")
    return LabelledAction(Action(action.name, args), _label(action, given))


def label_of(
    action: Action,
    spec: EnvSpec,
    shape: tuple[int, ...],
    scale: int | None,
    units: Units = "pixels",
) -> str:
    """The action as a player would write it on a frame of this shape. Failing that, its name."""
    coordinates = Coordinates.of(Geometry.of(shape, scale or spec.scale), units)
    try:
        declared = find_action(spec, action.name)
        given = coordinates.arguments(action, declared.params)
        return make_move(declared, given, coordinates).label
    except Refused:
        return action.name


def _argument(param: Param, value: Any, coordinates: Coordinates) -> Any:
    if not param.items:
        return _value(param, value, coordinates)
    fewest, most = param.items
    if not fewest <= len(value) <= most:
        count = fewest if fewest == most else f"{fewest} to {most}"
        raise Refused(f"{param.name} takes {count} items, not {len(value)}.")
    return [_value(param, item, coordinates) for item in value]


def _value(param: Param, value: Any, coordinates: Coordinates) -> Any:
    if param.kind in ("x", "y"):
        if not 0 <= value <= coordinates.last["xy".index(param.kind)]:
            raise Refused(
                f"{param.name}={value} is off the picture: {coordinates.ranges}.",
                "off_picture",
            )
        return coordinates.column(value) if param.kind == "x" else coordinates.row(value)
    if param.choices:
        return _choice(param, value)
    size, what = (len(value), "The length of ") if param.kind == "text" else (value, "")
    if param.minimum is not None and size < param.minimum:
        raise Refused(f"{what}{param.name} must be at least {param.minimum:g}.")
    if param.maximum is not None and size > param.maximum:
        raise Refused(f"{what}{param.name} must be at most {param.maximum:g}.")
    return value


def _choice(param: Param, value: str) -> str:
    in_any_case = {choice.upper(): choice for choice in param.choices}
    if value not in param.choices and value.upper() not in in_any_case:
        raise Refused(f"{param.name} must be one of {', '.join(param.choices)}.")
    return value if value in param.choices else in_any_case[value.upper()]


def written(value: Any) -> str:
    """A value as a plan has it. A plain word needs no quotes, which JSON would have to escape."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(written, value))}]"
    if isinstance(value, str) and re.fullmatch(r"[\w+-]+", value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _label(action: ActionSpec, given: Mapping[str, Any]) -> str:
    words, skipped = [], False
    for param in action.params:
        if param.name in given:
            text = written(given[param.name])
            words.append(f"{param.name}={text}" if skipped else text)
        else:
            skipped = True
    return f"{action.name}({','.join(words)})" if words else action.name
