"""Things found in a picture, as a numbered overlay and as lines of text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from PIL import Image, ImageDraw

from framekeep.inspect_tools.canvas import LETTER_WIDTH, Canvas, Ink
from framekeep.shared.game import Frame

ROWS_LISTED = 40
_VALUE_SHOWN = 200
_TAG_HEIGHT = 18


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
    for left, top, right, bottom in boxes:
        draw.rectangle((left - 3, top - 3, right + 2, bottom + 2), None, Ink.TEXT.value, 3)
        draw.rectangle((left - 2, top - 2, right + 1, bottom + 1), None, Ink.MARK.value, 2)
    for number, (left, top, _, bottom) in enumerate(boxes[:ROWS_LISTED], 1):
        width = LETTER_WIDTH * len(str(number))
        x = int(max(0, min(left - 2, image.width - width - 2)))
        y = int(top - _TAG_HEIGHT - 2 if top >= _TAG_HEIGHT + 2 else bottom + 2)
        y = y if y + _TAG_HEIGHT <= image.height else 0
        draw.rectangle((x, y, x + width + 1, y + _TAG_HEIGHT - 1), Ink.MARK.value)
        canvas.write(image, x + 2, y - 2, str(number))
    return image


def listing(rows: Sequence[Mapping[str, Any]], handle: str, start: int = 0) -> str:
    """A page of a table: its columns, then a line a row."""
    page = rows[start : start + ROWS_LISTED]
    columns = list(dict.fromkeys(name for row in page for name in row))
    lines = [" ".join(columns), *(" ".join(_cell(row.get(c)) for c in columns) for row in page)]
    if (end := start + len(page)) < len(rows):
        lines.append(f'{len(rows) - end} more: `artifacts` with "handle":"{handle}","start":{end}')
    return "\n".join(lines)


def _cell(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=float)
    return text[:_VALUE_SHOWN] + "..." * (len(text) > _VALUE_SHOWN)
