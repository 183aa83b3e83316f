"""Things found in a picture, as a numbered overlay and as lines of text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from PIL import Image, ImageDraw

from framekeep.inspect_tools.render.canvas import LETTER_WIDTH, Canvas, Ink
from framekeep.inspect_tools.render.geometry import USUAL_SIDE
from framekeep.shared.game import Frame

ROWS_LISTED = 40
_COLUMNS_LISTED = 12
_VALUE_SHOWN = 200
_TAG_HEIGHT = 18

type _Edges = tuple[float, float, float, float]
"""Left, top, right and bottom."""


@dataclass(frozen=True)
class Found:
    box: Sequence[float]
    """x, y, width and height, in pixels of the array that was searched."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Further columns of its row, such as a score."""


def draw_numbered(picture: Frame, found: Sequence[Found], shape: Sequence[int]) -> Image.Image:
    """Outline every box. Those that `listing` spells out get their numbers."""
    image, canvas = Image.fromarray(picture), Canvas((), indexed=False)
    draw = ImageDraw.Draw(image)
    across, down = image.width / shape[1], image.height / shape[0]
    boxes = [
        (x * across, y * down, (x + width) * across, (y + height) * down)
        for x, y, width, height in (each.box for each in found)
    ]
    line = 1 if max(image.size) < USUAL_SIDE else 2
    for left, top, right, bottom in boxes:
        for ink, width in ((Ink.TEXT, line + 1), (Ink.MARK, line)):
            edges = left - width, top - width, right + width - 1, bottom + width - 1
            draw.rectangle(edges, None, ink.value, width)
    taken = boxes[:ROWS_LISTED]
    for number, box in enumerate(boxes[:ROWS_LISTED], 1):
        tag = _tag_place(box, LETTER_WIDTH * len(str(number)) + 2, taken, image.size)
        taken.append(tag)
        draw.rectangle(tag, Ink.MARK.value)
        canvas.write(image, int(tag[0]) + 2, int(tag[1]) - 2, str(number))
    return image


def _tag_place(box: _Edges, width: int, taken: Sequence[_Edges], size: tuple[int, int]) -> _Edges:
    """Above a box or beside it, where that covers no other. Failing that, in its corner."""
    left, top, right, _ = box
    for x, y in ((left, top - _TAG_HEIGHT), (left - width, top), (right, top)):
        tag = x, y, x + width, y + _TAG_HEIGHT
        inside = min(x, y) >= 0 and tag[2] <= size[0] and tag[3] <= size[1]
        if inside and not any(_overlap(tag, other) for other in taken):
            return tag
    x, y = max(0, min(left, size[0] - width)), max(0, min(top, size[1] - _TAG_HEIGHT))
    return x, y, x + width, y + _TAG_HEIGHT


def _overlap(a: _Edges, b: _Edges) -> bool:
    return min(a[2], b[2]) - max(a[0], b[0]) > 1 and min(a[3], b[3]) - max(a[1], b[1]) > 1


def in_reading_order(found: Sequence[Found]) -> list[Found]:
    """Row by row, and from left to right in each."""
    rows: list[list[Found]] = []
    for each in sorted(found, key=lambda each: each.box[1]):
        if not rows or each.box[1] > rows[-1][0].box[1] + rows[-1][0].box[3] / 2:
            rows.append([])
        rows[-1].append(each)
    return [each for row in rows for each in sorted(row, key=lambda each: each.box[0])]


def listing(rows: Sequence[Mapping[str, Any]], handle: str, start: int = 0) -> str:
    """A page of a table: its columns, then a line a row."""
    page = rows[start : start + ROWS_LISTED]
    columns = list(dict.fromkeys(name for row in page for name in row))
    shown = columns[:_COLUMNS_LISTED]
    names = " ".join(name[:_VALUE_SHOWN] for name in shown)
    lines = [names, *(" ".join(_cell(row.get(name)) for name in shown) for row in page)]
    if len(shown) < len(columns):
        lines.append(f"{len(columns) - len(shown)} more columns are not listed.")
    if (end := start + len(page)) < len(rows):
        lines.append(f'{len(rows) - end} more: `artifacts` with "handle":"{handle}","start":{end}')
    return "\n".join(lines)


def last_few(items: Sequence[str], most: int) -> str:
    """The last items with commas between them, after "..." if some are left out."""
    return ", ".join(items if len(items) <= most else ["...", *items[-most:]])


def _cell(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=float)
    return text if len(text) <= _VALUE_SHOWN else f"{text[:_VALUE_SHOWN]}..."
