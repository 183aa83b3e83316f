"""Where each frame of a level lies, and the map that those frames make together."""

from dataclasses import dataclass, replace
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from framekeep.inspect_tools.changes.camera import Camera, usual_view
from framekeep.inspect_tools.changes.facts import Mask, Scroll, bounds, hull
from framekeep.inspect_tools.changes.scroll import carried, stayed_put
from framekeep.inspect_tools.changes.shades import differ, is_shaded, widened
from framekeep.inspect_tools.changes.shift import Edges, find_shift
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.memory.record import Record
from framekeep.shared.game import Frame, Turn, restart_names

REACH = 2048
"""A map holds the views within this many frame pixels of the present one, along each axis."""
LANDMARKS = 6
"""A lost camera is looked for in the level's first frame, and at this many of its latest places."""
SAME_PLACE = 0.1
"""Frames that differ in at most this share of their pixels show one place."""
OVERLAY_SAMPLES = 24
OVERLAY_MARGIN = 1 / 200


@dataclass(frozen=True)
class Place:
    """A frame, and how far its view lies to the right of and below that of the turn `origin`."""

    turn: int
    frame: int
    origin: int
    x: int = 0
    y: int = 0

    @property
    def spot(self) -> tuple[int, int, int]:
        return self.origin, self.x, self.y


@dataclass(frozen=True, eq=False)
class LevelMap:
    """Boxes are in frame pixels, counted from the top left corner of the turn `origin`'s frame."""

    pixels: Frame
    """Palette indices or RGB, as the frames are."""
    seen: Mask
    box: Box
    """What `pixels` covers."""
    view: Box
    """The present view, without its status bars."""
    origin: int
    """The level's first turn, or a later one whose picture could not be placed beside the rest."""


def level_map(record: Record, turn: int) -> LevelMap:
    """The level as seen up to a turn, stitched from its frames with the newest on top."""
    survey = _surveyed(record, turn)
    now = survey.ends[turn]
    places = [
        place
        for place in survey.places
        if place.turn <= turn
        and place.origin == now.origin
        and max(abs(place.x - now.x), abs(place.y - now.y)) <= REACH
    ]
    latest = record.frame(turn)
    views = [view for number, view in survey.views if now.origin <= number <= turn]
    whole = Box(0, 0, latest.shape[1], latest.shape[0])
    view = usual_view(views) if views and not survey.resized else whole
    overlay = _overlay(record, places, view, latest.shape[:2])
    view = _without_rim(view, overlay)
    scene = ~overlay[view.slices]
    newest = {place.spot: place for place in places}
    box = hull(view.shifted(place.x, place.y) for place in newest.values())
    pixels = np.zeros((box.height, box.width, *latest.shape[2:]), np.uint8)
    seen = np.zeros(pixels.shape[:2], bool)
    for place in places:
        if newest[place.spot] is place:
            shown = np.ones_like(scene) if place is now else scene
            there = view.shifted(place.x - box.x, place.y - box.y).slices
            pixels[there][shown] = record.frame(place.turn, place.frame)[view.slices][shown]
            seen[there] |= shown
    return LevelMap(pixels, seen, box, view.shifted(now.x, now.y), now.origin)


def camera_place(record: Record, turn: int) -> Place:
    """Where the turn's last frame lies. Asking for turns in order is quickest."""
    return _surveyed(record, turn).ends[turn]


class _Survey:
    """Places the frames of one level, turn by turn."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.places: list[Place] = []
        self.ends: dict[int, Place] = {}
        self.views: list[tuple[int, Box]] = []
        self.resized = False
        self._camera = Camera()
        self._last: Grid | None = None

    def extend(self, record: Record, last: int) -> None:
        restarting = restart_names(record.header.spec)
        for turn in record.turns(self.start + len(self.ends), last):
            restarted = turn.action is not None and turn.action.name in restarting
            self.ends[turn.number] = self._place(record, turn, restarted)
            self.places.append(self.ends[turn.number])

    def _place(self, record: Record, turn: Turn, restarted: bool) -> Place:
        *animation, frame = record.frames(turn.number)
        before, after = self._last, as_grid(frame)
        self._last = after
        alone = Place(turn.number, len(animation), origin=turn.number)
        if before is None:
            return alone
        if (before.shape, before.dtype) != (after.shape, after.dtype):
            self._camera, self.resized = Camera(), True
            return alone
        pan = self._camera.follow(before, animation, after, turn.label)
        if (restarted or pan.lost) and (known := self._recognised(record, after)):
            return replace(known, turn=turn.number, frame=len(animation))
        if pan.lost:
            return alone
        self._camera = self._camera.after(turn.label, pan)
        self.views += [(turn.number, view) for view in pan.views]
        was = self.places[-1]
        for number, dx, dy in pan.stops:
            self.places.append(Place(turn.number, number, was.origin, was.x - dx, was.y - dy))
        dx, dy = (pan.scroll.dx, pan.scroll.dy) if pan.scroll else (0, 0)
        return Place(turn.number, len(animation), was.origin, was.x - dx, was.y - dy)

    def _recognised(self, record: Record, grid: Grid) -> Place | None:
        """The grid's place, if it overlaps a landmark."""
        latest: dict[tuple[int, int, int], Place] = {}
        for place in reversed(self.ends.values()):
            latest.setdefault(place.spot, place)
            if len(latest) == LANDMARKS:
                break
        edges = Edges(grid)
        for place in [self.places[0], *latest.values()]:
            landmark = as_grid(record.frame(place.turn, place.frame))
            if (landmark.shape, landmark.dtype) != (grid.shape, grid.dtype):
                continue
            if shift := find_shift(Edges(landmark, edges.shaded), edges):
                return replace(place, x=place.x - shift.dx, y=place.y - shift.dy)
            if differ(landmark, grid).mean() <= SAME_PLACE:
                return place
        return None


_SURVEYS: WeakKeyDictionary[Record, _Survey] = WeakKeyDictionary()


def _surveyed(record: Record, turn: int) -> _Survey:
    start = record.level_start(record.turn(turn))
    survey = _SURVEYS.pop(record, None)  # Taken out, so that no two threads extend one survey.
    if survey is None or survey.start != start:
        survey = _Survey(start)
    survey.extend(record, turn)
    _SURVEYS[record] = survey
    return survey


def _without_rim(view: Box, overlay: Mask) -> Box:
    """The view without outer rows and columns that are mostly overlay, such as a thin gauge."""
    inside = overlay[view.slices]
    scene = (inside.mean(axis=1) < 0.5)[:, None] & (inside.mean(axis=0) < 0.5)
    return bounds(scene).shifted(view.x, view.y) if scene.any() else view


def _overlay(record: Record, places: list[Place], view: Box, shape: tuple[int, ...]) -> Mask:
    """What is drawn over the scene and goes with the camera, such as a score."""
    pairs = [(one, other) for one, other in pairwise(places) if one.spot != other.spot]
    votes, margin = np.zeros(shape, int), 0
    for one, other in pairs[:: len(pairs) // OVERLAY_SAMPLES + 1]:
        before, after = (as_grid(record.frame(each.turn, each.frame)) for each in (one, other))
        scroll = Scroll(view, one.x - other.x, one.y - other.y)
        votes += stayed_put(before, after, scroll)
        votes -= differ(before, after) & ~differ(carried(before, scroll, before), after)
        margin = int(OVERLAY_MARGIN * max(shape)) if is_shaded(after) else 0
    return widened(votes > 1, margin)
