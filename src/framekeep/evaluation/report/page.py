"""A report as one HTML page that loads nothing and runs no script."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

from framekeep.evaluation.report import words
from framekeep.evaluation.report.details import comparison_section, group_details
from framekeep.evaluation.report.findings import Findings
from framekeep.evaluation.report.plots import Line, plot, staircase
from framekeep.evaluation.report.tables import (
    Section,
    Table,
    caveats,
    coverage,
    group_name,
    headline,
    run_name,
    score_section,
    spending,
)
from framekeep.evaluation.scoring.scores import RHAE
from framekeep.evaluation.scoring.summary import Group

_COLOURS = 6
_METHOD = (
    "Each game's repeats are averaged, and then the games. A failed or missing run counts as zero. "
    "± is the standard deviation between passes over all the games. Runs are pooled only where "
    "their setup, a hash of prompt, tools and settings, is the same."
)


def as_html(findings: Findings) -> str:
    groups = findings.groups
    games = len({run.env for run in findings.runs})
    scope = f"{words.counted(len(findings.runs), 'run')} of {words.counted(games, 'game')}"
    body = [
        f'<header><h1>Framekeep report</h1><p class="quiet">{scope}</p></header>',
        f'<div class="cards">{"".join(_card(*each) for each in enumerate(groups))}</div>',
        *_bars(groups),
        *(_section(comparison_section(findings, each)) for each in findings.comparisons),
        *_levels_plots(groups),
        *_token_plots(findings),
        "<h2>Every run</h2>",
    ]
    for group in groups:
        scores = score_section(group)
        body.append(_folded(Section(f"Scores: {scores.title}", scores.blocks), len(groups) == 1))
        body += [_folded(section, False) for section in group_details(findings, group)]
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; '
        "style-src 'unsafe-inline'\">"
        f"<title>Framekeep report: {scope}</title><style>{style}</style></head><body>\n"
        f'{"\n".join(body)}\n<footer class="quiet">{escape(_METHOD)}</footer></body></html>'
    )


def _colour(place: int) -> str:
    return f"c{place % _COLOURS}"


def _card(place: int, group: Group) -> str:
    if group.score is None:
        figure = f"<p>{escape(headline(group))}</p>"
    else:
        spread = "" if group.deviation is None else f" <small>± {group.deviation:.2f}</small>"
        success = "" if group.success_rate is None else f", {group.success_rate:.2f}% succeeded"
        about = f"{group.measure.title} over {coverage(group)}{success}"
        figure = f'<p class="figure">{group.score:.2f}{spread}</p><p>{escape(about)}</p>'
    notes = "".join(f'<p class="caveat">{escape(line)}</p>' for line in caveats(group))
    return (
        f'<div class="card {_colour(place)}"><h3>{escape(group_name(group))}</h3>{figure}'
        f'<p class="quiet">{escape(spending(group))}</p>{notes}</div>'
    )


def _bars(groups: Sequence[Group]) -> Iterator[str]:
    """Each game's mean as a bar, with a tick for each repeat."""
    for measure in dict.fromkeys(group.first.measure for group in groups):
        chosen = [(i, g) for i, g in enumerate(groups) if g.first.measure == measure]
        games = [(i, game) for i, g in chosen for game in g.games if g.score is not None]
        scaled = [(i, game, [*map(game.scaled, game.scores)]) for i, game in games if game.scores]
        if not scaled:
            continue
        top = max(100.0, *(max(scores) for _, _, scores in scaled))
        rows = defaultdict(list)
        for place, game, scores in scaled:
            mean = game.scaled(game.mean or 0.0)
            repeats = scores if len(scores) > 1 else []
            ticks = "".join(f'<i style="left:{score / top:.1%}"></i>' for score in repeats)
            rows[game.env].append(
                f'<div class="bar {_colour(place)}"><span><b style="width:{mean / top:.1%}"></b>'
                f"{ticks}</span>{mean:.2f}</div>"
            )
        yield f"<h2>{escape(chosen[0][1].measure.title)}, by game</h2>{_legend(chosen)}"
        yield '<div class="bars">'
        for env, bars in rows.items():
            yield f'<div class="game"><p>{escape(env)}</p><div>{"".join(bars)}</div></div>'
        yield "</div>"


def _levels_plots(groups: Sequence[Group]) -> Iterator[str]:
    lines: dict[str, list[Line]] = defaultdict(list)
    references: dict[str, Line] = {}
    for place, group in enumerate(groups):
        for run in (run for run in group.runs if run.level_actions):
            points = staircase(run.level_actions, run.levels_completed, run.actions)
            lines[run.env].append(Line(run_name(run), _colour(place), points))
            if baselines := run.level_baselines:
                source = "human" if run.measure == RHAE else run.measure.rpartition(" a ")[2]
                points = staircase(baselines, len(baselines), 0)
                references[run.env] = Line(f"{source} baseline", "reference", points)
    for env, reference in references.items():
        lines[env].insert(0, reference)
    legend = _legend(enumerate(groups), {line.name for line in references.values()})
    yield from _plots("Levels against actions", legend, "actions", "levels", lines)


def _token_plots(findings: Findings) -> Iterator[str]:
    lines: dict[str, list[Line]] = defaultdict(list)
    drawn = {}
    for place, group in enumerate(findings.groups):
        for run, found in findings.diagnosed(group):
            if found.tokens_by_turn:
                lines[run.env].append(Line(run_name(run), _colour(place), found.tokens_by_turn))
                drawn[place] = group
    yield from _plots("Tokens against turns", _legend(drawn.items()), "turns", "tokens", lines)


def _plots(title: str, legend: str, x: str, y: str, lines: dict[str, list[Line]]) -> Iterator[str]:
    if lines:
        figures = "".join(plot(env, x, y, each) for env, each in lines.items())
        yield f'<h2>{title}</h2>{legend}<div class="plots">{figures}</div>'


def _legend(groups: Iterable[tuple[int, Group]], references: Iterable[str] = ()) -> str:
    keys = [(_colour(place), group_name(group)) for place, group in groups]
    keys += [("reference", name) for name in sorted(references)]
    items = "".join(f'<li class="{style}">{escape(name)}</li>' for style, name in keys)
    return f'<ul class="legend">{items}</ul>'


def _section(section: Section) -> str:
    return f"<h2>{escape(section.title)}</h2>{_blocks(section)}"


def _folded(section: Section, opened: bool) -> str:
    summary = f"<summary>{escape(section.title)}</summary>"
    return f"<details{' open' * opened}>{summary}{_blocks(section)}</details>"


def _blocks(section: Section) -> str:
    return "".join(
        f"<p>{escape(block)}</p>" if isinstance(block, str) else _table(block)
        for block in section.blocks
    )


def _table(table: Table) -> str:
    styles = [' class="n"' if name in table.figures else "" for name in table.header]

    def row(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(styles, cells, strict=True)
        return (
            f"<tr>{''.join(f'<{tag}{style}>{escape(cell)}</{tag}>' for style, cell in pairs)}</tr>"
        )

    rows = "".join(row("td", cells) for cells in table.rows)
    return f'<div class="scroll"><table>{row("th", table.header)}{rows}</table></div>'
