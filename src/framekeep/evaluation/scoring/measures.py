"""How each benchmark turns the scores of its games into one figure."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from framekeep.evaluation.scoring.scores import RHAE, RunScore

GAMESTORE_RANGE = (1.0, 10_000.0)


def _as_it_is(score: float, run: RunScore) -> float:
    return score


@dataclass(frozen=True)
class Measure:
    title: str
    over_games: Callable[[Sequence[float]], float] | None = statistics.fmean
    """None where the games' scores share no scale."""
    scaled: Callable[[float, RunScore], float] = _as_it_is
    """From a game's mean score to what `over_games` takes."""
    has_success: bool = False
    """Whether the share of runs that were won is a figure of the benchmark too."""


def _of_human_median(score: float, run: RunScore) -> float:
    lowest, highest = GAMESTORE_RANGE
    return min(max(100 * score / run.human_median, lowest), highest) if run.human_median else lowest


_MEASURES = {
    RHAE: Measure("RHAE"),
    "progress": Measure("Mean progress (%)", has_success=True),
    "gamestore": Measure(
        "Geometric mean of scores (human median = 100)", statistics.geometric_mean, _of_human_median
    ),
    "normalised_exact_match": Measure("Normalised exact match (%)"),
}


def measure_named(name: str) -> Measure:
    if name in _MEASURES:
        return _MEASURES[name]
    if name.startswith("efficiency against"):
        return Measure(name.capitalize())
    return Measure(name, over_games=None)
