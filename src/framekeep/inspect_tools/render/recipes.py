"""The pictures that tools can return, as recipes. `renderer` draws them.

A recipe is a screen's address with any of `region`, `rulers`, `marks`, `against` and `tiles`; or
it is a sheet, with `panels` (pictures of that first kind) and `columns`; or it is a map, which
`maps` makes.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from framekeep.inspect_tools.render.canvas import LETTER_HEIGHT, LETTER_WIDTH
from framekeep.inspect_tools.render.geometry import Box, fitted
from framekeep.inspect_tools.render.screens import BoxArgument, Screen, Screens
from framekeep.inspect_tools.render.tiles import TileGrid
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame
from framekeep.shared.messages import Picture

RULER_LEFT = 4 * LETTER_WIDTH + 8
RULER_TOP = LETTER_HEIGHT + 6
GAP = 6


def panel(
    screen: Screen,
    box: Box,
    side: int,
    *,
    rulers: bool = False,
    marks: Mapping[str, Any] | None = None,
    against: Screen | None = None,
    tiles: TileGrid | None = None,
) -> Picture:
    """A part of a screen with its longer side at `side`.

    Rulers stand outside it, in the player's coordinates. What differs from `against` is
    outlined. With `tiles`, their lines are drawn and the rulers count them.
    """
    margin = (RULER_LEFT, RULER_TOP) if rulers else (0, 0)
    width, height = fitted(box.width, box.height, side, margin)
    cropped = box != screen.geometry.whole
    extras = {
        "region": list(box) if cropped else None,
        "rulers": rulers,
        "marks": marks,
        "against": against.address if against else None,
        "tiles": [*tiles.box, tiles.columns, tiles.rows] if tiles else None,
    }
    return Picture(
        f"{screen.label} {screen.told(box)}" if cropped else screen.label,
        width + margin[0],
        height + margin[1],
        {**screen.address, **{key: value for key, value in extras.items() if value}},
    )


def sheet(label: str, panels: Sequence[Picture]) -> Picture:
    """Panels in rows, each under its own label."""
    columns = math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    width, height = cell_size(panels)
    recipe = {"panels": [vars(each) for each in panels], "columns": columns}
    return Picture(label, columns * width + GAP, rows * height + GAP, recipe)


def cell_size(panels: Sequence[Picture]) -> tuple[int, int]:
    """The room that each panel of a sheet gets, its label and margin included."""
    return (
        GAP + max(max(each.width, LETTER_WIDTH * len(each.label)) for each in panels),
        GAP + LETTER_HEIGHT + max(each.height for each in panels),
    )


MAX_PANELS = 16
PANEL_SIDE = 256
_ROOM = {4: 448, 9: 288, MAX_PANELS: PANEL_SIDE}
"""By the count of panels, the longest side at which a provider still takes the sheet whole."""
MAX_GLANCED, GLANCE_SIDE = 6, 300
DEFAULT_TURNS = 16
MAX_TURNS = 512

type MarkData = Mapping[str, Any] | None


def animation_sheet(
    screens: Screens, since: int | None, last: Screen, region: BoxArgument | None, marks: MarkData
) -> Picture:
    """The frames of `last`'s turn, from frame `since` up to it."""
    turn = last.address["turn"]
    first = screens.get(turn, since or 0)
    indices = range(first.address["frame"], last.address["frame"] + 1)
    frames = screens.record.frames(turn)
    chosen = _choose(indices, lambda index: frames[index], last, region)
    return _sheet([screens.get(turn, index) for index in chosen], len(indices), region, marks)


def frames_sheet(screens: Screens, turn: int, frames: Sequence[int]) -> Picture:
    """Those frames of a turn, small, thinned evenly if there are many."""
    chosen = [screens.get(turn, index) for index in spread(frames, MAX_GLANCED)]
    panels = [panel(screen, screen.geometry.whole, GLANCE_SIDE) for screen in chosen]
    return sheet(" to ".join(dict.fromkeys((chosen[0].label, chosen[-1].label))), panels)


def turns_sheet(
    screens: Screens, since: int | None, last: Screen, region: BoxArgument | None, marks: MarkData
) -> Picture:
    """The last frames of the turns from `since` up to `last`'s."""
    end = last.address["turn"]
    first = screens.get(max(0, end - DEFAULT_TURNS + 1) if since is None else since)
    turns = range(first.address["turn"], end + 1)
    if len(turns) > MAX_TURNS:
        raise Refused(f"A sheet spans at most {MAX_TURNS} turns.")
    chosen = _choose(turns, screens.record.frame, last, region)
    return _sheet([screens.get(turn) for turn in chosen], len(turns), region, marks)


def _choose(
    numbers: range, frame_of: Callable[[int], Frame], last: Screen, region: BoxArgument | None
) -> list[int]:
    """Drop each frame that repeats the one before it in the region, then thin the rest evenly."""
    if not numbers:
        raise Refused(f"`since` comes after {last.label}, where the sheet ends.")
    box = last.clip(region)
    different, before = [], None
    for number in numbers:
        part = replace(last, pixels=frame_of(number)).cut(box)
        if before is None or not np.array_equal(part, before):
            different.append(number)
        before = part
    return spread(different, MAX_PANELS)


def spread(items: Sequence[int], most: int) -> list[int]:
    """At most `most` of the items, evenly spaced: the last, and the first if there is room."""
    if len(items) <= most:
        return list(items)
    if most == 1:
        return [items[-1]]
    return [items[round(i * (len(items) - 1) / (most - 1))] for i in range(most)]


def _sheet(
    chosen: list[Screen], among: int, region: BoxArgument | None, marks: MarkData
) -> Picture:
    room = next(side for count, side in _ROOM.items() if len(chosen) <= count)
    panels = []
    for screen in chosen:
        box = screen.clip(region)
        side = min(room, max(PANEL_SIDE, *screen.geometry.to_frame(box)[2:]))
        drawn = panel(screen, box, side, rulers=room > PANEL_SIDE, marks=marks)
        panels.append(replace(drawn, label=screen.label))
    where = f", {chosen[0].told(chosen[0].clip(region))}" if region else ""
    if len(chosen) == among:
        left_out = ""
    elif len(chosen) < MAX_PANELS:
        left_out = f" of {among}; the others repeat the one before"
    else:
        left_out = f" of {among}; narrow the range for the others"
    span = f"{chosen[0].label} to {chosen[-1].label}"
    return sheet(f"{span}{where}: {len(chosen)} shown{left_out}", panels)
