"""A tool as a TOML file: a name, a description, arguments and code. Reading one runs nothing."""

import tomllib
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, create_model, model_validator

from framekeep.shared.errors import UsageError
from framekeep.shared.files import expanded, read_text
from framekeep.shared.tools import Arguments
from framekeep.shared.validation import first_problem

MAX_BYTES = 65_536
_TYPES: dict[str, Any] = {
    "integer": int,
    "number": float,
    "string": str,
    "boolean": bool,
    "integers": list[int],
    "strings": list[str],
}

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


class Argument(BaseModel, extra="forbid", frozen=True):
    type: Literal["integer", "number", "string", "boolean", "integers", "strings"]
    description: str | None = Field(None, max_length=500)
    optional: bool = False
    """If the player leaves it out, the code gets None."""


class ToolFile(BaseModel, extra="forbid", frozen=True):
    name: Name
    description: str = Field(min_length=1, max_length=2_000)
    code: str = Field(min_length=1)
    arguments: dict[Name, Argument] = Field({}, max_length=16)
    example: dict[str, Any] = {}
    """A call that works on any frame."""

    def arguments_model(self) -> type[Arguments]:
        # Through aliases, an argument may be named as a model's attribute is, such as `copy`.
        fields: dict[str, Any] = {
            f"argument_{name}": (
                _TYPES[each.type] | None if each.optional else _TYPES[each.type],
                Field(None if each.optional else ..., alias=name, description=each.description),
            )
            for name, each in self.arguments.items()
        }
        return create_model(self.name, __base__=Arguments, **fields)

    @model_validator(mode="after")
    def _example_fits(self) -> Self:
        try:
            self.arguments_model().model_validate(self.example)
        except ValidationError as error:
            raise ValueError(f"the example does not fit: {first_problem(error)}") from None
        return self


def parse_tool(source: str, origin: str = "A text in tool_sources") -> ToolFile:
    """Raises UsageError, which begins with `origin`, unless `source` is a tool file's text."""
    try:
        if len(source.encode()) > MAX_BYTES:
            raise UsageError(f"{origin} is larger than {MAX_BYTES:,} bytes. Shorten it.")
        return ToolFile.model_validate(tomllib.loads(source))
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{origin} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise UsageError(f"{origin} is no tool file: {first_problem(error)}.") from None


def with_files_read(tools: Sequence[str], sources: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The settings `tools` and `tool_sources`, with each file's name and text in place of its path.

    A run thus holds its tools, and needs the files neither to resume nor on another machine.
    """
    texts = {parse_tool(source).name: source for source in sources}
    names = []
    for tool in tools:
        if tool.lower().endswith(".toml"):
            source = read_text(expanded(tool), MAX_BYTES).strip() + "\n"
            name = parse_tool(source, tool).name
            if texts.setdefault(name, source) != source:
                raise UsageError(f"Two tool files are named {name}. Rename the one in {tool}.")
            names.append(name)
        else:
            names.append(tool)
    return {"tools": tuple(dict.fromkeys([*names, *texts])), "tool_sources": tuple(texts.values())}
