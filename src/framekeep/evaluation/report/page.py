"""A report as one HTML page that loads nothing and runs no script. `page.html` lays it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jinja2

from framekeep.evaluation.report import arms, cost_plot, details, tables, words
from framekeep.evaluation.report.findings import Findings
from framekeep.evaluation.scoring.scores import RHAE
from framekeep.evaluation.scoring.summary import Group
from framekeep.shared.grouping import group_by


@dataclass(frozen=True)
class ScoreBar:
    env: str
    group: Group
    mean: float
    repeats: Sequence[float]


@dataclass(frozen=True)
class BarChart:
    groups: Sequence[Group]
    """They have one measure."""
    bars: dict[str, list[ScoreBar]]
    """By game."""
    top: float


@dataclass(frozen=True)
class PlotLine:
    env: str
    name: str
    group: Group | None
    """None for a baseline."""
    points: Sequence[Sequence[float]]


def as_html(findings: Findings) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("framekeep.evaluation", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number=words.number, ticks=_ticks, short=_short)
    page = templates.get_template("page.html").render(
        findings=findings,
        bar_charts=_bar_charts(findings.groups),
        level_lines=group_by(_level_lines(findings.groups), lambda line: line.env),
        token_lines=group_by(_token_lines(findings), lambda line: line.env),
        arms=arms,
        cost_plot=cost_plot,
        details=details,
        tables=tables,
        words=words,
    )
    return words.without_controls(page)


def _bar_charts(groups: Sequence[Group]) -> Iterator[BarChart]:
    """A chart for each measure that has an overall figure."""
    for alike in group_by(groups, lambda group: group.first.measure).values():
        bars = [
            ScoreBar(game.env, group, game.scaled(game.mean), list(map(game.scaled, game.scores)))
            for group in alike
            for game in group.games
            if group.score is not None and game.mean is not None
        ]
        if bars:
            top = max(100.0, *(max(bar.repeats) for bar in bars))
            yield BarChart(alike, group_by(bars, lambda bar: bar.env), top)


def _level_lines(groups: Sequence[Group]) -> list[PlotLine]:
    """Each game's baseline, and then each run."""
    baselines: dict[str, PlotLine] = {}
    lines = []
    for group in groups:
        for run in group.runs:
            if not run.level_actions:
                continue
            points = _staircase(run.level_actions, run.levels_completed, run.actions)
            lines.append(PlotLine(run.env, tables.run_name(run), group, points))
            if run.level_baselines:
                source = "human" if run.measure == RHAE else run.measure.rpartition(" a ")[2]
                points = _staircase(run.level_baselines, len(run.level_baselines), 0)
                baselines[run.env] = PlotLine(run.env, f"{source} baseline", None, points)
    return [*baselines.values(), *lines]


def _token_lines(findings: Findings) -> list[PlotLine]:
    return [
        PlotLine(run.env, tables.run_name(run), group, diagnosis.tokens_by_turn)
        for group in findings.groups
        for run, diagnosis in findings.diagnosed(group)
        if diagnosis.tokens_by_turn
    ]


def _staircase(level_actions: Sequence[int], completed: int, actions: int) -> list[tuple[int, int]]:
    """Levels completed against actions spent."""
    points = [(0, 0)]
    spent = 0
    for level, count in enumerate(level_actions[:completed]):
        spent += count
        points += [(spent, level), (spent, level + 1)]
    return [*points, (max(actions, spent), completed)]


def _ticks(lines: Sequence[PlotLine], axis: int) -> list[int]:
    """Round whole numbers from zero, which reach past every point on axis 0 (x) or 1 (y)."""
    highest = max(1, *(point[axis] for line in lines for point in line.points))
    return [round(tick) for tick in cost_plot.ticks(0, highest, least_step=1)]


def _short(value: int) -> str:
    for size, letter in ((10**6, "M"), (10**3, "K")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return str(value)
