"""The scores of many runs: each game's repeats are averaged, and then the games."""

import dataclasses
import statistics
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from framekeep.evaluation.benchmarks.shortest import against_shortest
from framekeep.evaluation.scoring import names
from framekeep.evaluation.scoring.intervals import bootstrap_interval
from framekeep.evaluation.scoring.measures import (
    Measure,
    measure_named,
    measure_of_runs,
    total_levels,
)
from framekeep.evaluation.scoring.questions import Category, by_category
from framekeep.evaluation.scoring.scores import RHAE, RunScore
from framekeep.shared.errors import EndReason
from framekeep.shared.grouping import group_by
from framekeep.shared.messages import Usage, total_usage


@dataclass(frozen=True)
class GameResult:
    """The repeats of one game."""

    env: str
    runs: Sequence[RunScore]

    @property
    def no_score(self) -> str:
        """Why it can have no score, though it has baselines."""
        return next((run.no_score for run in self.runs if run.no_score), "")

    @cached_property
    def scores(self) -> list[float]:
        """What each repeat counts as. Empty for a game that was played and gives no score."""
        if self.no_score:
            return []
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
        return bool(self.scores) and any(r.score is not None and not r.failed for r in self.runs)

    def scaled(self, score: float) -> float:
        """A score of this game, on the scale that all games of its benchmark share."""
        recorded = max(self.runs, key=lambda run: run.frames)
        return measure_named(recorded.measure).scaled(score, recorded)


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that may be pooled: they have one arm, one hash and one measure."""

    runs: Sequence[RunScore]
    name: str
    """Its arm, or else what tells it from the other groups."""
    settings: Mapping[str, Any]
    """Its value of each setting in which the groups differ."""

    @property
    def first(self) -> RunScore:
        return self.runs[0]

    @cached_property
    def measure(self) -> Measure:
        return measure_of_runs(self.runs)

    @cached_property
    def games(self) -> list[GameResult]:
        return [GameResult(*pair) for pair in group_by(self.runs, lambda run: run.env).items()]

    @cached_property
    def usage(self) -> Usage:
        return total_usage([run.usage for run in self.runs])

    @property
    def scaled_means(self) -> list[float]:
        return [game.scaled(game.mean) for game in self.games if game.mean is not None]

    @cached_property
    def interval(self) -> list[float] | None:
        """Of the score: a bootstrap over the games, or over the repeats of an only game."""
        combine, scored = self.measure.over_games, [game for game in self.games if game.scores]
        if combine and len(scored) == 1:
            ends = bootstrap_interval(statistics.fmean, scored[0].scores)
            return ends and [combine([scored[0].scaled(end)]) for end in ends]
        return bootstrap_interval(combine, self.scaled_means) if combine else None

    @property
    def failure_worth(self) -> str:
        """In words, what a run that failed counts as. See `GameResult.scores`."""
        negative = any(score < 0 for game in self.games for score in game.scores)
        return "zero, or as the game's worst score if that is lower" if negative else "zero"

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

    @property
    def categories(self) -> list[Category]:
        """Of a pool of questions. One that never began is in none, and counts as zero."""
        questions = []
        for game in self.games:
            known = (run.question.category for run in game.runs if run.question)
            questions.append((next(known, None), game.mean or 0.0))
        return by_category(questions)

    @property
    def only_separators_differ(self) -> int | None:
        """How many answers are wrong for their separators alone. None for a pool of games."""
        questions = [run.question for run in self.runs if run.question]
        return sum(each.only_separators_differ for each in questions) if questions else None

    def _pass(self, index: int) -> float:
        return self._over_games(lambda game: game.scores[index]) or 0.0

    def _over_games(self, pick: Callable[[GameResult], float]) -> float | None:
        combine = self.measure.over_games
        values = [game.scaled(pick(game)) for game in self.games if game.scores]
        return combine(values) if combine and values else None


@dataclass(frozen=True)
class ArmSummary:
    """One row of the table of arms. The counts and the usage are totals over its runs."""

    name: str
    arm: str | None
    settings: Mapping[str, Any]
    settings_text: str
    measure: str
    score: float | None
    interval: Sequence[float] | None
    run_count: int
    levels_completed: int
    levels: int
    actions: int
    calls: int
    usage: Usage


def grouped(runs: Iterable[RunScore]) -> list[Group]:
    def pool_of(run: RunScore) -> Hashable:
        return run.part, run.arm, run.setup or run.model, run.measure

    pools = list(group_by(runs, pool_of).values())
    return list(map(Group, pools, names.pool_names(pools), names.differing_settings(pools)))


def summarise_arm(group: Group) -> ArmSummary:
    """A sweep without arms has a group, and so a summary, for each setup."""
    runs = group.runs
    return ArmSummary(
        name=group.name,
        arm=group.first.arm,
        settings=group.settings,
        settings_text=names.settings_text(runs, group.settings),
        measure=group.first.measure,
        score=group.score,
        interval=group.interval,
        run_count=len(runs),
        levels_completed=sum(run.levels_completed for run in runs),
        levels=total_levels(runs),
        actions=sum(run.actions for run in runs),
        calls=sum(run.calls for run in runs),
        usage=group.usage,
    )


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
        **{key: getattr(first, key) for key in ("model", "preset", "setup", "part")},
        **dataclasses.asdict(summarise_arm(group)),
        "marks": group.marks,
        "deviation": group.deviation,
        "success_rate": group.success_rate,
        "categories": [vars(category) for category in group.categories],
        "only_separators_differ": group.only_separators_differ,
        **_shortest_data(group.runs),
        "failed": [run.path for run in group.runs if run.failed],
        "unfinished": [run.path for run in group.runs if run.unfinished],
        "games": [
            {
                "env": game.env,
                "scores": game.scores,
                "mean": game.mean,
                "deviation": game.deviation,
                "no_score": game.no_score,
            }
            for game in group.games
        ],
    }


def _run_data(run: RunScore) -> dict[str, Any]:
    fields = {key: list(v) if isinstance(v, tuple) else v for key, v in vars(run).items()}
    del fields["settings"]
    fields["question"] = run.question and vars(run.question)
    fields |= _shortest_data([run])
    return fields | {"failed": run.failed, "usage": dataclasses.asdict(run.usage)}


def _shortest_data(runs: Sequence[RunScore]) -> dict[str, Any]:
    totals = against_shortest(runs)
    return dataclasses.asdict(totals) if totals else {}


def _deviation(values: Sequence[float]) -> float | None:
    return statistics.stdev(values) if len(values) > 1 else None
