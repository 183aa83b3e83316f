"""The `camera_motion` tool: which way the camera moved and turned between pictures.

The built-in back end uses SIFT features and epipolar geometry.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydantic import Field

from framekeep.inspect_tools.render.canvas import Ink
from framekeep.inspect_tools.render.screens import Origin, Screen
from framekeep.inspect_tools.toolbox.capability import Backend, Capability, need
from framekeep.inspect_tools.toolbox.context import Source, origin_of
from framekeep.shared.game import Frame
from framekeep.shared.messages import Part
from framekeep.shared.tools import Arguments

MIN_MATCHES = 20
FEATURES = 4000
TOLERANCE = 1.5
"""Pixels by which a match may miss a model of the motion."""
PARALLAX_SHARE = 0.15
"""Of the matches, so many must lie off the best single plane for a direction to be told."""

type Matrix = NDArray[Any]


@dataclass(frozen=True)
class Motion:
    """The second camera in the first one's axes: x is right, y down and z forward."""

    rotation: Matrix | None = None
    direction: Matrix | None = None
    """A unit vector: two pictures never tell the distance."""
    doubt: str = ""
    """Why the pictures do not determine what is None."""
    tracks: Matrix = field(default_factory=lambda: np.empty((0, 4)))
    """The evidence: rows of x and y in the first picture, then in the second."""


class Features(Backend):
    def check(self) -> None:
        need("vision", "cv2")

    def motion(self, pictures: list[Frame], cameras: list[Matrix]) -> Motion:
        """The motion between two RGB pictures, given the camera matrix of each."""
        import cv2

        tracks = _match(*pictures)
        unrelated = Motion(doubt="the pictures share too few features")
        if len(tracks) < MIN_MATCHES:
            return unrelated
        first, second = _rays(tracks[:, :2], cameras[0]), _rays(tracks[:, 2:], cameras[1])
        limit = TOLERANCE / cameras[0][0, 0]
        plane = _fits(cv2.findHomography(first, second, cv2.RANSAC, 2 * limit)[1], len(tracks))
        essential, mask = cv2.findEssentialMat(
            first, second, np.eye(3), cv2.USAC_ACCURATE, 0.9999, limit
        )
        rigid = _fits(mask, len(tracks))
        off_plane = np.count_nonzero(rigid & ~plane)
        if off_plane < max(MIN_MATCHES, PARALLAX_SHARE * rigid.sum()):
            if plane.sum() < MIN_MATCHES:
                return unrelated
            return _without_parallax(first[plane], second[plane], limit, tracks[plane])
        if rigid.mean() < 0.5:
            return Motion(doubt="no one motion explains most matches", tracks=tracks)
        _, rotation, shift, _ = cv2.recoverPose(
            essential[:3], first[rigid], second[rigid], np.eye(3)
        )
        return Motion(rotation.T, -(rotation.T @ shift).ravel(), tracks=tracks[rigid])


def _match(first: Frame, second: Frame) -> Matrix:
    import cv2

    sift = cv2.SIFT.create(FEATURES)
    (points, features), (others, other_features) = (
        sift.detectAndCompute(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None)
        for picture in (first, second)
    )
    if min(len(points), len(others)) < MIN_MATCHES:
        return np.empty((0, 4))
    tracks = [
        (*points[best.queryIdx].pt, *others[best.trainIdx].pt)
        for best, rival in cv2.BFMatcher().knnMatch(features, other_features, k=2)
        if best.distance < 0.75 * rival.distance
    ]
    # Many features that match one would fit any motion.
    matches = np.array(tracks).reshape(-1, 4)
    return np.asarray(matches[np.unique(matches[:, 2:], axis=0, return_index=True)[1]])


def _rays(points: Matrix, camera: Matrix) -> Matrix:
    return np.asarray((points - camera[:2, 2]) / camera.diagonal()[:2])


def _fits(mask: Matrix | None, count: int) -> NDArray[np.bool_]:
    return np.zeros(count, bool) if mask is None else mask.ravel() > 0


def _without_parallax(first: Matrix, second: Matrix, limit: float, tracks: Matrix) -> Motion:
    """The motion where one plane explains the matches: a turn of the camera, if one fits."""
    a, b = (np.column_stack([rays, np.ones(len(rays))]) for rays in (first, second))
    a, b = (rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in (a, b))
    u, _, v = np.linalg.svd(a.T @ b)
    rotation = u @ np.diag([1, 1, np.linalg.det(u @ v)]) @ v
    if np.median(np.linalg.norm(a - b @ rotation.T, axis=1)) <= limit / 2:
        doubt = "there is no parallax, so the camera at most turned, or the scene is far away"
        return Motion(rotation, doubt=doubt, tracks=tracks)
    doubt = "there is no parallax: a flat scene, a zoom, or a turn with another field of view"
    return Motion(doubt=doubt, tracks=tracks)


