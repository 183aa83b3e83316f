"""Line plots as inline SVG. The page's style sheet colours them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_WIDTH, _HEIGHT = 260, 170
_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 248, 10, 136
_MAX_TICKS = 4

type Point = Sequence[float]


@dataclass(frozen=True)
class Line:
    name: str
    style: str
    """A CSS class."""
    points: Sequence[Point]


def plot(title: str, x_name: str, y_name: str, lines: Sequence[Line]) -> str:
    """Both axes start at zero, and count in whole numbers."""
    xs = _ticks(max(point[0] for line in lines for point in line.points))
    ys = _ticks(max(point[1] for line in lines for point in line.points))

    def across(x: float) -> str:
        return f"{_LEFT + x / xs[-1] * (_RIGHT - _LEFT):.1f}"

    def up(y: float) -> str:
        return f"{_BOTTOM - y / ys[-1] * (_BOTTOM - _TOP):.1f}"

    shapes = [
        f'<path class="grid" d="M{_LEFT} {up(y)}H{_RIGHT}"/>'
        f'<text class="y" x="{_LEFT - 6}" y="{up(y)}">{_short(y)}</text>'
        for y in ys
    ]
    shapes += [f'<text x="{across(x)}" y="{_BOTTOM + 14}">{_short(x)}</text>' for x in xs]
    shapes.append(f'<text x="{(_LEFT + _RIGHT) // 2}" y="{_HEIGHT - 4}">{escape(x_name)}</text>')
    for line in lines:
        points = " ".join(f"{across(x)},{up(y)}" for x, y in line.points)
        x, y = line.points[-1]
        shapes.append(
            f'<g class="{line.style}"><title>{escape(line.name)}</title>'
            f'<polyline points="{points}"/><circle cx="{across(x)}" cy="{up(y)}" r="2.2"/></g>'
        )
    label = escape(f"{title}: {y_name} against {x_name}")
    return (
        f"<figure><figcaption>{escape(title)}</figcaption>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{label}">'
        f"{''.join(shapes)}</svg></figure>"
    )


def staircase(level_actions: Sequence[int], completed: int, actions: int) -> list[Point]:
    """Levels completed against actions spent."""
    points: list[Point] = [(0, 0)]
    spent = 0
    for level, count in enumerate(level_actions[:completed]):
        spent += count
        points += [(spent, level), (spent, level + 1)]
    return [*points, (max(actions, spent), completed)]


def _ticks(highest: float) -> range:
    highest = max(highest, 1)
    magnitude = 10 ** max(0, math.floor(math.log10(highest / _MAX_TICKS)))
    step = next(n * magnitude for n in (1, 2, 5, 10) if highest <= n * magnitude * (_MAX_TICKS + 1))
    return range(0, math.ceil(highest / step) * step + 1, step)


def _short(value: int) -> str:
    for size, letter in ((10**6, "M"), (10**3, "K")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return str(value)
