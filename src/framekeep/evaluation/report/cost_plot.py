"""Score against cost: each arm's place, for the HTML page to draw and as a plot in characters."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from framekeep.evaluation.report import words
from framekeep.evaluation.report.tables import Drawing, Section
from framekeep.evaluation.scoring.summary import Group
from framekeep.shared.grouping import group_by

_MAX_STEPS = 5
_STEP_COLUMNS, _STEP_ROWS = 12, 2
_LABEL_HEIGHT = 0.055
"""As a share of the plot's height."""


@dataclass(frozen=True)
class CostPoint:
    group: Group
    cost: float
    score: float


@dataclass(frozen=True)
class CostPlot:
    score_name: str
    cost_name: str
    points: Sequence[CostPoint]
    costs: Sequence[float]
    """The ticks of that axis, as are `scores`."""
    scores: Sequence[float]
    unpriced: Sequence[Group]

    def across(self, cost: float) -> float:
        """From 0 at the left to 1 at the right."""
        return cost / self.costs[-1]

    def up(self, score: float) -> float:
        """From 0 at the bottom to 1 at the top."""
        return (score - self.scores[0]) / (self.scores[-1] - self.scores[0])

    def label_heights(self) -> list[tuple[CostPoint, float]]:
        """For names in a column beside the plot: each as near to its point as the others allow."""
        points = sorted(self.points, key=lambda point: (point.score, point.cost))
        gap = min(_LABEL_HEIGHT, 1 / len(points))
        heights: list[float] = []
        for point in points:
            heights.append(max(self.up(point.score), heights[-1] + gap if heights else 0))
        highest = (1 - gap * above for above in reversed(range(len(points))))
        return list(zip(points, map(min, heights, highest), strict=True))


def cost_plots(groups: Sequence[Group]) -> Iterator[CostPlot]:
    """A plot for each measure in which two arms have a score and a cost, and not all are free."""
    scored = [group for group in groups if group.score is not None]
    for alike in group_by(scored, lambda group: group.first.measure).values():
        # Totals, as in the table, can be compared only between equally many runs.
        per_run = len({len(group.runs) for group in alike}) > 1
        points = [
            CostPoint(group, cost / (len(group.runs) if per_run else 1), group.score or 0)
            for group in alike
            if (cost := group.usage.cost) is not None
        ]
        if len(points) > 1 and any(point.cost for point in points):
            ends = [end for p in points for end in (p.score, *(p.group.interval or ()))]
            yield CostPlot(
                alike[0].measure.title,
                "cost per run" if per_run else "cost",
                points,
                ticks(0, max(point.cost for point in points)),
                ticks(min(0, *ends), max(ends) if max(ends) > 0 else 1),
                [group for group in alike if group.usage.cost is None],
            )


def ticks(lowest: float, highest: float, least_step: float = 0) -> list[float]:
    """Round numbers, evenly spaced, from at most `lowest` to at least `highest`."""
    span = highest - lowest
    magnitude = max(least_step, 10.0 ** math.floor(math.log10(span / _MAX_STEPS)))
    step = next(n * magnitude for n in (1, 2, 5, 10) if span <= n * magnitude * _MAX_STEPS * 1.0001)
    first, last = math.floor(round(lowest / step, 6)), math.ceil(round(highest / step, 6))
    return [n * step for n in range(first, last + 1)]


def cost_section(plot: CostPlot) -> Section:
    """The plot in characters. Each arm is a number, and arms that fall together share one."""
    columns, rows = _STEP_COLUMNS * (len(plot.costs) - 1), _STEP_ROWS * (len(plot.scores) - 1)
    places = group_by(
        plot.points,
        lambda p: (round(plot.up(p.score) * rows), round(plot.across(p.cost) * columns / 3) * 3),
    )
    lines = []
    for row in reversed(range(rows + 1)):
        marks = {x: str(n) for n, (y, x) in enumerate(places, 1) if y == row}
        tick = "" if row % _STEP_ROWS else f"{plot.scores[row // _STEP_ROWS]:g}"
        cells = "".join(marks.get(x, "").ljust(3) for x in range(0, columns + 1, 3))
        lines.append(f"{tick:>7} | {cells}".rstrip())
    lines.append(f"{'':7} +{'-' * (columns + 3)}")
    lines.append(" " * 10 + "".join(f"${cost:g}".ljust(_STEP_COLUMNS) for cost in plot.costs))
    key = [
        f"{number}: {'; '.join(point.group.name for point in points)}"
        for number, points in enumerate(places.values(), 1)
    ]
    drawing = Drawing([line.rstrip() for line in lines] + [""] + list(map(words.printable, key)))
    return Section(f"{plot.score_name} against {plot.cost_name}", [drawing, *unpriced_note(plot)])


def unpriced_note(plot: CostPlot) -> list[str]:
    names = "; ".join(group.name for group in plot.unpriced)
    return [f"Not plotted, as the cost is unknown: {names}."] if names else []
