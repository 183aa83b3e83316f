"""`play`'s arguments and description, built from the actions that an environment declares."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field, create_model, model_validator

from framekeep.agent.play.actions import signature, value_type, written
from framekeep.agent.play.expectations import WRITTEN_FORMS, Expect, RetriedExpect
from framekeep.agent.play.plan_text import MAX_STEPS
from framekeep.shared.game import ActionSpec, EnvSpec, Param
from framekeep.shared.settings import Units
from framekeep.shared.tools import Arguments

_PLANS = (
    "Give one `action`, or several as `plan` (text) or `steps` (each may `expect` a result). "
    "They run in order, and stop at {ends} a failed `expect`, or a step that "
    "changes nothing."
)
_RESULT = "You get each step's changes and the last frame."
_BARE_RESULT = "You get the last frame."
_SURPRISES = "Also stop at an unusual effect, something new, or a scroll before a click"
_QUEUE = "A plan to be played after this call, while you think. Your next `play` drops the rest"
_FLAGS = ("keep_going", "stop_on_surprise")
_LONG_EXAMPLE = 20


class _Forgiving(Arguments):
    """Arguments that mend a call whose meaning is plain, since a refusal costs a request."""

    @model_validator(mode="before")
    @classmethod
    def _as_steps(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("action") and data.get("expect") and not data.keys() & {"plan", "steps"}:
            whole: dict[str, Any] = {flag: bool(data[flag]) for flag in _FLAGS if flag in data}
            if "queue" in data and issubclass(cls, _Queuing):
                whole["queue"] = data["queue"]
            step = {key: value for key, value in data.items() if key not in whole}
            return {"steps": [step], **whole}
        if isinstance(data.get("steps"), list):
            steps = [{"action": s} if isinstance(s, str) else s for s in data["steps"]]
            return data | {"steps": steps}
        return data


class _Queuing(_Forgiving):
    queue: str | None = Field(None, description=_QUEUE)


def step_model(spec: EnvSpec, *, retries: bool = False) -> type[Arguments]:
    """One step of a plan."""
    fields: dict[str, Any] = {
        "action": (str, ...),
        **_param_fields(spec, described=False),
        "expect": (RetriedExpect | None if retries else Expect | None, None),
    }
    return create_model("Step", __base__=Arguments, **fields)


def play_model(
    spec: EnvSpec, step: type[Arguments] | None, units: Units, *, stops: bool, queue: bool = False
) -> type[Arguments]:
    """A whole call. Without `step` it holds a single action."""
    names: dict[str, Any] = {"enum": [action.name for action in spec.actions]}
    fields: dict[str, Any] = {
        "action": (str, Field("" if step else ..., json_schema_extra=names)),
        **_param_fields(spec, described=True, alone=step is None),
    }
    if step:
        plan = f"As in: {example_plan(spec, units)}"
        if stops:
            plan += ". A step may end with what you expect: " + WRITTEN_FORMS
        fields |= {
            "plan": (str | None, Field(None, description=plan)),
            "steps": (list[step] | None, Field(None, max_length=MAX_STEPS)),  # type: ignore[valid-type]
            "keep_going": (bool, Field(False, description="Do not stop where nothing changes")),
        }
    if step and stops:
        fields["stop_on_surprise"] = (bool, Field(False, description=_SURPRISES))
    planning = _Queuing if queue else _Forgiving
    return create_model("Play", __base__=planning if step else Arguments, **fields)


def play_template(spec: EnvSpec, *, plans: bool, reports: bool = True) -> str:
    """`play`'s description, with `{ends}` and `{actions}` in place of the game's own parts."""
    if spec.still:
        return "Give your answer.{actions}"
    how = f" {_PLANS} {_RESULT if reports else _BARE_RESULT}" if plans else ""
    return f"Act in the game.{how}{{actions}}"


def fill_play_template(template: str, spec: EnvSpec) -> str:
    listed = "; ".join(
        f"{signature(action)}: {action.description}" if action.description else signature(action)
        for action in spec.actions
    )
    actions = f" {listed}." if spec.still else f" Actions: {listed}."
    ends = "a new level, GAME_OVER," if spec.levels else "the game's end,"
    return template.replace("{ends}", ends).replace("{actions}", actions)


def play_description(spec: EnvSpec, *, plans: bool, reports: bool = True) -> str:
    return fill_play_template(play_template(spec, plans=plans, reports=reports), spec)


def example_call(spec: EnvSpec, units: Units = "pixels") -> dict[str, Any]:
    action = _examples(spec)[0]
    return {"action": action.name, **{p.name: _example_value(p, units) for p in _shown(action)}}


def example_plan(spec: EnvSpec, units: Units = "pixels") -> str:
    def step(action: ActionSpec) -> str:
        values = ",".join(written(_example_value(param, units)) for param in _shown(action))
        return (action.short or action.name) + (f"({values})" if values else "")

    actions = _examples(spec)
    first, second = step(actions[0]), step(actions[1 % len(actions)])
    with_arguments = [step(action) for action in actions[2:] if _shown(action)]
    if len(first) > _LONG_EXAMPLE:
        return f"{first} {second}*2"
    return " ".join([f"{first}*3", *with_arguments[:1], f"({second} {first})*2"])


def _examples(spec: EnvSpec) -> Sequence[ActionSpec]:
    return [action for action in spec.actions if not action.restarts] or spec.actions


def _shown(action: ActionSpec) -> Sequence[Param]:
    """The arguments up to the last that is required, or else the first."""
    required = [i for i, p in enumerate(action.params) if p.required]
    return action.params[: max(required, default=0) + 1]


def _example_value(param: Param, units: Units) -> Any:
    if param.example is not None:
        return param.example
    if param.default:
        return param.default
    number = param.maximum if param.maximum is not None else param.minimum or 1
    value = {
        "x": 5 if units == "cells" else 100,
        "y": 3 if units == "cells" else 60,
        "integer": int(number),
        "number": number,
        "boolean": True,
        "text": param.choices[0] if param.choices else "text"[: int(param.maximum or 4)],
    }[param.kind]
    return [value] * max(1, param.items[0]) if param.items else value


def _param_fields(spec: EnvSpec, *, described: bool, alone: bool = False) -> dict[str, Any]:
    """The arguments of all actions together. `make_move` holds each action to its own.

    Where a call holds one action `alone`, an argument that every action needs is required.
    """
    uses: dict[str, list[Param]] = {}
    for action in spec.actions:
        for param in action.params:
            uses.setdefault(param.name, []).append(param)
    fields = {}
    for name, params in uses.items():
        needed = alone and sum(param.required for param in params) == len(spec.actions)
        description = _describe(params) if described else None
        fields[name] = (
            value_type(params[0]) | None,
            Field(... if needed else None, description=description),
        )
    return fields


def _describe(params: Sequence[Param]) -> str | None:
    def one(param: Param) -> str:
        length = "length " if param.kind == "text" else ""
        facts = [
            param.description.removesuffix("."),
            f"one of {' '.join(param.choices)}" if param.choices else "",
            f"{length}at least {param.minimum:g}" if param.minimum is not None else "",
            f"{length}at most {param.maximum:g}" if param.maximum is not None else "",
            f"{'-'.join(map(str, dict.fromkeys(param.items)))} items" if param.items else "",
            f"default {param.default}" if param.default is not None else "",
        ]
        return ", ".join(filter(None, facts))

    return "; or ".join(dict.fromkeys(filter(None, map(one, params)))) or None