def angles(rotation: Matrix) -> dict[str, float]:
    """Degrees of yaw to the right, pitch upwards and roll clockwise."""
    radians = {
        "yaw": math.atan2(rotation[0, 2], rotation[2, 2]),
        "pitch": math.asin(np.clip(-rotation[1, 2], -1, 1)),
        "roll": math.atan2(rotation[1, 0], rotation[1, 1]),
    }
    return {name: round(math.degrees(angle), 1) + 0.0 for name, angle in radians.items()}


TRACKS_DRAWN = 80
AGREEMENT = math.cos(math.radians(20))
"""Two directions are taken for the same if their product is at least this."""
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
        context = self.context
        screens = [context.look(view) for view in args.views]
        parts: list[Part] = []
        rows = []
        for first, second in itertools.pairwise(screens):
            pictures = [context.shown(first), context.shown(second)]
            motion, caveat = self._motion([first, second], pictures, args.fov)
            rows.append({"from": first.label, "to": second.label, **_facts(motion)})
            parts.append(f"{first.label} to {second.label}: {_in_words(motion, first)}{caveat}")
            if len(motion.tracks):
                note = f"each line runs from a dot to where that point is in {second.label}"
                parts.append(context.keep_overlay(first, _drawn(pictures[0], motion.tracks), note))
        context.keep_table(rows, ", ".join(screen.label for screen in screens), "null is unknown")
        return parts

    def _motion(self, pair: list[Screen], pictures: list[Frame], fov: float) -> tuple[Motion, str]:
        """The motion, and a sentence on what it assumes.

        A crop is either a part of a photograph, whose optical axis it keeps, or a whole photograph
        in a collage. Taking one for the other can reverse the direction.
        """
        first, second = origins = [origin_of(screen) for screen in pair]
        as_parts = [_camera(s, origin, fov) for s, origin in zip(pair, origins, strict=True)]
        as_wholes = [_camera(s, origin_of(replace(s, origin=None)), fov) for s in pair]
        if first.label == second.label and _shared(first.box, second.box) < 0.5:
            caveat = " The two parts of one picture were each taken for a whole photograph."
            return self.backend.motion(pictures, as_wholes), caveat
        motion = self.backend.motion(pictures, as_parts)
        same_place = np.allclose(first.box, second.box) and np.allclose(first.size, second.size)
        if motion.direction is None or same_place or all(map(_holds_centre, origins)):
            return motion, ""
        other = self.backend.motion(pictures, as_wholes).direction
        if other is None or other @ motion.direction >= AGREEMENT:
            return motion, ""
        doubt = (
            "it depends on whether these crops are parts of photographs or whole ones. Give whole "
            "pictures, or the same region of each"
        )
        return Motion(doubt=doubt, tracks=motion.tracks), ""


def _shared(a: Sequence[float], b: Sequence[float]) -> float:
    """The share of the smaller box that lies in the other."""
    across, down = (min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) for i in (0, 1))
    return max(0, across) * max(0, down) / min(a[2] * a[3], b[2] * b[3])


def _holds_centre(origin: Origin) -> bool:
    """Whether the original's centre lies well inside a crop, and not at or past its edge."""
    return all(0.1 < (origin.size[i] / 2 - origin.box[i]) / origin.box[i + 2] < 0.9 for i in (0, 1))


def _camera(screen: Screen, origin: Origin, fov: float) -> Matrix:
    """The camera matrix for a screen as shown, whose optical axis is its original's centre."""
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
        facts["right"], facts["down"], facts["forward"] = np.round(motion.direction, 3).tolist()
    return facts if motion.rotation is None else {**facts, **angles(motion.rotation)}


def _in_words(motion: Motion, screen: Screen) -> str:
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
        shift = np.median(motion.tracks[:, 2:] - motion.tracks[:, :2], axis=0)
        told, shown = screen.coordinates, screen.geometry
        x, y = (shift * (told.width / shown.width, told.height / shown.height)).round().astype(int)
        words += f" {len(motion.tracks)} matched points shifted by a median of {x},{y}."
    return words


def _drawn(picture: Frame, tracks: Matrix) -> Image.Image:
    image = Image.fromarray(picture)
    draw = ImageDraw.Draw(image)
    stride = math.ceil(len(tracks) / TRACKS_DRAWN)
    for x, y, to_x, to_y in tracks[::stride].tolist():
        draw.line((x, y, to_x, to_y), Ink.MARK.value, 2)
        draw.circle((x, y), 3, Ink.MARK.value, Ink.TEXT.value)
    return image
