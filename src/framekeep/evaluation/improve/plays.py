"""A candidate's scores. Each set of games is a sweep, and each candidate an arm of it."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from framekeep.evaluation.improve.candidates import Candidate
from framekeep.evaluation.improve.limits import DOLLARS, DeadlineReached, Limits, SearchEnded
from framekeep.evaluation.improve.request import SearchRequest
from framekeep.evaluation.scoring.collect import score_runs
from framekeep.evaluation.scoring.measures import measure_named, measure_of_runs
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.sweep.execute import SweepResult
from framekeep.evaluation.sweep.plan import SweepPlan, make_plan
from framekeep.evaluation.sweep.request import Player, SweepRequest
from framekeep.shared.errors import EndReason, FramekeepError
from framekeep.shared.grouping import group_by

FULL_SCORE = 100.0

type PlaySweep = Callable[[SweepPlan], SweepResult]


@dataclass(frozen=True)
class Played:
    """One candidate's runs of one game: one for each repeat."""

    env: str
    runs: Sequence[RunScore]

    @property
    def score(self) -> float:
        mean = statistics.fmean(map(score_of, self.runs))
        return measure_named(self.runs[0].measure).scaled(mean, self.runs[0])

    @property
    def worst(self) -> RunScore:
        return min(self.runs, key=lambda run: (not is_failure(run), score_of(run)))

    @property
    def perfect(self) -> bool:
        """Whether nothing is left to gain. A game's own points have no known top."""
        run = self.worst
        per_cent = run.score is None or measure_named(run.measure).over_games is statistics.fmean
        return per_cent and score_of(run) >= FULL_SCORE


def score_of(run: RunScore) -> float:
    """Where a run has no score: the percentage of levels completed, or else 100 for a win."""
    if run.score is not None:
        return run.score
    if run.levels:
        return FULL_SCORE * run.levels_completed / run.levels
    return FULL_SCORE if run.end_reason == EndReason.WIN else 0.0


def is_failure(run: RunScore) -> bool:
    """Whether it gave a wrong answer, or left its game unfinished."""
    if run.question:
        return not run.score
    return run.end_reason not in (EndReason.WIN, EndReason.FINISHED)


def combining(games: Sequence[Played]) -> Callable[[Sequence[float]], float]:
    """How these games' scores make one figure: as their benchmark has it, or else as the mean."""
    runs = [game.runs[0] for game in games]
    one_measure = len({run.measure for run in runs}) == 1
    return (measure_of_runs(runs).over_games if one_measure else None) or statistics.fmean


def overall(games: Sequence[Played]) -> float:
    return combining(games)([game.score for game in games])


class Plays:
    def __init__(self, request: SearchRequest, limits: Limits, play: PlaySweep) -> None:
        self._request = request
        self._limits = limits
        self._play = play
        self._known: dict[tuple[str, str], Played] = {}

    def __len__(self) -> int:
        """How many pairs of a candidate and a game have been asked for."""
        return len(self._known)

    def of(self, candidate: Candidate, game_set: str, games: Sequence[str] = ()) -> list[Played]:
        """The candidate's runs of these games, or of the whole set. Only what is lacking is played.

        A run that a fault stopped is never scored: that raises FramekeepError.
        """
        games = games or self._request.games[game_set]
        wanted = [env for env in dict.fromkeys(games) if (candidate.name, env) not in self._known]
        # One game goes first, to show what a request costs before many are sent.
        probing = self._request.options.max_total_cost and not self._known
        for batch in filter(None, [wanted[:1], wanted[1:]] if probing else [wanted]):
            runs = self._runs(plan_for(self._request, candidate, game_set, batch))
            for env, repeats in group_by(runs, lambda run: run.env).items():
                self._known[candidate.name, env] = Played(env, repeats)
        return [self._known[candidate.name, env] for env in games]

    def _runs(self, plan: SweepPlan) -> Sequence[RunScore]:
        if not plan.unfinished:
            return score_runs({job.folder: job.stored for job in plan.jobs})
        waiting = len(plan.unfinished)
        at_once = waiting if plan.options.scheduler else min(waiting, plan.options.jobs or 1)
        limit = self._limits.admit_sweep([job.folder for job in plan.jobs], at_once)
        options = plan.options.model_copy(update={"max_total_cost": limit})
        result = self._play(replace(plan, options=options))
        self._limits.count_runs([job.folder for job in plan.unfinished if job.begun])
        result.raise_refusal()
        for name, failure in result.failures.items():
            if failure.reason == EndReason.MAX_TOTAL_COST:
                raise SearchEnded(DOLLARS)
            if failure.reason == EndReason.DEADLINE:
                raise DeadlineReached
            raise FramekeepError(f"{plan.out / name}: {failure.message}")
        return result.runs


def plan_for(
    request: SearchRequest, candidate: Candidate, game_set: str, games: Sequence[str]
) -> SweepPlan:
    settings = candidate.settings(request.start)
    player = Player(settings, games, request.options.repeats, None)
    out = request.out / game_set
    return make_plan(SweepRequest(request.options, out, [player], request.deadline))
