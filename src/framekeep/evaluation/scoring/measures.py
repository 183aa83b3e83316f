"""How each benchmark turns the scores of its games into one figure."""

import logging
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from framekeep.env_adapters.registry import adapter_hook, environment_kind, plugin_kinds
from framekeep.evaluation.scoring.scores import RHAE, RunScore
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.grouping import group_by

GAMESTORE_RANGE = (1.0, 10_000.0)

log = logging.getLogger(__name__)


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


def total_levels(runs: Sequence[RunScore]) -> int:
    """Of these runs' games. A run with no record has as many as its game's other runs."""
    games = group_by(runs, lambda run: run.env).values()
    return sum(len(repeats) * max(run.levels or 0 for run in repeats) for repeats in games)


def measure_named(name: str) -> Measure:
    if name in _MEASURES:
        return _MEASURES[name]
    if name.startswith("efficiency against"):
        return Measure(name.capitalize())
    return Measure(name, over_games=None)


def measure_of_runs(runs: Sequence[RunScore]) -> Measure:
    """The measure of runs that are pooled. A plug-in may combine its own games' scores."""
    measure = measure_named(runs[0].measure)
    kind, *other_kinds = {environment_kind(run.env) for run in runs}
    if measure.over_games or other_kinds or kind not in plugin_kinds():
        return measure
    try:
        over_games = adapter_hook(kind, "over_games")
    except UsageError as error:
        log.warning("warning: there is no figure over the games of %s. %s", kind, error)
        return measure

    def combined(scores: Sequence[float]) -> float:
        try:
            return float(over_games(scores))
        except Exception as error:
            raise FramekeepError(f"over_games of the plug-in {kind} failed: {error!r}.") from error

    return Measure(measure.title, combined) if over_games else measure
