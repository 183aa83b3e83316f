"""What every spec and observation must be, in runs and in `check`, and which actions may follow.

Each `_problem` function returns what is wrong in words that name the likely slip, or None.
"""

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import get_args, get_type_hints

import numpy as np

from framekeep.shared.game import ActionSpec, Colour, EnvSpec, Observation, Param, State
from framekeep.shared.jsonable import to_json

MAX_FRAME_PIXELS = 64_000_000
RESERVED_PARAMS = ("action", "steps", "plan", "expect", "keep_going")
_KINDS = get_args(get_type_hints(Param)["kind"])


def spec_problem(spec: object) -> str | None:
    if not isinstance(spec, EnvSpec):
        return f"`spec` is {type(spec).__name__}, not an EnvSpec"
    if not all(isinstance(action, ActionSpec) for action in spec.actions):
        return '`spec.actions` must hold ActionSpecs, as in [ActionSpec("left")]'
    if not all(map(_is_colour, spec.palette)):
        return '`spec.palette` must hold Colours of six hex digits, as in Colour("red", "FF0000")'
    names = [action.name.upper() for action in spec.actions]
    if not names or len(set(names)) < len(names):
        return "`spec.actions` must hold at least one ActionSpec, and no name twice"
    kinds: dict[str, tuple[str, bool]] = {}
    for action in spec.actions:
        for param in action.params:
            if problem := _param_problem(param):
                return f"{action.name} has an argument {problem}"
            kind = (param.kind, bool(param.items))
            if kinds.setdefault(param.name, kind) != kind:
                return f"two actions give the argument {param.name!r} different kinds"
    return _json_problem(spec, vars(spec), "spec.")


def _json_problem(value: object, names: Iterable[str], prefix: str = "") -> str | None:
    """Names the first of these attributes that the record cannot hold."""
    for name in names:
        try:
            to_json(getattr(value, name))
        except (TypeError, ValueError) as error:
            return (
                f"`{prefix}{name}` cannot be recorded ({error}): "
                "use plain numbers, text, lists and dicts"
            )
    return None


def _is_colour(colour: object) -> bool:
    return isinstance(colour, Colour) and bool(re.fullmatch("[0-9a-fA-F]{6}", str(colour.rgb)))


def _param_problem(param: object) -> str | None:
    if not isinstance(param, Param):
        return f"{param!r}, which is not a Param"
    if param.name in RESERVED_PARAMS:
        return f"{param.name!r}, a name that `play` uses"
    if param.kind not in _KINDS:
        return f"{param.name!r} of kind {param.kind!r}, which is not one of {', '.join(_KINDS)}"
    if not all(math.isfinite(limit or 0) for limit in (param.minimum, param.maximum)):
        return f"{param.name!r} with a limit that is not finite: leave that limit out"
    if param.choices and (param.kind != "text" or not isinstance(param.choices[0], str)):
        return f"{param.name!r} with `choices` that are not text: give a minimum and a maximum"
    return None


def observation_problem(spec: EnvSpec, observation: object) -> str | None:
    if not isinstance(observation, Observation):
        return f"it returned {type(observation).__name__}, not an Observation"
    if isinstance(observation.frames, np.ndarray) or not observation.frames:
        return "`frames` must be a list of at least one array, as in Observation([frame])"
    for frame in observation.frames:
        if problem := _frame_problem(spec, frame):
            return problem
    if not isinstance(observation.state, State):
        return f"`state` is {observation.state!r}, not a State"
    if not isinstance(observation.levels_completed, Integral):
        return f"`levels_completed` is {observation.levels_completed!r}, not a whole number"
    if observation.score is not None and not math.isfinite(observation.score):
        return f"`score` is {observation.score}, not a finite number"
    declared = {action.name for action in spec.actions}
    if undeclared := set(observation.available or ()) - declared:
        return f"`available` names {sorted(undeclared)}, which `spec.actions` does not declare"
    if observation.info and not isinstance(observation.info, Mapping):
        return f"`info` is {type(observation.info).__name__}, not a dict"
    given = [name for name in ("info", "role") if getattr(observation, name)]
    return _json_problem(observation, given)


def allowed_actions(spec: EnvSpec, observation: Observation) -> list[ActionSpec]:
    """The actions that may follow an observation."""
    if observation.state in (State.WIN, State.FINISHED):
        return []
    return [
        action
        for action in spec.actions
        if (observation.available is None or action.name in observation.available)
        and (action.restarts or observation.state is State.PLAYING)
    ]


def _frame_problem(spec: EnvSpec, frame: object) -> str | None:
    if not isinstance(frame, np.ndarray):
        return f"a frame is {type(frame).__name__}, not a numpy array"
    if frame.dtype != np.uint8:
        return f"a frame has type {frame.dtype}, not uint8 with values from 0 to 255"
    if frame.ndim < 2 or frame.shape[2:] not in ((), (3,)) or not frame.size:
        return (
            f"a frame has shape {frame.shape}, not (height, width, 3) for RGB or (height, width) "
            "for palette indices: drop an alpha channel, and put channels last"
        )
    if frame.shape[0] * frame.shape[1] > MAX_FRAME_PIXELS:
        return f"a frame has shape {frame.shape}, more than {MAX_FRAME_PIXELS:,} pixels"
    if frame.ndim == 2 and frame.max() >= len(spec.palette):
        return (
            f"a frame holds the index {frame.max()}, and `spec.palette` has {len(spec.palette)} "
            "colours: declare the palette, or return RGB"
        )
    return None
