"""The two tools that come with any other: `crop` makes a handle, and `artifacts` lists them."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from framekeep.inspect_tools.render.screens import BoxArgument
from framekeep.inspect_tools.toolbox.capability import Capability
from framekeep.inspect_tools.toolbox.context import Source, extent, origin_of
from framekeep.inspect_tools.toolbox.vision.evidence import listing
from framekeep.memory.artifacts import ArtifactKind, find_artifact, list_artifacts, load_artifact
from framekeep.shared.errors import Refused
from framekeep.shared.messages import Part
from framekeep.shared.tools import Arguments

PAGE = 20


class CropArguments(Source):
    region: BoxArgument


class Crop(Capability):
    description = (
        "Keep a region as a picture with a handle. Boxes and masks found in it, and `marks` on "
        "it, are in the original's coordinates. A `region` of it is a box found in it, as "
        "listed, or else in its own coordinates."
    )
    arguments = CropArguments
    example: ClassVar[Mapping[str, Any]] = {"region": {"x": 0, "y": 0, "width": 64, "height": 64}}

    def run(self, args: CropArguments) -> list[Part]:
        screen = self.context.look(args)
        origin, size = origin_of(screen), screen.geometry.whole[2:]
        source = self.context.screens.get(args.turn, args.frame, args.handle).label
        note = f"shows {extent(screen)} of {origin.label}"
        return [self.context.keep_picture(screen.pixels, source, note, size=size, origin=origin)]


class ListArguments(Arguments):
    kind: ArtifactKind | None = None
    handle: str | None = None
    start: int = Field(0, ge=0, description="How many to skip")


class Artifacts(Capability):
    description = (
        "List the handles of this run, newest first; they last the whole run. With `handle`, "
        "show what it holds."
    )
    arguments = ListArguments

    def run(self, args: ListArguments) -> list[Part]:
        if args.handle:
            return self._show(args.handle, args.start)
        artifacts = list_artifacts(self.context.recorder, args.kind)[::-1]
        _check_start(args.start, len(artifacts))
        end = args.start + PAGE
        lines = [str(artifact) for artifact in artifacts[args.start : end]]
        if end < len(artifacts):
            lines.append(f"{len(artifacts) - end} older: use start={end}.")
        return ["\n".join(lines) or "There are none yet."]

    def _show(self, handle: str, start: int) -> list[Part]:
        artifact = find_artifact(self.context.recorder, handle)
        if artifact.kind == ArtifactKind.PICTURE:
            return [str(artifact), self.context.screens.get(handle=handle).picture]
        value = load_artifact(self.context.recorder, artifact)
        if artifact.kind == ArtifactKind.TABLE:
            _check_start(start, len(value))
            value = listing(value, artifact.handle, start)
        elif artifact.kind == ArtifactKind.ARRAY:
            # numpy shortens each axis, which is no help where there are many.
            value = np.array2string(
                value if value.ndim <= 3 else value.ravel(), precision=4, threshold=200
            )
        return [f"{artifact}\n{value}"]


def _check_start(start: int, count: int) -> None:
    if start and start >= count:
        raise Refused(f"`start` runs from 0 to {max(0, count - 1)}.")
