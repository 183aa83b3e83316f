"""From a player's action to the commands of a Gymnasium action space, one for each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from framekeep.env_adapters.gym import MAX_HOLD, GymOptions
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action, ActionSpec, Param

_KEYS = {
    "up": "ArrowUp",
    "forward": "ArrowUp",
    "down": "ArrowDown",
    "left": "ArrowLeft",
    "right": "ArrowRight",
    "fire": " ",
    "toggle": " ",
}


@dataclass(frozen=True)
class Commands:
    steps: Sequence[Any]
    notes: Sequence[str] = ()
    """How the commands differ from what the player asked for."""


class ActionMapping(Protocol):
    actions: Sequence[ActionSpec]

    def commands(self, action: Action) -> Commands: ...


class Buttons:
    """A Discrete space: one named action for each value."""

    def __init__(self, space: "spaces.Discrete[Any]", names: Sequence[str], hold: Param) -> None:
        self._values = {name: int(space.start) + index for index, name in enumerate(names)}
        self.actions: Sequence[ActionSpec] = [
            ActionSpec(name, params=[hold], key=_KEYS.get(name.lower(), "")) for name in names
        ]

    def commands(self, action: Action) -> Commands:
        return Commands([self._values[action.name]] * action.args["hold"])


class Switches:
    """A MultiDiscrete or MultiBinary space: one action that sets every switch."""

    def __init__(
        self, space: spaces.MultiDiscrete | spaces.MultiBinary, names: Sequence[str], hold: Param
    ) -> None:
        self._space, self._names = space, names
        if isinstance(space, spaces.MultiBinary):
            ranges = [(0, 2)] * len(names)
        else:
            ranges = list(
                zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True)
            )
        params = [
            Param(name, "integer", default=first, minimum=first, maximum=first + count - 1)
            for name, (first, count) in zip(names, ranges, strict=True)
        ]
        self.actions: Sequence[ActionSpec] = [
            ActionSpec("set", "sets all controls", [*params, hold])
        ]

    def commands(self, action: Action) -> Commands:
        values = np.array([action.args[name] for name in self._names], self._space.dtype)
        return Commands([values.reshape(self._space.shape)] * action.args["hold"])


class Axes:
    """A Box space, behind a deterministic layer that makes any command safe to apply.

    A target is clamped to the bounds, then cut to what the rate limit allows within the hold.
    Each axis moves there in equal steps from where the last action left it.
    """

    def __init__(
        self, space: spaces.Box, names: Sequence[str], hold: Param, max_change: float
    ) -> None:
        self._space, self._names = space, names
        self._low, self._high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        self._rate = max_change * (self._high - self._low)
        self._position = np.clip(0.0, self._low, self._high)
        # The bounds are not declared as limits: the controller would refuse what should be clamped.
        params = [
            Param(name, "number", self._describe(axis), optional=True)
            for axis, name in enumerate(names)
        ]
        description = (
            "moves the controls evenly from their last values to these targets over the hold; "
            "a control left out keeps its value"
        )
        self.actions: Sequence[ActionSpec] = [ActionSpec("set", description, [*params, hold])]

    def commands(self, action: Action) -> Commands:
        hold, start = action.args["hold"], self._position
        given = [action.args.get(name) for name in self._names]
        asked = np.array([start[axis] if v is None else v for axis, v in enumerate(given)], float)
        bounded = np.clip(asked, self._low, self._high)
        self._position = np.clip(bounded, start - self._rate * hold, start + self._rate * hold)
        notes = []
        for axis, name in enumerate(self._names):
            if bounded[axis] != asked[axis]:
                notes.append(f"{name} {asked[axis]:g} was clamped to its bound, {bounded[axis]:g}.")
            if not np.isclose(self._position[axis], bounded[axis]):
                notes.append(
                    f"{name} changes by at most {self._rate[axis]:g} a step, so its ramp ends at "
                    f"{self._position[axis]:g}, not {bounded[axis]:g}."
                )
        ramp = np.linspace(start, self._position, hold + 1)[1:]
        if np.issubdtype(self._space.dtype, np.integer):
            ramp = ramp.round()
        return Commands(list(ramp.astype(self._space.dtype).reshape(-1, *self._space.shape)), notes)

    def _describe(self, axis: int) -> str:
        bounds = f"{self._low[axis]:g} to {self._high[axis]:g}, at first {self._position[axis]:g}"
        limited = np.isfinite(self._rate[axis])
        return bounds + (f"; changes by at most {self._rate[axis]:g} a step" if limited else "")


def controls_for(
    space: spaces.Space[Any], known: Sequence[str], options: GymOptions
) -> ActionMapping:
    """`known` are the environment's own names, which are used if they fit the space."""
    hold = Param(
        "hold", "integer", "game steps to last", default=options.hold, minimum=1, maximum=MAX_HOLD
    )
    if isinstance(space, spaces.Discrete):
        return Buttons(space, _names(int(space.n), "action", known, options), hold)
    if not isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        raise UsageError(
            f"The action space {type(space).__name__} is not supported. "
            "Wrap the environment to take Discrete, MultiDiscrete, MultiBinary or Box actions."
        )
    names = _names(int(np.prod(space.shape)), "control", known, options)
    if isinstance(space, spaces.Box):
        return Axes(space, names, hold, options.max_change)
    return Switches(space, names, hold)


def _names(count: int, noun: str, known: Sequence[str], options: GymOptions) -> Sequence[str]:
    if not options.names:
        fits = len(known) == len(set(known)) == count
        return known if fits else [f"{noun}_{index}" for index in range(count)]
    if len(options.names) != count or len(set(options.names) - {"hold", ""}) != count:
        raise UsageError(
            f"env.names needs {count} different names, one for each {noun}, other than 'hold'."
        )
    return options.names
