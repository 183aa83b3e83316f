"""What the page is told of many runs: the report's table of arms, the spending, and each run."""

from collections.abc import Mapping, Sequence
from typing import Any

from framekeep.evaluation.report import words
from framekeep.evaluation.report.arms import arms_table, caveat_notes, scope_notes
from framekeep.evaluation.scoring.collect import FoundRun
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.scoring.summary import Group, grouped
from framekeep.shared.grouping import group_by
from framekeep.shared.messages import total_usage

type Tile = dict[str, Any]
type Places = Mapping[str, tuple[FoundRun, Tile]]
"""By the `path` of each score: where its run was found, and the run's summary."""


def describe_experiment(
    scores: Sequence[RunScore], places: Places, left_out: Sequence[Tile]
) -> dict[str, Any]:
    """`left_out` are the runs that count in no arm: copies, and damaged ones with no job."""
    groups = grouped(scores)
    return {
        "table": vars(arms_table(groups)),
        "notes": scope_notes(groups) if groups else [],
        "caveats": caveat_notes(groups),
        "arms": [
            {"name": group.name, "means": {game.env: game.mean for game in group.games}}
            for group in groups
        ],
        "spending": _spending(scores, places),
        "runs": [*(tile for group in groups for tile in _tiles(group, places)), *left_out],
    }


def _tiles(group: Group, places: Places) -> list[Tile]:
    """Each run, with its arm and what it counts as in the arm's score."""
    tiles = []
    for game in group.games:
        counted: Sequence[float | None] = game.scores or [None] * len(game.runs)
        for run, counts_as in zip(game.runs, counted, strict=True):
            tiles.append(places[run.path][1] | {"arm": group.name, "counts_as": counts_as})
    return tiles


def _spending(scores: Sequence[RunScore], places: Places) -> list[dict[str, Any]]:
    """For each dollar limit, what its runs have spent. Those without one come together."""

    def budget(score: RunScore) -> tuple[object, float | None]:
        _, job, sweep = places[score.path][0]
        return (sweep, job.max_total_cost) if job and job.max_total_cost else (None, None)

    spending = []
    for (_, limit), runs in group_by(scores, budget).items():
        known = total_usage([run.usage for run in runs if run.usage.cost is not None])
        partly = any(run.usage.cost is None for run in runs)
        text = f"at least {words.cost(known)}" if partly else words.cost(known)
        spending.append(
            {
                "runs": len(runs),
                "spent": known.cost,
                "limit": limit,
                "text": f"{text} of {words.dollars(limit)}" if limit else f"{text}, with no limit",
            }
        )
    return spending
