"""From a player's action to the commands of a Gymnasium action space, one for each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from framekeep.env_adapters.gym import MAX_HOLD, GymOptions
from framekeep.shared.errors import UsageError, unknown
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
_RESTING = ("noop", "no_torque", "coast", "done")
"""What Atari, MiniGrid and the built-in environments call the action that does nothing."""
_JITTER_SHARE = 0.05
_LARGEST = 2.0**62
"""An unbounded control stops here, as a larger command may overflow its type."""


@dataclass(frozen=True)
class Commands:
    steps: Sequence[Any]
    notes: Sequence[str] = ()
    """How the commands differ from what the player asked for."""


class ActionMapping(Protocol):
    actions: Sequence[ActionSpec]
    when_idle: str
    """What `idle` does, in words for the player."""

    def commands(self, action: Action) -> Commands: ...

    def idle(self, steps: int) -> Commands:
        """The commands for steps that pass while the player thinks and nothing is queued."""
        ...


class Buttons:
    """A Discrete space: one named action for each value."""

    def __init__(
        self, space: "spaces.Discrete[Any]", names: Sequence[str], hold: Param, options: GymOptions
    ) -> None:
        self._values = {name: int(space.start) + index for index, name in enumerate(names)}
        self.actions: Sequence[ActionSpec] = [
            ActionSpec(name, params=[hold], key=_KEYS.get(name.lower(), "")) for name in names
        ]
        self._keeps = options.keeps_keys
        self._idle = _rest_action(names, options)
        self.when_idle = "your last action repeats" if self._keeps else f"{self._idle} is played"

    def commands(self, action: Action) -> Commands:
        if self._keeps:
            self._idle = action.name
        return Commands([self._values[action.name]] * action.args["hold"])

    def idle(self, steps: int) -> Commands:
        return Commands([self._values[self._idle]] * steps, [f"{self._idle} was played."])


def _rest_action(names: Sequence[str], options: GymOptions) -> str:
    if options.rest_action and options.rest_action not in names:
        raise UsageError(f"In env.rest_action: {unknown('action', options.rest_action, names)}")
    rest = options.rest_action or next((name for name in names if name.lower() in _RESTING), None)
    if not rest and options.realtime and not options.hold_keys:
        raise UsageError(
            "env.realtime needs an action that does nothing. Set env.rest_action to one of "
            f"{', '.join(names)}, or env.hold_keys=true to repeat the player's last."
        )
    return rest or names[0]


class Switches:
    """A MultiDiscrete or MultiBinary space: one action that sets every switch."""

    def __init__(
        self,
        space: spaces.MultiDiscrete | spaces.MultiBinary,
        names: Sequence[str],
        hold: Param,
        options: GymOptions,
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
        self._keeps = options.keeps_keys
        self._idle = self._command([first for first, _ in ranges])
        self.when_idle = "the controls keep their values" if self._keeps else "the controls reset"

    def commands(self, action: Action) -> Commands:
        command = self._command([action.args[name] for name in self._names])
        if self._keeps:
            self._idle = command
        return Commands([command] * action.args["hold"])

    def idle(self, steps: int) -> Commands:
        return Commands([self._idle] * steps, [f"With nothing queued, {self.when_idle}."])

    def _command(self, values: Sequence[int]) -> Any:
        return np.array(values, self._space.dtype).reshape(self._space.shape)


class Axes:
    """A Box space, behind a deterministic layer that makes any command safe to apply.

    A target is clamped to the bounds, scaled towards rest if the player is unsure, and then cut to
    what the rate limit allows within the hold. Each axis moves there in equal steps from where the
    last action left it. Rest is zero, or the bound nearest to it.

    An integer control's target and rate limit are whole, so that no rounded step passes the limit.
    `strict` is the setting `strict_controls`.
    """

    when_idle = "the controls slow to rest"

    def __init__(
        self,
        space: spaces.Box,
        names: Sequence[str],
        hold: Param,
        options: GymOptions,
        strict: bool,
    ) -> None:
        self._space, self._names = space, names
        self._low, self._high = space.low.ravel().astype(float), space.high.ravel().astype(float)
        self._rate = options.max_change * (self._high - self._low)
        self._largest = _LARGEST if strict else np.inf
        self._whole = strict and np.issubdtype(space.dtype, np.integer)
        if self._whole:
            # Rounded first, because 0.29 * 100 falls just short of 29.
            self._rate = np.maximum(np.floor(self._rate.round(9)), 1)
        self._position = self._rest = np.clip(0.0, self._low, self._high)
        self._min_confidence = options.min_confidence
        # The bounds are not declared as limits: the controller would refuse what should be clamped.
        params = [
            Param(name, "number", self._describe(axis), optional=True, jitter=self._jitter(axis))
            for axis, name in enumerate(names)
        ]
        params.append(hold)
        if self._min_confidence:
            meaning = f"below {self._min_confidence:g} the targets are scaled down and a plan stops"
            params.append(
                Param(
                    "confidence", "number", meaning, optional=True, minimum=0, maximum=1, jitter=0
                )
            )
        description = (
            "moves the controls evenly from their last values to these targets over the hold; "
            f"a control left out keeps its value, so set({names[-1]}=1,hold=2) set(hold=5) ramps "
            "for 2 steps and is steady for 5"
        )
        self.actions: Sequence[ActionSpec] = [ActionSpec("set", description, params)]

    def commands(self, action: Action) -> Commands:
        hold, start = action.args["hold"], self._position
        given = [action.args.get(name) for name in self._names]
        asked = np.array([start[axis] if v is None else v for axis, v in enumerate(given)], float)
        target = np.clip(asked.clip(-self._largest, self._largest), self._low, self._high)
        notes = self._changes("{} {:g} was clamped to its bound, {:g}.", asked, target)
        if self._min_confidence and action.args.get("confidence", 1) < self._min_confidence:
            share = action.args["confidence"] / self._min_confidence
            target = self._rest + (target - self._rest) * share
            scaled = ", ".join(f"{n} {v:.3g}" for n, v in zip(self._names, target, strict=True))
            notes.append(f"For low confidence, the targets were scaled to {share:.0%}: {scaled}.")
        if self._whole:
            notes += self._changes("{} {:g} was rounded to {:g}.", target, target.round())
            target = target.round()
        self._position = np.clip(target, start - self._rate * hold, start + self._rate * hold)
        for axis, name in enumerate(self._names):
            if not np.isclose(self._position[axis], target[axis]):
                notes.append(
                    f"{name} changes by at most {self._rate[axis]:g} a step, so its ramp ends at "
                    f"{self._position[axis]:g}, not {target[axis]:g}."
                )
        return self._sent(np.linspace(start, self._position, hold + 1)[1:], notes)

    def idle(self, steps: int) -> Commands:
        start = self._position
        reach = np.outer(np.arange(1, steps + 1), self._rate)
        ramp = np.clip(self._rest, start - reach, start + reach)
        self._position = ramp[-1]
        return self._sent(ramp, self._changes("{} slowed from {:g} to {:g}.", start, ramp[-1]))

    def _changes(self, wording: str, before: Any, after: Any) -> list[str]:
        """A note for each control that differs. `wording` takes its name and its two values."""
        values = zip(self._names, before, after, strict=True)
        return [wording.format(name, old, new) for name, old, new in values if old != new]

    def _sent(self, ramp: Any, notes: Sequence[str]) -> Commands:
        if np.issubdtype(self._space.dtype, np.integer):
            ramp = ramp.round()
        return Commands(list(ramp.astype(self._space.dtype).reshape(-1, *self._space.shape)), notes)

    def _jitter(self, axis: int) -> float | None:
        span = float(self._high[axis] - self._low[axis])
        jitter = max(span * _JITTER_SHARE, 1 if self._whole else 0)
        return float(f"{jitter:.2g}") if np.isfinite(span) else None

    def _describe(self, axis: int) -> str:
        bounds = f"{self._low[axis]:g} to {self._high[axis]:g}, at first {self._position[axis]:g}"
        limited = np.isfinite(self._rate[axis])
        return bounds + (f"; changes by at most {self._rate[axis]:g} a step" if limited else "")


def controls_for(
    space: spaces.Space[Any], known: Sequence[str], options: GymOptions, *, strict: bool = True
) -> ActionMapping:
    """`known` are the environment's own names, which are used if they fit the space."""
    hold = Param(
        "hold", "integer", "game steps to last", default=options.hold, minimum=1, maximum=MAX_HOLD
    )
    if options.min_confidence and not isinstance(space, spaces.Box):
        raise UsageError("env.min_confidence is for continuous controls, and this game has none.")
    if isinstance(space, spaces.Discrete):
        return Buttons(space, _names(int(space.n), "action", known, options), hold, options)
    if not isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary):
        raise UsageError(
            f"The action space {type(space).__name__} is not supported. "
            "Wrap the environment to take Discrete, MultiDiscrete, MultiBinary or Box actions."
        )
    names = _names(int(np.prod(space.shape)), "control", known, options)
    if isinstance(space, spaces.Box):
        return Axes(space, names, hold, options, strict)
    return Switches(space, names, hold, options)


def _names(count: int, noun: str, known: Sequence[str], options: GymOptions) -> Sequence[str]:
    if not options.names:
        fits = len(known) == len(set(known)) == count
        return known if fits else [f"{noun}_{index}" for index in range(count)]
    taken = ["hold"]
    if options.min_confidence:
        taken.append("confidence")
    if options.realtime:
        taken.append("queue")
    if len(options.names) != count or len(set(options.names) - {*taken, ""}) != count:
        raise UsageError(
            f"env.names needs {count} different names, one for each {noun}, "
            f"other than {' and '.join(map(repr, taken))}."
        )
    return options.names
