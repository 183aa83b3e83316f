"""The `python` tool: code over frames and artifacts, written by the player or for it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, validate_call

from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.screens import Origin, Screen
from framekeep.inspect_tools.toolbox.capability import Backend, Capability
from framekeep.inspect_tools.toolbox.context import ToolContext, origin_of
from framekeep.inspect_tools.toolbox.python.interpreter import Interpreter
from framekeep.inspect_tools.toolbox.vision.evidence import last_few
from framekeep.memory.artifacts import (
    HANDLE,
    MAX_BYTES,
    Artifact,
    ArtifactKind,
    find_artifact,
    list_artifacts,
    load_artifact,
)
from framekeep.memory.schema import Mark
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame
from framekeep.shared.jsonable import to_json
from framekeep.shared.messages import Part, Picture
from framekeep.shared.tools import Arguments

MAX_PICTURES = 8
MAX_RESULTS = 16
_SOURCES_NAMED = 4
_NAME_KEPT = 60
_RESHAPING = re.compile(r"resize|rotate|rot90|transpose|flip|warp")
"""After these, a picture of a frame's size need not lie where that frame does."""


class Requests:
    """Serves one run of code."""

    def __init__(self, context: ToolContext, code: str) -> None:
        self._keeps_places = not _RESHAPING.search(code)
        self.pictures: list[Picture] = []
        self._context = context
        self._read: dict[str, None] = {}
        self._places: dict[tuple[int, ...], Origin | None] = {}
        """By width and height: where all that was read of that size lies, if in one place."""
        self._saved = self._bytes = 0
        served = (self.frame, self.frame_count, self.get, self.to_original, self.show, self.save)
        self._served: dict[str, Any] = {each.__name__: validate_call(each) for each in served}

    def serve(self, message: dict[str, Any]) -> Any:
        size = getattr(message.get("value"), "nbytes", 0)
        if self._bytes + size > MAX_BYTES:
            raise Refused(f"One call keeps at most {MAX_BYTES // 10**6} MB of arrays and pictures.")
        self._bytes += size
        fields = {k: v for k, v in message.items() if k not in ("request", "dtype", "shape")}
        return self._served[message["request"]](**fields)

    def frame(self, turn: int | None, frame: int | None, raw: bool) -> Any:
        return self._pixels(self._context.screens.get(turn, frame), raw=raw)

    def frame_count(self, turn: int | None) -> int:
        return int(self._context.screens.get(turn).address["frame"]) + 1

    def get(self, handle: str) -> Any:
        artifact = find_artifact(self._context.recorder, handle)
        if artifact.kind == ArtifactKind.PICTURE:
            return self._pixels(self._context.screens.get(handle=handle), raw=False)
        value = load_artifact(self._context.recorder, artifact)
        self._read[artifact.handle] = None
        if artifact.kind == ArtifactKind.ARRAY:
            # A mask spans the original, and often has the size at which a crop is shown.
            self._places[value.shape[1::-1]] = None
        if handle != artifact.handle and (form := artifact.layout.get("form")):
            return _as_saved(value, form)
        return value

    def to_original(self, handle: str, x: float, y: float) -> list[float]:
        screen = self._context.screens.get(handle=handle)
        source = find_artifact(self._context.recorder, handle).source
        if screen.origin is None and not source.startswith("url"):
            raise Refused(
                f"Where {screen.label} lies in a frame is not known. Cut it with `crop`; if it is "
                'all of pic1 at another size, say so: show(picture, over="pic1").'
            )
        left, top, width, height = origin_of(screen).box
        x, y = left + x * width / screen.geometry.width, top + y * height / screen.geometry.height
        told = screen.original_coordinates
        return [x * (told.width / told.geometry.width), y * (told.height / told.geometry.height)]

    def show(self, name: str, value: Any, over: str | None = None) -> str:
        """Keep and show a picture. It lies `over` a handle, or over what was read of its size."""
        if len(self.pictures) >= MAX_PICTURES:
            raise Refused(f"One call shows at most {MAX_PICTURES} pictures.")
        screens = self._context.screens
        pixels = _as_frame(np.asarray(value), len(screens.palette))
        size, note = pixels.shape[1::-1], _short(name)
        origin = self._places.get(size) if self._keeps_places else None
        if over:
            origin = origin_of(screens.get(handle=over))
        if origin and tuple(origin.box) != (0, 0, *size):
            told = Coordinates.of(screens.geometry_of(origin), screens.units)
            place = (
                f"drawn over {told.from_picture(Box(*map(round, origin.box)))} of {origin.label}"
            )
            note = f"{note}, {place}" if note else place
        as_it_is = self._places.get(size) or size == screens.get().geometry.whole[2:]
        picture = self._context.keep_picture(
            pixels, self._source(), note, size=size if as_it_is else None, origin=origin, name=name
        )
        self.pictures.append(picture)
        return picture.label

    def save(self, name: str, value: Any) -> str:
        self._saved += 1
        if self._saved > MAX_RESULTS:
            raise Refused(f"One call saves at most {MAX_RESULTS} results.")
        return self._context.keep_named(name, value, self._source(), _short(name))

    def _pixels(self, screen: Screen, *, raw: bool) -> Frame:
        self._read[screen.label] = None
        size, origin = screen.geometry.whole[2:], origin_of(screen)
        if to_json(self._places.setdefault(size, origin)) != to_json(origin):
            self._places[size] = None
        return screen.pixels if raw else self._context.shown(screen)

    def _source(self) -> str:
        return last_few(list(self._read), _SOURCES_NAMED)


