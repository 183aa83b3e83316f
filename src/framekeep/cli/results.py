"""The scores with which `run` and `score` end."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from framekeep.cli.output import print_json
from framekeep.evaluation.benchmarks import benchmarks_of
from framekeep.evaluation.report.arms import arms_section
from framekeep.evaluation.report.tables import score_section
from framekeep.evaluation.report.text import as_text
from framekeep.evaluation.report.words import printable
from framekeep.evaluation.scoring.scores import RHAE, RunScore
from framekeep.evaluation.scoring.summary import grouped, summarise
from framekeep.memory.schema import Mark

_NOT_POOLED = (
    "warning: rhae is null, as these runs are of {} setups or arms, which are never pooled. "
    "Each one's RHAE is its score under groups."
)


def scorecard_lines(runs: Sequence[RunScore], folders: Iterable[Path]) -> list[str]:
    """What there is to say of the official scorecards in these folders."""
    benchmarks = benchmarks_of(run.env for run in runs if Mark.ONLINE in run.marks)
    sweeps = list(filter(Path.is_dir, folders))
    return [line for each in benchmarks for folder in sweeps for line in each.comparison(folder)]


def print_scores(runs: Sequence[RunScore], folders: Iterable[Path], *, as_json: bool) -> None:
    """`folders` may hold official scorecards, whose scores are shown beside ours."""
    official = scorecard_lines(runs, folders)
    if as_json:
        summary = summarise(runs)
        print_json(summary)
        if (pools := sum(group["measure"] == RHAE for group in summary["groups"])) > 1:
            print(_NOT_POOLED.format(pools), file=sys.stderr)
    else:
        groups = grouped(runs)
        arms = [arms_section(groups)] if len(groups) > 1 else []
        print(as_text([*map(score_section, groups), *arms]))
    for line in official:
        print(printable(line), file=sys.stderr if as_json else sys.stdout)
