"""The scores of many runs: each game's repeats are averaged, and then the games."""

import dataclasses
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from framekeep.evaluation.scoring.measures import Measure, measure_named, measure_of_runs
from framekeep.evaluation.scoring.scores import RHAE, RunScore
from framekeep.shared.errors import EndReason
from framekeep.shared.messages import total_usage


@dataclass(frozen=True)
class GameResult:
    """The repeats of one game."""

    env: str
    runs: Sequence[RunScore]

    @cached_property
    def scores(self) -> list[float]:
        """What each repeat counts as. Empty for a game that was played and gives no score."""
        if all(run.score is None for run in self.runs) and not all(r.failed for r in self.runs):
            return []
        # Where scores are negative, zero would reward a failure.
        worst = min(0.0, *(run.score or 0.0 for run in self.runs))
        return [worst if run.failed or run.score is None else run.score for run in self.runs]

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.scores) if self.scores else None

    @property
    def deviation(self) -> float | None:
        return _deviation(self.scores)

    @property
    def scored(self) -> bool:
        return any(run.score is not None and not run.failed for run in self.runs)

    def scaled(self, score: float) -> float:
        """A score of this game, on the scale that all games of its benchmark share."""
        recorded = max(self.runs, key=lambda run: run.frames)
        return measure_named(recorded.measure).scaled(score, recorded)


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that may be pooled: they have one hash and one measure."""

    runs: Sequence[RunScore]
    label: str = ""
    """Its part, where nothing else tells it from another group."""

    @property
    def first(self) -> RunScore:
        return self.runs[0]

    @cached_property
    def measure(self) -> Measure:
        return measure_of_runs(self.runs)

    @cached_property
    def games(self) -> list[GameResult]:
        by_env = _sorted_into(self.runs, lambda run: run.env)
        return [GameResult(runs[0].env, runs) for runs in by_env]

    @property
    def marks(self) -> list[str]:
        return sorted({mark for run in self.runs for mark in run.marks})

    @property
    def score(self) -> float | None:
        return self._over_games(lambda game: statistics.fmean(game.scores))

    @property
    def best(self) -> float | None:
        """The ARC toolkit's rule: each game's best run, with what it earned, however it ended."""
        return self._over_games(lambda game: max(run.score or 0.0 for run in game.runs))

    @property
    def deviation(self) -> float | None:
        """Between passes over all the games, where each has the same number of repeats."""
        counts = {len(game.scores) for game in self.games if game.scores}
        if len(counts) != 1 or self.score is None:
            return None
        return _deviation([self._pass(index) for index in range(counts.pop())])

    @property
    def success_rate(self) -> float | None:
        if not self.measure.has_success:
            return None
        return 100 * statistics.fmean(
            statistics.fmean(run.end_reason == EndReason.WIN for run in game.runs)
            for game in self.games
        )

    def _pass(self, index: int) -> float:
        return self._over_games(lambda game: game.scores[index]) or 0.0

    def _over_games(self, pick: Callable[[GameResult], float]) -> float | None:
        combine = self.measure.over_games
        values = [game.scaled(pick(game)) for game in self.games if game.scores]
        return combine(values) if combine and values else None


def grouped(runs: Iterable[RunScore]) -> list[Group]:
    def kind(run: RunScore) -> tuple[str, str]:
        return run.setup or run.model, run.measure

    pools = _sorted_into(runs, lambda run: (run.part, kind(run)))
    alike = Counter(kind(pool[0]) for pool in pools)
    return [Group(pool, pool[0].part if alike[kind(pool[0])] > 1 else "") for pool in pools]


def summarise(runs: Sequence[RunScore]) -> dict[str, Any]:
    """What `score --json` prints. `rhae` is None unless exactly one group is scored by it."""
    groups = grouped(runs)
    by_rhae = [group for group in groups if group.first.measure == RHAE]
    sole = by_rhae[0] if len(by_rhae) == 1 else None
    # Games of another measure do not count as covered by the RHAE. Those with no score do count.
    counted = [g for g in groups if sole in (None, g) or not any(x.scores for x in g.games)]
    games = [game for group in counted for game in group.games]
    return {
        "rhae": sole.score if sole else None,
        "official_rhae": sole.best if sole else None,
        "games_requested": len({game.env for game in games}),
        "games_scored": len({game.env for game in games if game.scored}),
        "groups": [_group_data(group) for group in groups],
        "runs": [_run_data(run) for run in runs],
    }


def _group_data(group: Group) -> dict[str, Any]:
    first = group.first
    return {
        **{key: getattr(first, key) for key in ("model", "preset", "setup", "part", "measure")},
        "marks": group.marks,
        "score": group.score,
        "deviation": group.deviation,
        "success_rate": group.success_rate,
        "failed": [run.path for run in group.runs if run.failed],
        "unfinished": [run.path for run in group.runs if run.unfinished],
        "usage": dataclasses.asdict(total_usage([run.usage for run in group.runs])),
        "games": [
            {"env": game.env, "scores": game.scores, "mean": game.mean, "deviation": game.deviation}
            for game in group.games
        ],
    }


def _run_data(run: RunScore) -> dict[str, Any]:
    fields = {key: list(v) if isinstance(v, tuple) else v for key, v in vars(run).items()}
    return fields | {"failed": run.failed, "usage": dataclasses.asdict(run.usage)}


def _deviation(values: Sequence[float]) -> float | None:
    return statistics.stdev(values) if len(values) > 1 else None


def _sorted_into(
    runs: Iterable[RunScore], key: Callable[[RunScore], Hashable]
) -> list[list[RunScore]]:
    piles = defaultdict(list)
    for run in runs:
        piles[key(run)].append(run)
    return list(piles.values())
