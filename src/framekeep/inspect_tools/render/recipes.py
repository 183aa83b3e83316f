"""The pictures that tools can return, as recipes. `renderer` draws them.

A recipe is a screen's address with any of `region`, `rulers`, `marks` and `against`; or it is a
sheet, with `panels` (pictures of that first kind) and `columns`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from framekeep.inspect_tools.render.canvas import LETTER_HEIGHT, LETTER_WIDTH
from framekeep.inspect_tools.render.geometry import Rect, fitted
from framekeep.inspect_tools.render.screens import Screen
from framekeep.shared.messages import Picture

RULER_LEFT = 4 * LETTER_WIDTH + 8
RULER_TOP = LETTER_HEIGHT + 6
GAP = 6


def panel(
    screen: Screen,
    rect: Rect,
    side: int,
    *,
    rulers: bool = False,
    marks: Mapping[str, Any] | None = None,
    against: Screen | None = None,
) -> Picture:
    """A part of a screen with its longer side at `side`.

    Rulers stand outside it, in the screen's own coordinates. What differs from `against` is
    outlined.
    """
    margin = RULER_LEFT * rulers, RULER_TOP * rulers
    width, height = fitted(rect.width, rect.height, side, margin)
    cropped = rect != screen.geometry.whole
    extras = {
        "region": list(rect) if cropped else None,
        "rulers": rulers,
        "marks": marks,
        "against": against.address if against else None,
    }
    return Picture(
        f"{screen.label} {rect}" if cropped else screen.label,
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
