"""All that a player in a shell is told: the prompt, how to call, and each tool."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from framekeep.agent.play.schema import example_plan
from framekeep.agent.play.tool import PLAY
from framekeep.hosts.external import ExternalPlayer
from framekeep.shared.messages import ToolSpec

type Schema = Mapping[str, Any]

_HOW_TO_CALL = """\
Call a tool with:
  {command} TOOL 'JSON'
Write - for the JSON to give it on standard input, as for text with quotes in it. A picture comes \
as [its address] and the path of a PNG: open that file to see it. Learn the game only through \
these tools, and read no other file. Below, ? marks an optional argument."""
_TYPE_NAMES = {"integer": "int", "string": "text", "boolean": "bool"}


def manual(door: ExternalPlayer, command: str) -> str:
    """`command` is what the player types before a tool's name."""
    tools = ["\n  ".join(_entry(door, tool)) for tool in door.tools]
    how = _HOW_TO_CALL.format(command=command)
    return "\n\n".join([door.controller.prompt, how, "\n".join(tools), "The game now:"])


def _entry(door: ExternalPlayer, tool: ToolSpec) -> Iterator[str]:
    yield f"{tool.name}: {tool.description}"
    if not tool.schema.get("properties"):
        return
    yield f"Arguments: {_shape(tool.schema)}"
    examples = [door.controller.examples[tool.name]]
    if tool.name == PLAY and "plan" in tool.schema["properties"]:
        examples.append({"plan": example_plan(door.controller.game.spec)})
    for example in examples:
        yield f"Example: {tool.name} '{json.dumps(example, separators=(',', ':'))}'"


def _shape(schema: Schema) -> str:
    """A JSON Schema in a fraction of its length."""
    if "enum" in schema:
        return "|".join(map(json.dumps, schema["enum"]))
    if "anyOf" in schema:
        return "|".join(map(_shape, schema["anyOf"]))
    if "properties" in schema:
        required = schema.get("required", ())
        fields = (
            f"{name}{'' if name in required else '?'}: {_shape(field)}{_remark(field)}"
            for name, field in schema["properties"].items()
        )
        return f"{{{', '.join(fields)}}}"
    if "items" in schema:
        return f"[{_shape(schema['items'])}]"
    kind = str(schema.get("type", "any"))
    return _TYPE_NAMES.get(kind, kind)


def _remark(schema: Schema) -> str:
    facts = [schema.get("description")]
    if "default" in schema:
        facts.append(f"default {json.dumps(schema['default'])}")
    return f" ({'; '.join(filter(None, facts))})" if any(facts) else ""
