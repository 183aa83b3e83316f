"""The `inspect` tool: any stored frame again, cropped, compared, marked or as a contact sheet."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from framekeep.inspect_tools.grids import Suggestions, chosen_tiles, grid_for, on_frame
from framekeep.inspect_tools.render.geometry import USUAL_SIDE, Box
from framekeep.inspect_tools.render.maps import map_picture
from framekeep.inspect_tools.render.recipes import (
    RULER_LEFT,
    RULER_TOP,
    animation_sheet,
    panel,
    sheet,
    turns_sheet,
)
from framekeep.inspect_tools.render.screens import Screen, Screens, View, WithHandle, with_options
from framekeep.inspect_tools.render.tiles import named
from framekeep.shared.errors import Refused
from framekeep.shared.messages import Part, Picture
from framekeep.shared.tools import Arguments, Tool

MAX_VIEWS = 16
MAX_MARKS = 200
MAX_ZOOM = 64
PACKED_SIDE = 200
SMALL_CROP = 128
"""Crops whose longer side is at most this many picture pixels may be packed."""
_FAR = 100_000

MarkedPoint = Annotated[list[int], Field(min_length=2, max_length=2)]
MarkedBox = Annotated[list[int], Field(min_length=4, max_length=4)]


class Marks(Arguments):
    points: list[MarkedPoint] | None = None
    boxes: list[MarkedBox] | None = None
    path: list[MarkedPoint] | None = None


class RichView(View):
    show: Literal["animation", "turns", "changes"] | None = Field(
        None,
        description="animation: contact sheet of the turn's frames, `since` to `frame`. turns: "
        "sheet of turns `since` to `turn`. changes: turn `since` (default: the one before) "
        "beside this frame, differences outlined",
    )
    since: int | None = None
    marks: Marks | None = Field(None, description="Drawn on a copy: [x,y] or [x,y,width,height]")


class MapView(RichView):
    show: Literal["animation", "turns", "changes", "map"] | None = Field(  # type: ignore[assignment]
        None,
        description=f"{RichView.model_fields['show'].description}. map: the scrolled level so "
        "far; a place on it is screen plus camera",
    )


class WithZoom(Arguments):
    zoom: int | None = Field(None, ge=1, le=MAX_ZOOM, description="Times enlarged")


class WithTileAxes(Arguments):
    tiles: bool | str = Field(
        False,
        union_mode="left_to_right",
        description='Axes in tiles: true, or a range as "c0r0-c5r3"',
    )


class PlainInspect(Arguments):
    question: str = ""
    views: list[View] = Field(min_length=1, max_length=MAX_VIEWS)


class RichInspect(Arguments):
    question: str = ""
    views: list[RichView] = Field(min_length=1, max_length=MAX_VIEWS)
    pack: bool = Field(True, description="Several small crops come as one picture")


class MapInspect(RichInspect):
    views: list[MapView] = Field(min_length=1, max_length=MAX_VIEWS)  # type: ignore[assignment]


def inspect_tool(
    screens: Screens, *, rich: bool, zoom: bool = False, maps: bool = False, handles: bool = False
) -> Tool[Any]:
    suggestions = Suggestions(screens)

    def plain(args: PlainInspect) -> list[Part]:
        parts: list[Part] = []
        for view in args.views:
            screen = screens.of(view)
            box = screen.clip(view.region)
            parts.append(_named(view, panel(screen, box, _side(screen, box))))
        return parts

    def with_extras(args: RichInspect) -> list[Part]:
        small = [view for view in args.views if _is_small(screens, view)] if args.pack else []
        packed = small if len(small) > 1 else []
        parts: list[Part] = []
        for view in args.views:
            if isinstance(view, MapView) and view.show == "map":
                parts.append(_map(screens, view))
            elif _zoom(view) or _tiles(view):
                parts.append(_close_up(screens, suggestions, view))
            elif view not in packed:
                parts += _show(screens, view)
        return [*parts, _pack(screens, packed)] if packed else parts

    description = (
        "Look again at any frame of any turn, animation frames included, at no cost in actions. "
        "A region is enlarged without smoothing."
    )
    example = {"views": [{"turn": 0, "region": {"x": 0, "y": 0, "width": 160, "height": 120}}]}
    tool: Tool[Any] = Tool("inspect", description, PlainInspect, plain, example)
    if rich:
        tool = Tool(
            "inspect", description, MapInspect if maps else RichInspect, with_extras, example
        )
    options: dict[type[Arguments], bool] = {
        WithZoom: rich and zoom,
        WithTileAxes: rich and screens.has_grids,
        WithHandle: handles,
    }
    return replace(tool, arguments=with_options(tool.arguments, options))


def _side(screen: Screen, box: Box) -> int:
    """The longer side to draw at: the whole picture as shown, and a crop enlarged."""
    if box == screen.geometry.whole:
        return max(box.width, box.height)
    stored = max(screen.geometry.to_frame(box)[2:])
    return max(USUAL_SIDE, stored, min(2 * stored, 2 * USUAL_SIDE))


def _named(view: View, picture: Picture) -> Picture:
    return replace(picture, label=f"{picture.label}: {view.label[:200]}") if view.label else picture


def _show(screens: Screens, view: RichView) -> list[Part]:
    screen = screens.of(view)
    box = screen.clip(view.region)
    marks = _marks(view, screen)
    if view.show and "turn" not in screen.address:
        raise Refused(f"`show` works on turns, and {screen.label} is a single picture.")
    if view.show == "animation":
        return [_named(view, animation_sheet(screens, view.since, screen, view.region, marks))]
    if view.show == "turns":
        return [_named(view, turns_sheet(screens, view.since, screen, view.region, marks))]
    if view.show == "changes":
        return _changes(screens, view, screen, box)
    if view.since is not None:
        raise Refused('`since` needs `show`: "animation", "turns" or "changes".')
    rulers = box != screen.geometry.whole
    return [_named(view, panel(screen, box, _side(screen, box), rulers=rulers, marks=marks))]


def _map(screens: Screens, view: MapView) -> Picture:
    screen = screens.of(view)
    others = (view.frame, view.since, _zoom(view), _tiles(view) or None)
    if "turn" not in screen.address or any(other is not None for other in others):
        raise Refused("A map takes only `turn`, `region` and `marks`. A region is enlarged.")
    marks = (
        view.marks.model_dump(exclude_none=True) if view.marks and _marks(view, screen) else None
    )
    return _named(view, map_picture(screens, view.turn, view.region, marks))


def _zoom(view: View) -> int | None:
    return view.zoom if isinstance(view, WithZoom) else None


def _tiles(view: View) -> bool | str:
    return view.tiles if isinstance(view, WithTileAxes) else False


def _close_up(screens: Screens, suggestions: Suggestions, view: RichView) -> Picture:
    """One frame at the view's own enlargement, or with axes in tiles."""
    if view.show or view.since is not None:
        raise Refused("`zoom` and `tiles` are for a single frame: leave out `show` and `since`.")
    screen = screens.of(view)
    box, grid, note = screen.clip(view.region), None, ""
    if tiles := _tiles(view):
        grid = grid_for(screens, suggestions, screen)
        chosen = chosen_tiles(screen, grid, view.region, tiles)
        box = screen.geometry.to_picture(*on_frame(screen, grid, chosen))
        note = f", tiles {named(chosen)}"
    longer, zoom = max(box.width, box.height), _zoom(view)
    side = longer * zoom if zoom else _side(screen, box)
    picture = panel(screen, box, side, rulers=True, marks=_marks(view, screen), tiles=grid)
    if zoom and (drawn := max(picture.width - RULER_LEFT, picture.height - RULER_TOP)) < side:
        note += f", zoom {drawn / longer:.1f} (the most that fits: give a smaller region)"
    return _named(view, replace(picture, label=picture.label + note))


