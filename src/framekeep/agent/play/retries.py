"""The further tries of a step whose expectation fails: each a little different, and seeded."""

import math
import random
from collections.abc import Iterator
from typing import Any

from framekeep.agent.play.actions import LabelledAction, make_move
from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.shared.game import Action, ActionSpec, Param

POINT_SHARE = 0.02
"""Of the frame's side: how far a point may move. It may always move by one pixel."""
NUMBER_SHARE = 0.1
"""Of its value: how much a number may change, unless its Param has a `jitter`."""
_DRAWS = 50


def variations(
    declared: ActionSpec, action: Action, coordinates: Coordinates, seed: str
) -> Iterator[LabelledAction]:
    """Actions near this one, no two alike. There are none if it has no point and no number."""
    generator = random.Random(seed)
    seen = [action]
    for _ in range(_DRAWS):
        args = {
            param.name: _varied(param, action.args[param.name], coordinates, generator)
            for param in declared.params
            if param.name in action.args
        }
        given = coordinates.arguments(Action(action.name, args), declared.params)
        move = make_move(declared, given, coordinates)
        if move.action not in seen:
            seen.append(move.action)
            yield move


def _varied(param: Param, value: Any, coordinates: Coordinates, generator: random.Random) -> Any:
    if isinstance(value, list):
        return [_varied(param, item, coordinates, generator) for item in value]
    if param.kind in ("x", "y"):
        geometry = coordinates.geometry
        side = geometry.frame_width if param.kind == "x" else geometry.frame_height
        reach = max(1, round(side * POINT_SHARE))
        return generator.randint(max(value - reach, 0), min(value + reach, side - 1))
    if param.kind != "number":
        return value
    jitter = abs(value) * NUMBER_SHARE if param.jitter is None else param.jitter
    # Tenths of the jitter, without rounding noise, keep the label short.
    varied = float(f"{value + jitter * generator.randint(-10, 10) / 10:.12g}")
    if not jitter or not math.isfinite(varied):
        return value
    if param.minimum is not None:
        varied = max(varied, param.minimum)
    return varied if param.maximum is None else min(varied, param.maximum)
