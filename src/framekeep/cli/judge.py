"""`framekeep judge`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from framekeep.cli import options
from framekeep.cli.output import print_json


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Runs, or their folders.")],
    model: Annotated[str, typer.Option(metavar="SPEC", help="Who judges.")],
    base_url: options.BaseUrl = None,
    effort: options.Effort = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Have a model judge the answers to questions about pictures."""
    from framekeep.agent.context.ask import Budget
    from framekeep.agent.presets import make_settings
    from framekeep.evaluation.review.judge import judge_run, question_runs, summarise
    from framekeep.models.kinds import make_model, require_provider

    values = options.gather(None, assignments, model=model, base_url=base_url, effort=effort)
    settings = make_settings(values)
    require_provider(settings, "judge", "--model")
    folders = question_runs(paths)
    with closing(make_model(settings)) as judge:
        budget = Budget(None, settings)
        verdicts = [judge_run(folder, judge, budget) for folder in folders]
    summary = summarise(verdicts, settings.model)
    if as_json:
        print_json(summary)
    else:
        _print(summary)


def _print(summary: dict[str, Any]) -> None:
    runs, deviation = summary["runs"], summary["deviation"]
    spread = "" if deviation is None else f" (deviation over passes {deviation:.2f})"
    print(f"Questions: {summary['questions']}. Runs: {len(runs)}.", end=" ")
    print(f"Without an answer, counted as wrong: {summary['unanswered']}.")
    if marks := sorted({mark for run in runs for mark in run["marks"]}):
        print(f"Runs are marked: {', '.join(marks)}.")
    print(f"{summary['normalised_exact_match']:6.2f}%  normalised exact match")
    print(f"{summary['model_judged']:6.2f}%  model-judged by {summary['judge']}{spread}")
    for subtype, percent in summary["model_judged_by_subtype"].items():
        print(f"{percent:6.2f}%    {subtype}")
