"""The scores with which `run` and `score` end."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from framekeep.cli import options
from framekeep.evaluation.benchmarks import benchmarks_of
from framekeep.evaluation.report.tables import score_section
from framekeep.evaluation.report.text import as_text
from framekeep.evaluation.report.words import printable
from framekeep.evaluation.scoring.scores import RHAE, RunScore
from framekeep.evaluation.scoring.summary import grouped, summarise
from framekeep.memory.schema import Mark

_NOT_POOLED = (
    "warning: rhae is null, as these runs are of {} setups, which are never pooled. "
    "Each one's RHAE is its score under groups."
)


def print_scores(runs: Sequence[RunScore], folders: Iterable[Path], *, as_json: bool) -> None:
    """`folders` may hold official scorecards, whose scores are shown beside ours."""
    official: list[str] = []
    for benchmark in benchmarks_of(run.env for run in runs if Mark.ONLINE in run.marks):
        for folder in filter(Path.is_dir, folders):
            official += benchmark.comparison(folder)
    if as_json:
        summary = summarise(runs)
        options.print_json(summary)
        if (pools := sum(group["measure"] == RHAE for group in summary["groups"])) > 1:
            print(_NOT_POOLED.format(pools), file=sys.stderr)
    else:
        print(as_text(map(score_section, grouped(runs))))
    for line in official:
        print(printable(line), file=sys.stderr if as_json else sys.stdout)
