"""Answering a shell's requests: the manual, pictures as files, and no call played twice."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from framekeep.agent.play.schema import example_plan
from framekeep.agent.questions import example_for_question
from framekeep.hosts.external import BRIEFING, ExternalPlayer
from framekeep.hosts.shell.client import Packet
from framekeep.memory.schema import OVERTAKEN_CALL, UNRECEIVED_CALL, CallEvent
from framekeep.shared.messages import Part, Picture, ToolResult, ToolSpec
from framekeep.shared.tools import PLAY

PICTURES = "pictures"
PICTURES_KEPT = 200
_REPEATED = "This call was cut off before. It ran only once, and this is its result:"
_MISSED = "Your last `play` was cut off, but it ran: the game went from t{start} to t{now}."
_HOW_TO_CALL = """\
Call a tool with:
  {command} TOOL 'JSON'
Write - for the JSON to give it on standard input, as for text with quotes in it. A picture comes \
as [its address] and the path of a PNG: open that file to see it. Learn only through \
these tools, and read no other file. Below, ? marks an optional argument."""
_TYPE_NAMES = {"integer": "int", "string": "text", "boolean": "bool"}

type Schema = Mapping[str, Any]


class ShellHandler:
    """Turns a shell's requests into its player's calls, and their results into packets."""

    def __init__(self, player: ExternalPlayer) -> None:
        self.player = player
        self._recorder = player.controller.recorder
        self._pictures = self._recorder.folder / PICTURES
        self._writers = {tool.name for tool in player.tools if not tool.read_only}

    def answer(self, request: Packet) -> Packet:
        """`ok`; `parts`: text, or a picture's `label` and `path`; and `facts` for a program."""
        result = self._call_once(request)
        facts = {"run": str(self._recorder.folder), **self.player.standing()}
        if request["tool"] == BRIEFING.name:
            facts["prompt"] = self.player.controller.prompt
            facts["tools"] = [vars(tool) for tool in self.player.tools]
        return {"ok": result.ok, "parts": self._with_files(result.parts), "facts": facts}

    def note_receipt(self) -> None:
        self._recorder.set(UNRECEIVED_CALL, None)

    def _call_once(self, request: Packet) -> ToolResult:
        """Whoever repeats a call whose result never arrived means the same call, not another."""
        overtaken, lost = self._recorder.get(OVERTAKEN_CALL), self._recorder.get(UNRECEIVED_CALL)
        if overtaken and overtaken["id"] == request["id"]:
            return ToolResult("", False, [overtaken["words"]])
        call, now = [request["tool"], request["arguments"]], self._recorder.last_turn
        if lost and lost["call"] == call:
            return self._finish({**lost, "id": request["id"]})
        missed = []
        if lost and lost["call"][0] == PLAY and lost["start"] < now:
            missed = [_MISSED.format(start=lost["start"], now=now)]
            self._recorder.set(OVERTAKEN_CALL, {"id": lost["id"], "words": missed[0]})
        last = self._recorder.last_event(CallEvent)
        begun = {"id": request["id"], "call": call, "start": now, "after": last.id if last else 0}
        self._recorder.set(UNRECEIVED_CALL, begun if request["tool"] in self._writers else None)
        return _prefaced(missed, self._call(request))

    def _finish(self, lost: Packet) -> ToolResult:
        self._recorder.set(UNRECEIVED_CALL, lost)
        last = self._recorder.last_event(CallEvent)
        if last and last.id > lost["after"]:
            return _prefaced([_REPEATED], last.result)
        name, arguments = lost["call"]
        return self.player.call(name, arguments, lost["start"])

    def _call(self, request: Packet) -> ToolResult:
        if request["tool"] != BRIEFING.name:
            return self.player.call(request["tool"], request["arguments"])
        return ToolResult(
            "", True, [manual(self.player, request["command"]), *self.player.briefing()]
        )

    def _with_files(self, parts: Sequence[Part]) -> list[str | Packet]:
        return [part if isinstance(part, str) else self._save(part) for part in parts]

    def _save(self, picture: Picture) -> Packet:
        """No name is used twice, because image viewers remember files by name."""
        self._pictures.mkdir(exist_ok=True)
        stems = [file.stem for file in self._pictures.glob("*.png")]
        numbers = sorted(int(stem) for stem in stems if stem.isdecimal())
        for old in numbers[: 1 - PICTURES_KEPT]:
            (self._pictures / f"{old}.png").unlink(missing_ok=True)
        path = self._pictures / f"{max(numbers, default=0) + 1}.png"
        path.write_bytes(self.player.controller.renderer.png(picture))
        return {"label": picture.label, "path": str(path)}


def _prefaced(lines: Sequence[str], result: ToolResult) -> ToolResult:
    return replace(result, parts=[*lines, *result.parts])


def manual(player: ExternalPlayer, command: str) -> str:
    """`command` is what the player types before a tool's name."""
    tools = ["\n  ".join(_entry(player, tool)) for tool in player.tools]
    how = _HOW_TO_CALL.format(command=command)
    now = "The picture:" if player.controller.game.spec.still else "The game now:"
    return "\n\n".join([player.controller.prompt, how, "\n".join(tools), now])


def _entry(player: ExternalPlayer, tool: ToolSpec) -> Iterator[str]:
    yield f"{tool.name}: {tool.description}"
    if not tool.schema.get("properties"):
        return
    yield f"Arguments: {_shape(tool.schema)}"
    examples = [player.controller.examples[tool.name]]
    if player.controller.game.spec.still:
        examples = example_for_question(examples)
    if tool.name == PLAY and "plan" in tool.schema["properties"]:
        units = player.controller.settings.coordinates
        examples.append({"plan": example_plan(player.controller.game.spec, units)})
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
