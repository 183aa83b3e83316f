"""The `python` tool: code over frames and artifacts, written by the player or for it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from framekeep.inspect_tools.toolbox.capability import Backend, Capability
from framekeep.inspect_tools.toolbox.context import ToolContext
from framekeep.inspect_tools.toolbox.python.interpreter import Interpreter
from framekeep.inspect_tools.toolbox.python.requests import Requests
from framekeep.memory.artifacts import HANDLE, Artifact, list_artifacts
from framekeep.memory.schema import Mark
from framekeep.shared.errors import Refused
from framekeep.shared.messages import Part
from framekeep.shared.tools import Arguments

DESCRIPTORS_GIVEN = 30
_CODE_SHOWN = 4_000

_GUIDE = (
    "Each handle is a variable (or get(handle)): a picture is an RGB array as shown, a table a "
    "list of dicts. frame(turn, frame) is a frame likewise (default: latest; raw=True: as "
    "stored); also frame_count(turn), last_turn, to_original(crop_handle, x, y). Use print(), "
    "show(array or PIL image, name) and save(name, value); the last two make handles. np, Image "
    "and ImageDraw are imported. Packages: {packages}. No files, network, threads or state "
    "between calls."
)
_CODER = (
    "Write a Python script that meets the objective and prints the answer. You cannot see the "
    "pictures, and the script runs once. Reply with one ```python block. "
)


class Code(Arguments):
    code: str = Field(min_length=1)


class CodeOrObjective(Arguments):
    code: str = ""
    objective: str = Field(
        "",
        max_length=4_000,
        description="In place of code: what to compute, and from which handles",
    )


class Python(Capability):
    description = "Run Python."
    arguments: type[Arguments] = Code
    example: ClassVar[Mapping[str, Any]] = {"code": "print(frame().shape)"}
    backends: ClassVar[Mapping[str, type[Backend]]] = {"bubblewrap": Interpreter}
    marks = (Mark.CODE,)

    def __init__(self, bench: ToolContext, backend: Any) -> None:
        super().__init__(bench, backend)
        self._guide = _GUIDE.format(packages=", ".join(backend.packages))
        self.description += f" {self._guide}"
        if bench.ask:
            self.arguments = CodeOrObjective
        if not backend.isolated:
            bench.recorder.mark(Mark.NOT_ISOLATED)

    def run(self, args: Code | CodeOrObjective) -> list[Part]:
        objective = args.objective if isinstance(args, CodeOrObjective) else ""
        if bool(args.code) == bool(objective):
            raise Refused("Give either `code` or `objective`.")
        record = self.bench.recorder
        artifacts = list_artifacts(record)
        code = args.code or self._write(objective, artifacts)
        handles = [artifact.handle for artifact in _mentioned(code, artifacts)]
        job = {"code": code, "handles": handles, "last_turn": record.last_turn}
        requests = Requests(self.bench)
        outcome = self.backend.execute(job, requests.serve, self._secret_folders())
        written = [f"```python\n{code[:_CODE_SHOWN]}\n```"] if objective else []
        if outcome.failure:
            ending = f"{outcome.failure} Nothing was kept."
            raise Refused(
                "\n".join(filter(None, [*written, outcome.output, ending])), "code_failed"
            )
        return [*written, outcome.output or "The code printed nothing.", *requests.pictures]

    def _write(self, objective: str, artifacts: list[Artifact]) -> str:
        """Have a fresh context write the code from the descriptors."""
        assert self.bench.ask
        given = [*_mentioned(objective, artifacts), *artifacts[-DESCRIPTORS_GIVEN:]]
        screen = self.bench.screens.get()
        width, height = screen.geometry.whole[2:]
        lines = [
            f"The latest frame is {screen.label}, shown at {width}x{height}.",
            f"Colours: {self.bench.screens.legend(screen).explain() or 'any RGB'}.",
            *dict.fromkeys(map(str, given)),
            f"Objective: {objective}",
        ]
        reply = self.bench.ask(_CODER + self._guide, "\n".join(lines))
        blocks = re.findall(r"^```(\w*)[ \t]*\r?\n(.*?)^```", reply.text, re.DOTALL | re.MULTILINE)
        if reply.stop != "done" or not blocks:
            raise Refused("No whole script came back for that objective. Give `code`.", "no_code")
        # Another block may hold the output that the model expects.
        scripts = [block for block in blocks if block[0].lower().startswith("py")] or blocks
        return str(scripts[-1][1]).rstrip()

    def _secret_folders(self) -> list[Path]:
        games = self.bench.settings.games_dir
        return [self.bench.recorder.folder, Path.cwd(), *([games] if games else [])]


def _mentioned(text: str, artifacts: list[Artifact]) -> list[Artifact]:
    handles = set(HANDLE.findall(text))
    return [artifact for artifact in artifacts if artifact.handle in handles]
