"""Lists the objects of a frame, with equal shapes grouped, turned and mirrored copies included."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from framekeep.inspect_tools.changes.facts import Mask, hull
from framekeep.inspect_tools.changes.regions import Regions, colours_of, split
from framekeep.inspect_tools.render.colours import Grid, Legend, as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.screens import Screen
from framekeep.inspect_tools.render.tiles import TileGrid
from framekeep.shared.errors import Refused
from framekeep.shared.grouping import group_by

MAX_REGIONS = 2_000
MAX_KINDS = 48
MAX_PLACES = 40
"""Of one kind. More are counted."""
GROUND_SHARE = 1 / 16
"""A region with more of the frame than this is floor or wall."""
FLOOR_SHARE = 1 / 4
"""So is a colour with more of the frame than this, though lines may cut it into tiles."""
MAX_JOINED_SHARE = 1 / 16
"""Touching regions whose box holds more of the frame than this are listed one by one."""
_COLOURS_NAMED = 4
_TURNS: dict[str, Callable[[Grid], Grid]] = {
    "": lambda shape: shape,
    "rotated cw": lambda shape: np.rot90(shape, -1),
    "rotated 180": lambda shape: np.rot90(shape, 2),
    "rotated ccw": np.rot90,
    "mirrored": np.fliplr,
    "flipped": np.flipud,
    "mirrored, rotated ccw": np.transpose,
    "mirrored, rotated cw": lambda shape: np.rot90(shape, 2).T,
}


@dataclass(frozen=True, eq=False)
class _Object:
    box: Box
    """In frame pixels."""
    look: Grid
    """Its colours within the box, and -1 where it has no pixel."""


def list_objects(screen: Screen, box: Box, legend: Legend, grid: TileGrid | None) -> list[str]:
    """Lines on the objects within a box of the frame. With a grid, each also has its tiles."""
    pixels = as_grid(screen.pixels[box.slices])
    regions = split(pixels)
    if regions is None or np.count_nonzero(np.bincount(regions.labels.ravel())) > MAX_REGIONS:
        raise Refused(f"{screen.label} is too busy there to list objects. Give a smaller region.")
    frame = as_grid(screen.pixels)
    frame_area = frame.size
    # The whole frame tells ground from object, or a box around one object would make it ground.
    if whole := split(frame):
        ground = _ground(frame, whole, frame_area)[box.slices]
    else:
        ground = _ground(pixels, regions, frame_area)
    objects = [
        _Object(place.shifted(box.x, box.y), np.where(mask, pixels[place.slices].astype(int), -1))
        for place, mask in _shapes(regions, ~ground, MAX_JOINED_SHARE * frame_area)
    ]
    lines = _Lines(screen, legend, grid)
    kinds = sorted(group_by(objects, _kind).values(), key=lambda kind: -kind[0].box.area)
    rest = [each.box for kind in kinds[MAX_KINDS:] for each in kind]
    ground_colours = lines.colours(pixels[ground]) or "none"
    return [
        f"Ground: {ground_colours}. Objects: {len(objects)}, each as colours, "
        "size, top left corner and (centre)",
        *map(lines.kind, kinds[:MAX_KINDS]),
        *([f"{len(rest)} smaller ones within {lines.within(rest)}: give a region"] if rest else []),
    ]


def _ground(pixels: Grid, regions: Regions, frame_area: int) -> Mask:
    areas = np.bincount(regions.labels.ravel())
    is_large = areas > GROUND_SHARE * frame_area
    is_large[areas.argmax()] = True
    colours, counts = np.unique(pixels, return_counts=True)
    floor = colours[counts > FLOOR_SHARE * frame_area]
    return np.asarray(is_large[regions.labels] | np.isin(pixels, floor))


def _shapes(regions: Regions, things: Mask, largest: float) -> Iterator[tuple[Box, Mask]]:
    """Each group of touching regions as one shape, or as its regions if it is sprawling."""
    groups = split(things, things.size)
    assert groups is not None
    for group in groups.under(things):
        box = groups.box(group)
        mask = groups.labels[box.slices] == group
        if box.area <= largest:
            yield box, mask
            continue
        for label in np.unique(regions.labels[box.slices][mask]).tolist():
            part = regions.box(label)
            yield part, regions.labels[part.slices] == label


def _kind(thing: _Object) -> tuple[tuple[int, ...], bytes]:
    """The same for objects of one outline, whatever their colours and whichever way they face."""
    outlines = (turn(thing.look) >= 0 for turn in _TURNS.values())
    return min((outline.shape, outline.tobytes()) for outline in outlines)


@dataclass(frozen=True)
class _Lines:
    screen: Screen
    legend: Legend
    grid: TileGrid | None

    def kind(self, objects: Sequence[_Object]) -> str:
        """One line on objects of one outline. A turn is from the first that has the same look."""
        looks: list[list[tuple[str, _Object]]] = []
        for thing in objects:
            for alike in looks:
                if (turn := _turn_between(alike[0][1].look, thing.look)) is not None:
                    alike.append((turn, thing))
                    break
            else:
                looks.append([("", thing)])
        first = objects[0].look >= 0
        phrases = []
        for alike in looks:
            facing = _turn_between(first.view(np.uint8), (alike[0][1].look >= 0).view(np.uint8))
            for turn, turned in group_by(alike, lambda pair: pair[0]).items():
                look, boxes = turned[0][1].look, [thing.box for _, thing in turned]
                what = f"the same {turn}" if turn else self.colours(look[look >= 0])
                how = f" {facing}" if facing and not turn else ""
                phrases.append(f"{what}{how} {self.places(boxes)}")
        if len(phrases) > MAX_PLACES:
            where = self.within([thing.box for thing in objects])
            phrases[MAX_PLACES:] = [f"and more within {where}"]
        return "; ".join(phrases)

    def places(self, boxes: Sequence[Box]) -> str:
        told = self._told(boxes[0])
        size = f"{told.width}x{told.height}"
        if len(boxes) > MAX_PLACES:
            return f"{size}, {len(boxes)} of them within {self.within(boxes)}"
        return f"{size} at {', '.join(map(self._place, boxes))}"

    def within(self, boxes: Sequence[Box]) -> Box:
        return self._told(hull(boxes))

    def colours(self, pixels: Grid) -> str:
        names = list(dict.fromkeys(map(self.legend.name, colours_of(pixels)[:MAX_PLACES])))
        return "/".join(names[:_COLOURS_NAMED]) + ("+" if len(names) > _COLOURS_NAMED else "")

    def _place(self, box: Box) -> str:
        x, y, width, height = self._told(box)
        tiles = self.grid.name(box) if self.grid else None
        return f"{x},{y} ({x + width // 2},{y + height // 2}){f' {tiles}' if tiles else ''}"

    def _told(self, box: Box) -> Box:
        if self.screen.origin:
            return self.screen.in_original(self.screen.geometry.to_picture(*box))
        return self.screen.coordinates.box(*box)


def _turn_between(first: Grid, other: Grid) -> str | None:
    return next((name for name, turn in _TURNS.items() if np.array_equal(turn(first), other)), None)
