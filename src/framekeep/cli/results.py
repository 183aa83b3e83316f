"""The scores with which `run` and `score` end."""

from collections.abc import Sequence

from framekeep.cli import options
from framekeep.evaluation.report.tables import score_section
from framekeep.evaluation.report.text import as_text
from framekeep.evaluation.scores import RunScore
from framekeep.evaluation.summary import grouped, summarise


def print_scores(runs: Sequence[RunScore], *, as_json: bool) -> None:
    if as_json:
        options.print_json(summarise(runs))
    else:
        print(as_text(map(score_section, grouped(runs))))
