"""Running a tool file's code: in the sandbox of `python`, and nowhere else."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar

from framekeep.inspect_tools.toolbox.capability import Backend, Capability, Unavailable
from framekeep.inspect_tools.toolbox.context import ToolContext
from framekeep.inspect_tools.toolbox.python import sandbox
from framekeep.inspect_tools.toolbox.python.interpreter import Interpreter
from framekeep.inspect_tools.toolbox.python.tool import Requests, secret_folders
from framekeep.inspect_tools.toolbox.python.tool_file import ToolFile
from framekeep.inspect_tools.toolbox.registry import PreparedTool, prepare
from framekeep.memory.artifacts import ArtifactKind, load_artifact
from framekeep.memory.schema import Mark
from framekeep.shared.errors import Refused, unknown
from framekeep.shared.messages import Part
from framekeep.shared.settings import Settings
from framekeep.shared.tools import Arguments, parse_arguments

CALLABLE = ("crop", "find", "ocr", "ground", "depth", "camera_motion")
"""The tools that the code may call. None of them takes an address, or sends a picture away."""
MAX_CALLS = 32


class SandboxOnly(Interpreter):
    def check(self) -> None:
        if self.options.unsandboxed:
            raise Unavailable("A tool file's code never runs unsandboxed. Leave that setting out.")
        if problem := sandbox.sandbox_problem():
            raise Unavailable(f"{problem}. A tool file's code runs nowhere else.")
        super().check()


class FileTool(Capability):
    """`capability_of` makes a subclass for each file."""

    code: ClassVar[str]
    backends: ClassVar[Mapping[str, type[Backend]]] = {"bubblewrap": SandboxOnly}
    marks = (Mark.CODE,)

    def run(self, args: Arguments) -> list[Part]:
        job = {
            "code": self.code,
            "handles": [],
            "last_turn": self.context.recorder.last_turn,
            "arguments": args.model_dump(by_alias=True),
        }
        requests = Requests(self.context, self.code)
        serve = _WithCalls(self.context, requests.serve).serve
        outcome = self.backend.execute(job, serve, secret_folders(self.context))
        if outcome.failure:
            raise Refused(f"{outcome.output}\n{outcome.failure}".strip(), "code_failed")
        return [outcome.output or "The tool printed nothing.", *requests.pictures]


def capability_of(tool: ToolFile) -> type[Capability]:
    attributes = {
        "description": tool.description,
        "arguments": tool.arguments_model(),
        "example": tool.example,
        "code": tool.code,
    }
    return type(tool.name, (FileTool,), attributes)


def callable_tools(settings: Settings) -> list[PreparedTool]:
    """Those of CALLABLE that work here."""
    working = []
    for name in CALLABLE:
        try:
            working.append(prepare(name, settings))
        except Unavailable:
            continue
    return working


class _WithCalls:
    """Serves the code's `call`, and passes its other requests on."""

    def __init__(self, context: ToolContext, others: Callable[[dict[str, Any]], Any]) -> None:
        self._context = context
        self._others = others
        self._calls = 0
        # A back end loads its model on first use, so one serves all of the code's calls.
        self._prepare = cache(lambda name: prepare(name, context.settings))

    def serve(self, message: dict[str, Any]) -> Any:
        if message.get("request") != "call":
            return self._others(message)
        name, run = str(message["tool"]), self._context
        if name not in CALLABLE:
            raise Refused(unknown("tool to call", name, CALLABLE))
        self._calls += 1
        if self._calls > MAX_CALLS:
            raise Refused(f"The code may call other tools at most {MAX_CALLS} times.")
        try:
            prepared = self._prepare(name)
        except Unavailable as problem:
            raise Refused(str(problem)) from None
        context = ToolContext(name, run.recorder, run.screens, run.settings, ask=None)
        tool = prepared.capability(context, prepared.backend)
        parts = tool.run(parse_arguments(tool.arguments, json.dumps(message["arguments"])))
        tables = [kept for kept, _ in context.kept.values() if kept.kind == ArtifactKind.TABLE]
        return {
            "text": "\n".join(part for part in parts if isinstance(part, str)),
            "rows": load_artifact(run.recorder, tables[0]) if tables else [],
            "handles": list(context.kept),
        }
