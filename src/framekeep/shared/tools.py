"""A tool: one pydantic model gives both its schema and its validation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, ValidationError, model_validator

from framekeep.shared.errors import Refused
from framekeep.shared.messages import Part, ToolSpec

PLAY = "play"
"""The name of the tool that acts in the game."""
COLOUR = AliasChoices("colour", "color")
"""The name of an argument that is a colour. Either spelling is taken."""
_ERRORS_SHOWN = 3


class Arguments(BaseModel):
    """The base of every tool's arguments. An unknown key is an error, and null means absent."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, protected_namespaces=(), coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


@dataclass(frozen=True)
class Tool[A: Arguments]:
    """Something that a player can call. `run` raises Refused for a call that it cannot serve."""

    name: str
    description: str
    arguments: type[A]
    run: Callable[[A], Sequence[Part]]
    example: Mapping[str, Any] = field(default_factory=dict)
    read_only: bool = True

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, schema_of(self.arguments), self.read_only)


def parse_arguments[A: Arguments](model: type[A], text: str) -> A:
    """Validate a call's JSON text. Empty text is an empty object."""
    try:
        return model.model_validate_json(text.strip() or "{}")
    except ValidationError as error:
        schema = schema_of(model)
        problems = [_problem(schema, found) for found in error.errors()[:_ERRORS_SHOWN]]
        broken = error.errors()[0]["type"] == "json_invalid"
        raise Refused(" ".join(problems), "broken_json" if broken else "bad_arguments") from None


def _problem(schema: Mapping[str, Any], error: Mapping[str, Any]) -> str:
    place = ".".join(str(step)[:40] for step in error["loc"]) or "Arguments"
    if error["type"] != "extra_forbidden":
        return f"{place}: {error['msg']}."
    for step in error["loc"][:-1]:
        schema = schema["items"] if isinstance(step, int) else schema["properties"][step]
    return f"{place}: unknown key. Valid here: {', '.join(schema['properties']) or 'none'}."


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    """The model's JSON Schema, without references or anything that costs tokens to no purpose."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        choices = [choice for choice in node.get("anyOf", []) if choice != {"type": "null"}]
        if len(choices) == 1:
            node = choices[0] | {key: value for key, value in node.items() if key != "anyOf"}
        if "$ref" in node:
            node = _without_docstring(definitions[node["$ref"].rpartition("/")[2]]) | node
        unwanted = {"$ref", "title", *(["default"] if node.get("default") in (None, "") else [])}
        node = {key: value for key, value in node.items() if key not in unwanted}
        if node.get("additionalProperties") is False:
            del node["additionalProperties"]
        if "properties" in node:
            node["properties"] = {name: plain(item) for name, item in node["properties"].items()}
        if "items" in node:
            node["items"] = plain(node["items"])
        if "anyOf" in node:
            node["anyOf"] = [plain(choice) for choice in choices]
        return node

    return plain(_without_docstring(schema))


def _without_docstring(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key != "description"}
