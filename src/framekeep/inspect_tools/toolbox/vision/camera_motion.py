"""The `camera_motion` tool: which way the camera moved and turned between pictures."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field

from framekeep.inspect_tools.render.canvas import Ink
from framekeep.inspect_tools.render.screens import Screen
from framekeep.inspect_tools.toolbox.capability import Backend, Capability
from framekeep.inspect_tools.toolbox.context import Source
from framekeep.inspect_tools.toolbox.coordinates import origin_of
from framekeep.inspect_tools.toolbox.vision.two_views import Features, Matrix, Motion, angles
from framekeep.shared.game import Frame
from framekeep.shared.messages import Part
from framekeep.shared.tools import Arguments

TRACKS_DRAWN = 80
_AXES = (("left", "right"), ("up", "down"), ("back", "forward"))


class MotionArguments(Arguments):
    views: list[Source] = Field(min_length=2, max_length=8, description="In order")
    fov: float = Field(60, ge=10, le=150, description="Degrees across the whole picture's width")


class CameraMotion(Capability):
    description = (
        "Which way the camera moved and turned from each view of a still 3D scene to the next, "
        "without the distance. It says so when the pictures do not determine that."
    )
    arguments = MotionArguments
    example: ClassVar[Mapping[str, Any]] = {"views": [{"turn": 0}, {"turn": -1}]}
    backends: ClassVar[Mapping[str, type[Backend]]] = {"opencv": Features}

    def run(self, args: MotionArguments) -> list[Part]:
        bench = self.bench
        screens = [bench.look(view) for view in args.views]
        parts: list[Part] = []
        rows = []
        for first, second in itertools.pairwise(screens):
            pictures = [bench.shown(first), bench.shown(second)]
            motion = self.backend.motion(pictures, [_camera(s, args.fov) for s in (first, second)])
            rows.append({"from": first.label, "to": second.label, **_facts(motion)})
            parts.append(f"{first.label} to {second.label}: {_in_words(motion)}")
            if len(motion.tracks):
                note = f"each line runs from a dot to where that point is in {second.label}"
                parts.append(bench.keep_overlay(first, _drawn(pictures[0], motion.tracks), note))
        bench.keep_table(rows, ", ".join(screen.label for screen in screens), "null is unknown")
        return parts


def _camera(screen: Screen, fov: float) -> Matrix:
    """The camera matrix for a screen as shown. A crop keeps its original's optical axis."""
    origin = origin_of(screen)
    (width, height), (x, y, part_width, part_height) = origin.size, origin.box
    focal = width / 2 / math.tan(math.radians(fov / 2))
    camera = np.array([[focal, 0, width / 2 - x], [0, focal, height / 2 - y], [0, 0, 1]])
    zoom = screen.geometry.width / part_width, screen.geometry.height / part_height, 1
    return np.asarray(np.diag(zoom) @ camera)


def _facts(motion: Motion) -> dict[str, float | None]:
    facts: dict[str, float | None] = dict.fromkeys(
        ("right", "down", "forward", "yaw", "pitch", "roll")
    )
    if motion.direction is not None:
        facts |= zip(facts, np.round(motion.direction, 3).tolist(), strict=False)
    return facts if motion.rotation is None else {**facts, **angles(motion.rotation)}


def _in_words(motion: Motion) -> str:
    words = f"The direction of travel is not determined: {motion.doubt}."
    if motion.direction is not None:
        shares = sorted(
            zip(motion.direction.tolist(), _AXES, strict=True), key=lambda p: -abs(p[0])
        )
        steps = ", ".join(f"{names[share > 0]} {abs(share):.2f}" for share, names in shares)
        words = f"It moved {steps} (a unit vector)."
    if motion.rotation is not None:
        turn = ", ".join(f"{name} {value:+}" for name, value in angles(motion.rotation).items())
        words += f" Degrees turned: {turn} (+ is right, up, clockwise)."
    if len(motion.tracks):
        x, y = np.median(motion.tracks[:, 2:] - motion.tracks[:, :2], axis=0).round().astype(int)
        words += f" {len(motion.tracks)} matched points shifted by a median of {x},{y}."
    return words


def _drawn(picture: Frame, tracks: Matrix) -> Image.Image:
    image = Image.fromarray(picture)
    draw = ImageDraw.Draw(image)
    for x, y, to_x, to_y in tracks[:: -(-len(tracks) // TRACKS_DRAWN)].tolist():
        draw.line((x, y, to_x, to_y), Ink.MARK.value, 2)
        draw.circle((x, y), 3, Ink.MARK.value, Ink.TEXT.value)
    return image
