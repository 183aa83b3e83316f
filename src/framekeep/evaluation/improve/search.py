"""The search. `gepa` picks each round's parent and training games, and keeps the Pareto front.

Its candidates hold only the name of one of ours. It is given no folder, so it stores no pickle.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from framekeep.agent.context.ask import Budget
from framekeep.evaluation.improve import admission
from framekeep.evaluation.improve.candidates import (
    HANDOFF,
    PROMPT,
    START,
    Candidate,
    difference,
    recorded_texts,
)
from framekeep.evaluation.improve.evidence import Evidence
from framekeep.evaluation.improve.journal import Journal, Proposal, SearchEnding, open_journal
from framekeep.evaluation.improve.limits import (
    AdviserThrottle,
    DeadlineReached,
    Limits,
    SearchEnded,
)
from framekeep.evaluation.improve.plays import Played, Plays, PlaySweep, is_failure, overall
from framekeep.evaluation.improve.proposer import Brief, Proposer
from framekeep.evaluation.improve.request import TEST, TRAIN, VALIDATION, SearchRequest
from framekeep.evaluation.improve.result import (
    NEW_TOOL,
    REWORDING,
    HeldOutScores,
    Round,
    SearchResult,
    compared,
    remedy_for,
    write_result,
)
from framekeep.evaluation.report import words
from framekeep.evaluation.review.critic import LOST_AT_HANDOFF, UNLABELLED, Critique, criticise
from framekeep.evaluation.sweep.execute import play_sweep
from framekeep.inspect_tools.toolbox.python.sandbox import sandbox_problem
from framekeep.inspect_tools.toolbox.python.tool_file import parse_tool
from framekeep.memory.lock import write_lock
from framekeep.memory.record import Record
from framekeep.models.kinds import make_model
from framekeep.shared.errors import FramekeepError, RunStopped, UsageError
from framekeep.shared.files import replace_file
from framekeep.shared.secrets import without_secrets

GAMES_IN_A_ROUND = 3
MAX_FRUITLESS = 5
"""Proposals in a row that give nothing new to play."""
_EARLIER_SHOWN = 5
_DIFFERENCE_SHOWN = 3_000
_NAME = "name"


def improve(
    request: SearchRequest, play: PlaySweep = play_sweep, say: Callable[[str], None] = print
) -> SearchResult:
    """Begin or resume the search, test its best candidate, and write the result's files.

    A fault raises FramekeepError, and leaves the test games unplayed.
    """
    with write_lock(request.out):
        journal = open_journal(request)
        ending, limits = journal.ending, (request.max_plays, request.options.max_total_cost)
        if ending and (ending.max_plays, ending.max_total_cost) != limits:
            journal.ending = None
        journal.save(request.out)
        return HarnessSearch(request, journal, play, say).run()


class HarnessSearch:
    """Also `gepa`'s adapter, acceptance criterion and logger."""

    def __init__(
        self, request: SearchRequest, journal: Journal, play: PlaySweep, say: Callable[[str], None]
    ) -> None:
        self._request = request
        self._journal = journal
        self._say = say
        self._limits = Limits(request, journal)
        self._plays = Plays(request, self._limits, play)
        self._candidates = {START: Candidate()}
        self._validated: dict[str, float] = {}
        """The validation score of each candidate that was kept."""
        self._rounds: list[Round] = []
        self._number = 0
        self._games: Sequence[str] = ()
        """The training games of this round."""
        self._trained_on: set[str] = set()
        self._error: Exception | None = None
        self._known_plays = self._last_new_round = 0

    def run(self) -> SearchResult:
        try:
            self._keep(self._candidates[START])
            self._say(f"The start scores {self._validated[START]:.2f} on the validation games.")
            why = self._search()
            self._journal.ending = SearchEnding(
                why=why,
                max_plays=self._request.max_plays,
                max_total_cost=self._request.options.max_total_cost,
            )
            self._journal.save(self._request.out)
            self._say(f"The search has ended: {why}.")
            return self._finish(why, self._test())
        except SearchEnded as limit:
            return self._finish(f"{limit}, before the test games were all played", None)
        except DeadlineReached:
            return self._finish("the deadline is reached", None)
        except UsageError:
            raise  # The folder does not fit the command, so its result is left as it is.
        except FramekeepError as error:
            self._finish(without_secrets(str(error)), None)
            raise

    def _search(self) -> str:
        """Returns why it ended."""
        from gepa.api import optimize

        games = self._request.games
        hooks: dict[str, Any] = {"adapter": self, "acceptance_criterion": self, "logger": self}
        try:
            optimize(
                {_NAME: START},
                [(TRAIN, env) for env in games[TRAIN]],
                [(VALIDATION, env) for env in games[VALIDATION]],
                reflection_minibatch_size=min(GAMES_IN_A_ROUND, len(games[TRAIN])),
                skip_perfect_score=False,
                stop_callbacks=self._before_round,
                seed=self._request.start.seed,
                **hooks,
            )
        except SearchEnded as ended:
            return str(ended)
        raise AssertionError("Only `_before_round` and the limits end gepa's loop.")

    def _test(self) -> HeldOutScores:
        self._limits.testing = True
        best = self._best()
        if best.name not in self._journal.tested:
            self._journal.tested.append(best.name)
            self._journal.save(self._request.out)
        return compared(self._plays.of(self._candidates[START], TEST), self._plays.of(best, TEST))

    def _best(self) -> Candidate:
        """Of equals, the one with most admitted tools, and then the oldest."""
        kept = [self._candidates[name] for name in self._validated]
        return max(
            kept,
            key=lambda each: (self._validated[each.name], len(each.tools)),
            default=self._candidates[START],
        )

    def _finish(self, why: str, test: HeldOutScores | None) -> SearchResult:
        best, start_texts = self._best(), {}
        if best.name != START:
            start_texts = _texts(self._plays.of(self._candidates[START], VALIDATION))
        causes = {k: v for each in self._journal.proposals.values() for k, v in each.causes.items()}
        result = SearchResult(
            best=best.name,
            ended=why,
            test=test,
            validation={
                "start": self._validated.get(START),
                "best": self._validated.get(best.name),
            },
            tested=self._journal.tested,
            causes=dict(Counter(causes.values()).most_common()),
            remedy=remedy_for(causes.values()) if causes else None,
            rounds=self._rounds,
            plays=self._limits.plays,
            dollars={"total": self._limits.spent, **self._limits.dollars},
            games=self._request.games,
            difference=difference(start_texts, best.texts, best.tools),
        )
        write_result(self._request, replace(best, tuned_on=self._tuned_on()), result)
        return result

    # What gepa calls

    def log(self, message: str) -> None:
        """gepa's own account of a round is left out."""

    def _before_round(self, gepa_state: Any) -> bool:
        """Ends the search by raising, as the limits do."""
        if self._error:
            raise self._error
        if len(self._plays) > self._known_plays:
            self._known_plays, self._last_new_round = len(self._plays), self._number
        if sum(each.number > self._last_new_round for each in self._rounds) >= MAX_FRUITLESS:
            raise SearchEnded(f"{MAX_FRUITLESS} proposals in a row gave nothing new to play")
        one_pass = math.ceil(len(self._request.games[TRAIN]) / GAMES_IN_A_ROUND)
        if self._number - self._last_new_round >= 2 * one_pass + MAX_FRUITLESS:
            raise SearchEnded("the training games show nothing more to improve")
        self._number += 1
        return False

    def evaluate(
        self, batch: Sequence[tuple[str, str]], candidate: Mapping[str, str], capture_traces: bool
    ) -> Any:
        from gepa.core.adapter import EvaluationBatch

        games = [env for _, env in batch]
        played = self._plays.of(self._candidates[candidate[_NAME]], batch[0][0], games)
        return EvaluationBatch(games, [game.score for game in played], games)

    def make_reflective_dataset(
        self, candidate: Mapping[str, str], eval_batch: Any, components: Sequence[str]
    ) -> dict[str, Any]:
        self._games = list(dict.fromkeys(eval_batch.trajectories))
        self._trained_on.update(self._games)
        return {}

    def propose_new_texts(
        self, candidate: Mapping[str, str], dataset: Any, components: Sequence[str]
    ) -> dict[str, str]:
        # gepa would swallow an error and ask again, so it is raised before the next round.
        try:
            child = self._child_of(self._candidates[candidate[_NAME]])
        except Exception as error:
            self._error, child = error, None
        return {_NAME: child.name} if child else {}

    def should_accept(self, proposal: Any, state: Any) -> bool:
        """Whether the round's candidate joins those from which parents and the best are chosen."""
        this = self._rounds[-1]
        parent, child = self._candidates[this.parent], self._candidates[this.candidate]
        before, after = (self._plays.of(each, TRAIN, self._games) for each in (parent, child))
        this.training = [overall(before), overall(after)]
        tool, refusal = self._journal.proposals[this.number].edit.tool, ""
        if tool:
            refusal = admission.recovers_nothing(tool, before, after)
        elif overall(after) <= overall(before):
            refusal = "it scores no more on the round's training games"
        if not refusal:
            before, after = (self._plays.of(each, VALIDATION) for each in (parent, child))
            this.validation = [overall(before), overall(after)]
            refusal = admission.loses_overall(before, after) if tool else ""
        if not refusal:
            self._keep(child)
        self._decide(this, refusal)
        return not refusal

    # A round

    def _tuned_on(self) -> list[str]:
        games = self._request.games
        return [*(env for env in games[TRAIN] if env in self._trained_on), *games[VALIDATION]]

    def _keep(self, candidate: Candidate) -> None:
        self._validated[candidate.name] = overall(self._plays.of(candidate, VALIDATION))

    def _decide(self, this: Round, refusal: str) -> None:
        this.kept, this.refusal = not refusal, refusal
        plays = f"{self._limits.plays} of {self._request.max_plays} plays"
        self._say(f"{this.line()} ({plays}, cost {words.dollars(self._limits.spent)})")

    def _child_of(self, parent: Candidate) -> Candidate | None:
        """None if there is nothing to improve, or the proposal is not worth playing."""
        played = self._plays.of(parent, TRAIN, self._games)
        if all(game.perfect for game in played):
            return None
        proposal = self._journal.proposals.get(self._number) or self._propose(parent, played)
        if (proposal.parent, proposal.games) != (parent.name, self._games):
            raise UsageError(
                f"Round {self._number} no longer follows from the runs in {self._request.out}: "
                "they, or gepa, have changed. Restore them, or give another --out."
            )
        edit = proposal.edit
        child = parent.edited(f"round-{self._number}", edit, self._tuned_on())
        child = next((known for known in self._candidates.values() if known == child), child)
        self._candidates[child.name] = child
        changes = difference(_texts(played), edit.texts, [edit.tool] if edit.tool else [])
        this = Round(self._number, parent.name, child.name, proposal.remedy, changes)
        self._rounds.append(this)
        refusal = "it is nothing new" if child.name in self._validated else proposal.refusal
        if refusal:
            self._decide(this, refusal)
        return None if refusal else child

    def _propose(self, parent: Candidate, played: Sequence[Played]) -> Proposal:
        """Ask the critic and the proposer, if the answer could be played, and record it."""
        request = self._request
        self._limits.admit_plays(
            len(played) * request.options.repeats + request.plays_of(VALIDATION)
        )
        critiques = self._critiques(played)
        causes = {
            f"{parent.name} on {env}": critique.cause
            for env, critique in critiques.items()
            if critique.cause != UNLABELLED
        }
        remedy = remedy_for(causes.values())
        if remedy == NEW_TOOL and (problem := sandbox_problem()):
            self._say(f"The failures point to a new tool, which could not run. {problem}.")
            remedy = REWORDING
        evidence = Evidence()
        for number, game in enumerate(played, 1):
            evidence.add(f"Run {number}", game.worst, critiques.get(game.env))
        brief = Brief(_texts(played), evidence, list(map(_told, self._rounds[-_EARLIER_SHOWN:])))
        folder = request.out / "rounds" / str(self._number)
        self._say(f"Round {self._number}: asking the proposer for {remedy}.")
        with contextlib.closing(make_model(request.proposer)) as model:
            throttle = AdviserThrottle(self._limits, "proposer")
            proposer = Proposer(model, Budget(None, request.proposer, throttle))
            if remedy == NEW_TOOL:
                edit = proposer.write_tool(brief, parent.settings(request.start), folder)
            else:
                edit = proposer.reword(brief, _text_at_fault(causes.values()), folder)
        proposal = Proposal(
            parent=parent.name, games=list(self._games), causes=causes, remedy=remedy, edit=edit
        )
        if edit.tool:
            replace_file(folder / f"{parse_tool(edit.tool).name}.toml", edit.tool)
            settings = parent.edited(parent.name, edit).settings(request.start)
            proposal.refusal = admission.fails_to_run(edit.tool, settings, played)
        self._journal.proposals[self._number] = proposal
        self._journal.save(request.out)
        return proposal

    def _critiques(self, played: Sequence[Played]) -> dict[str, Critique]:
        """By game, for those that the candidate failed."""
        settings = self._request.critic
        if settings is None:
            return {}
        failed = {game.env: Path(game.worst.path) for game in played if is_failure(game.worst)}
        throttle = AdviserThrottle(self._limits, "critic")
        with contextlib.closing(make_model(settings)) as model:
            try:
                return {
                    env: criticise(run, model, settings, throttle) for env, run in failed.items()
                }
            except RunStopped as stop:
                raise FramekeepError(f"The critic failed: {stop}") from stop


def _texts(played: Sequence[Played]) -> dict[str, str]:
    with Record(Path(played[0].worst.path)) as record:
        return recorded_texts(record)


def _text_at_fault(causes: Iterable[str]) -> str:
    leading = [cause for cause, _ in Counter(causes).most_common(1)]
    return HANDOFF if leading == [LOST_AT_HANDOFF] else PROMPT


def _told(earlier: Round) -> str:
    """A round as the proposer hears of it: with no score on the validation games."""
    verdict = "Kept" if earlier.kept else f"Refused, as {earlier.refusal}"
    return f"{verdict}:\n{earlier.difference[:_DIFFERENCE_SHOWN] or '(no change)'}"