def _as_saved(rows: list[dict[str, Any]], form: Mapping[str, bool]) -> Any:
    """The data from which `ToolContext.keep_named` made a table."""
    items = [row["value"] if form["wrapped"] and list(row) == ["value"] else row for row in rows]
    return items if form["list"] else items[0]


def _short(name: str) -> str:
    return " ".join(name.split())[:_NAME_KEPT]


def _as_frame(array: NDArray[Any], colours: int) -> Frame:
    """An array as a frame: palette indices and colours as they are, others scaled to greys."""
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise Refused(f"`show` takes a PIL image or an HxW or HxWx3 array, not {array.shape}.")
    if 3 * array.shape[0] * array.shape[1] > MAX_BYTES:
        raise Refused(f"`show` takes at most {MAX_BYTES // (3 * 10**6)} megapixels.")
    if array.ndim == 2 and array.dtype == np.uint8 and array.max() < colours:
        return array
    array = array if array.ndim == 2 else array[..., :3]
    if array.dtype != np.uint8 or (array.ndim == 2 and array.max() == 1):
        values = np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0)
        low, high = min(0.0, float(values.min())), float(values.max())
        if array.ndim == 2 or low < 0 or not 1 < high <= 255:
            values = (values - low) * (255 / ((high - low) or 1))
        array = values.round().astype(np.uint8)
    return np.dstack([array] * 3) if array.ndim == 2 else array


DESCRIPTORS_GIVEN = 30
_CODE_SHOWN = 4_000

_GUIDE = (
    "Each handle is a variable (or get(handle)): a picture is an RGB array as shown, a table a "
    "list of dicts. frame(turn, frame) is a frame likewise (default: latest; raw=True: as "
    "stored); also frame_count(turn), last_turn, to_original(crop_handle, x, y). Use print(), "
    "show(array or PIL image, name) and save(name, value); the last two make handles, and "
    "get(name) reads them in any later call. A last expression is printed. np, Image "
    "and ImageDraw are imported. Packages: {packages}. No files, network, threads or state "
    "between calls."
)
_OTHER_UNITS = (
    " Arrays are indexed by their own pixels, but tables, to_original and other tools use {units}."
)
_CODER = (
    "Write a Python script that meets the objective and prints the answer. You cannot see the "
    "pictures, and the script runs once. Reply with one ```python block. "
)


class CodeArguments(Arguments):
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
    arguments: type[Arguments] = CodeArguments
    example: ClassVar[Mapping[str, Any]] = {"code": "print(frame().shape)"}
    backends: ClassVar[Mapping[str, type[Backend]]] = {"bubblewrap": Interpreter}
    marks = (Mark.CODE,)

    def __init__(self, context: ToolContext, backend: Any) -> None:
        super().__init__(context, backend)
        self._guide = _GUIDE.format(packages=", ".join(backend.packages))
        if context.screens.units != "pixels":
            self._guide += _OTHER_UNITS.format(units=context.screens.units)
        self.description += f" {self._guide}"
        if context.ask:
            self.arguments = CodeOrObjective
        if not backend.isolated:
            context.recorder.mark(Mark.NOT_ISOLATED)

    def run(self, args: CodeArguments | CodeOrObjective) -> list[Part]:
        objective = args.objective if isinstance(args, CodeOrObjective) else ""
        if bool(args.code) == bool(objective):
            raise Refused("Give either `code` or `objective`.")
        record = self.context.recorder
        artifacts = list_artifacts(record)
        code = args.code or self._write(objective, artifacts)
        handles = [artifact.handle for artifact in _mentioned(code, artifacts)]
        job = {"code": code, "handles": handles, "last_turn": record.last_turn}
        requests = Requests(self.context, code)
        outcome = self.backend.execute(job, requests.serve, secret_folders(self.context))
        written = [f"```python\n{code[:_CODE_SHOWN]}\n```"] if objective else []
        if outcome.failure:
            ending = f"{outcome.failure} Nothing was kept."
            raise Refused(
                "\n".join(filter(None, [*written, outcome.output, ending])), "code_failed"
            )
        return [*written, outcome.output or "The code printed nothing.", *requests.pictures]

    def _write(self, objective: str, artifacts: list[Artifact]) -> str:
        """Have a fresh context write the code from the descriptors."""
        assert self.context.ask
        given = [*_mentioned(objective, artifacts), *artifacts[-DESCRIPTORS_GIVEN:]]
        screen = self.context.screens.get()
        width, height = screen.geometry.whole[2:]
        lines = [
            f"The latest frame is {screen.label}, shown at {width}x{height}.",
            f"Colours: {self.context.screens.legend(screen).explain() or 'any RGB'}.",
            *dict.fromkeys(map(str, given)),
            f"Objective: {objective}",
        ]
        reply = self.context.ask(_CODER + self._guide, "\n".join(lines))
        blocks = re.findall(r"^```(\w*)[ \t]*\r?\n(.*?)^```", reply.text, re.DOTALL | re.MULTILINE)
        if reply.stop != "done" or not blocks:
            raise Refused("No whole script came back for that objective. Give `code`.", "no_code")
        # Another block may hold the output that the model expects.
        scripts = [block for block in blocks if block[0].lower().startswith("py")] or blocks
        return str(scripts[-1][1]).rstrip()


def secret_folders(context: ToolContext) -> list[Path]:
    games = context.settings.games_dir
    return [context.recorder.folder, Path.cwd(), *([games] if games else [])]


def _mentioned(text: str, artifacts: list[Artifact]) -> list[Artifact]:
    handles = set(HANDLE.findall(text))
    return [artifact for artifact in artifacts if artifact.handle in handles]
