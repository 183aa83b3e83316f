"""What stands beside the score where the baselines are shortest solutions.

A player who has to discover the rules cannot match those, so the score alone says little.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from framekeep.evaluation.scoring.measures import total_levels
from framekeep.evaluation.scoring.scores import AGAINST_SHORTEST, RunScore, over_shortest


@dataclass(frozen=True)
class AgainstShortest:
    levels_completed: int
    levels: int
    over_shortest: float | None


def against_shortest(runs: Sequence[RunScore]) -> AgainstShortest | None:
    """The totals of these runs. None unless all are scored against shortest solutions."""
    if any(run.measure != AGAINST_SHORTEST for run in runs):
        return None
    return AgainstShortest(
        levels_completed=sum(run.levels_completed for run in runs),
        levels=total_levels(runs),
        over_shortest=over_shortest(runs),
    )
