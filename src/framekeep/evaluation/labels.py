"""Labels for actions that no player of this run wrote: imported ones, and a fork's past."""

from typing import Any

from framekeep.agent.actions import find_action, make_move
from framekeep.inspect_tools.geometry import Geometry
from framekeep.shared.errors import Refused
from framekeep.shared.game import Action, EnvSpec


def label_of(action: Action, spec: EnvSpec, shape: tuple[int, ...], scale: int | None) -> str:
    """The action as a player would write it on a frame of this shape. Failing that, its name."""
    geometry = Geometry.of(shape, scale or spec.scale)

    def on_picture(value: Any, axis: int) -> Any:
        if isinstance(value, list):
            return [on_picture(item, axis) for item in value]
        return geometry.centre(value, value)[axis]

    try:
        declared = find_action(spec, action.name)
        given = dict(action.args)
        for param in declared.params:
            if param.kind in ("x", "y") and param.name in given:
                given[param.name] = on_picture(given[param.name], param.kind == "y")
        return make_move(declared, given, geometry).label
    except Refused:
        return action.name