def _changes(screens: Screens, view: RichView, after: Screen, box: Box) -> list[Part]:
    if view.since is None and not after.address["turn"]:
        raise Refused("No turn comes before t0. Give `since`, the turn to compare with.")
    before = screens.get(after.address["turn"] - 1 if view.since is None else view.since)
    if before.pixels.shape != after.pixels.shape:
        raise Refused(f"{before.label} and {after.label} differ in size. Inspect each by itself.")
    if (before.cut(box) == after.cut(box)).all():
        return [f"{before.label} and {after.label} are identical in {after.told(box)}."]
    rulers, marks = box != after.geometry.whole, _marks(view, after)
    panels = [
        panel(one, box, USUAL_SIDE, rulers=rulers, marks=marks, against=other)
        for one, other in ((before, after), (after, before))
    ]
    return [_named(view, sheet(f"{before.label} beside {after.label}, changes outlined", panels))]


def _marks(view: RichView, screen: Screen) -> dict[str, Any] | None:
    """The view's marks in the picture's pixels. On a crop they are given as in its original."""
    marks = view.marks.model_dump(exclude_none=True) if view.marks else {}
    entries = [entry for kind in marks.values() for entry in kind]
    if len(entries) > MAX_MARKS:
        raise Refused(f"A view takes at most {MAX_MARKS} marks.")
    if any(abs(value) > _FAR for entry in entries for value in entry):
        raise Refused(f"A mark lies far off the picture: {screen.original_coordinates.ranges}.")
    return {kind: list(map(screen.marked, places)) for kind, places in marks.items()} or None


def _is_small(screens: Screens, view: RichView) -> bool:
    if view.region is None or view.show or view.since is not None or _zoom(view) or _tiles(view):
        return False
    screen = screens.of(view)
    box = screen.clip(view.region)
    return max(*box[2:], *screen.geometry.to_frame(box)[2:]) <= SMALL_CROP


def _pack(screens: Screens, views: Sequence[RichView]) -> Picture:
    panels, labels = [], []
    for number, view in enumerate(views, 1):
        screen = screens.of(view)
        box, marks = screen.clip(view.region), _marks(view, screen)
        crop = panel(screen, box, PACKED_SIDE, rulers=True, marks=marks)
        panels.append(replace(crop, label=f"#{number} {screen.label}"))
        labels.append(f"#{number} {_named(view, crop).label}")
    return sheet("; ".join(labels), panels)
