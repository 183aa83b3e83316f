"""`framekeep report`."""

import json
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from framekeep.cli import options
from framekeep.cli.output import say, writing
from framekeep.cli.score import Baselines, Paths
from framekeep.shared.errors import UsageError, unknown

if TYPE_CHECKING:
    from framekeep.evaluation.report.findings import Findings

_FORMATS = {
    ".txt": "text",
    ".md": "markdown",
    ".csv": "csv",
    ".json": "json",
    ".html": "html",
    ".tex": "latex",
}


def command(
    paths: Paths,
    kind: Annotated[
        str | None,
        typer.Option("--format", metavar="NAME", help="text, markdown, csv, json, html or latex."),
    ] = None,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it here.")] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Keep each PATH apart, even with the same settings.")
    ] = False,
    brief: Annotated[
        bool, typer.Option("--brief", help="Only the arms, with nothing on single runs.")
    ] = False,
    critic: Annotated[
        str | None, typer.Option(metavar="SPEC", help="A model that labels why runs failed.")
    ] = None,
    base_url: options.BaseUrl = None,
    effort: options.Effort = None,
    assignments: options.Assignments = None,
    games_dir: options.GamesDir = None,
    baselines: Baselines = None,
    as_json: options.Json = False,
) -> None:
    """Report scores, costs and where the actions went, and compare sweeps."""
    from framekeep.cli.results import scorecard_lines
    from framekeep.evaluation.report.findings import gather_findings
    from framekeep.evaluation.scoring.collect import collect

    kind = _format("json" if as_json else kind, to)
    if critic and (brief or kind == "latex"):
        raise UsageError("--critic labels single runs, which --brief and LaTeX leave out.")
    if compare:
        runs = [
            replace(run, part=str(path / run.part))
            for path in dict.fromkeys(paths)
            for run in collect([path], games_dir, baselines)
        ]
    else:
        runs = collect(paths, games_dir, baselines)
    scorecards = scorecard_lines(runs, paths)
    findings = gather_findings(runs, scorecards, brief=brief or kind == "latex")
    if critic:
        values = options.gather(None, assignments, model=critic, base_url=base_url, effort=effort)
        _criticise(findings, values)
    text = _written(findings, kind)
    if to is None:
        print(text)
        return
    with writing(to):
        to.write_text(f"{text}\n", encoding="utf-8", errors="backslashreplace", newline="\n")
    print(to, file=sys.stderr if as_json else sys.stdout)


def _format(given: str | None, to: Path | None) -> str:
    if not given and to and to.suffix and to.suffix.lower() not in _FORMATS:
        raise UsageError(f"{unknown('ending', to.suffix, _FORMATS)} Or give --format.")
    kind = given or _FORMATS.get(to.suffix.lower() if to else "", "text")
    kind = _FORMATS.get(f".{kind}", kind)
    if kind not in _FORMATS.values():
        raise UsageError(unknown("format", kind, _FORMATS.values()))
    return kind


def _written(findings: "Findings", kind: str) -> str:
    from framekeep.evaluation.report.details import all_sections
    from framekeep.evaluation.report.findings import as_csv, as_data
    from framekeep.evaluation.report.latex import as_latex
    from framekeep.evaluation.report.page import as_html
    from framekeep.evaluation.report.text import as_markdown, as_text

    if kind == "json":
        return json.dumps(as_data(findings), indent=2)
    if kind == "latex":
        return as_latex(findings.groups)
    if kind in ("text", "markdown"):
        return (as_text if kind == "text" else as_markdown)(all_sections(findings))
    return as_csv(findings) if kind == "csv" else as_html(findings)


def _criticise(findings: "Findings", values: dict[str, Any]) -> None:
    from framekeep.agent.presets import make_settings
    from framekeep.evaluation.review.critic import criticise
    from framekeep.models.kinds import make_model, require_provider

    settings = make_settings(values)
    require_provider(settings, "be a critic", "--critic")
    lost = findings.lost
    with closing(make_model(settings)) as model:
        for number, run in enumerate(lost, 1):
            say(f"[{number}/{len(lost)}] reviewing {run.path}")
            findings.critiques[run.path] = criticise(Path(run.path), model, settings)
    if not lost:
        say("No run ended on an unfinished level, so the critic was not asked.")
