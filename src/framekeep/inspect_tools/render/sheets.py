"""Contact sheets: many frames in one picture, chosen so that they differ."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from framekeep.inspect_tools.render.recipes import panel, sheet
from framekeep.inspect_tools.render.screens import Region, Screen, Screens
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame
from framekeep.shared.messages import Picture

MAX_PANELS = 16
PANEL_SIDE = 256
_ROOM = {4: 448, 9: 288, MAX_PANELS: PANEL_SIDE}
"""By the count of panels, the longest side at which a provider still takes the sheet whole."""
DEFAULT_TURNS = 16
MAX_TURNS = 512

type Marks = Mapping[str, Any] | None


def animation_sheet(
    screens: Screens, since: int | None, last: Screen, region: Region | None, marks: Marks
) -> Picture:
    """The frames of `last`'s turn, from frame `since` up to it."""
    turn = last.address["turn"]
    first = screens.get(turn, since or 0)
    indices = range(first.address["frame"], last.address["frame"] + 1)
    frames = screens.record.frames(turn)
    chosen = _choose(indices, lambda index: frames[index], last, region)
    return _sheet([screens.get(turn, index) for index in chosen], len(indices), region, marks)


def turns_sheet(
    screens: Screens, since: int | None, last: Screen, region: Region | None, marks: Marks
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
    numbers: range, frame_of: Callable[[int], Frame], last: Screen, region: Region | None
) -> list[int]:
    """Drop each frame that repeats the one before it in the region, then thin the rest evenly."""
    if not numbers:
        raise Refused(f"`since` comes after {last.label}, where the sheet ends.")
    rect = last.clip(region)
    different, before = [], None
    for number in numbers:
        part = replace(last, pixels=frame_of(number)).cut(rect)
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


def _sheet(chosen: list[Screen], among: int, region: Region | None, marks: Marks) -> Picture:
    room = next(side for count, side in _ROOM.items() if len(chosen) <= count)
    panels = []
    for screen in chosen:
        rect = screen.clip(region)
        side = min(room, max(PANEL_SIDE, *screen.geometry.to_frame(rect)[2:]))
        drawn = panel(screen, rect, side, rulers=room > PANEL_SIDE, marks=marks)
        panels.append(replace(drawn, label=screen.label))
    where = f", {chosen[0].clip(region)}" if region else ""
    if len(chosen) == among:
        left_out = ""
    elif len(chosen) < MAX_PANELS:
        left_out = f" of {among}; the others repeat the one before"
    else:
        left_out = f" of {among}; narrow the range for the others"
    span = f"{chosen[0].label} to {chosen[-1].label}"
    return sheet(f"{span}{where}: {len(chosen)} shown{left_out}", panels)
