"""Try an environment with random actions, and name what is likely wrong with it."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real

from framekeep.env_adapters.contract import allowed_actions
from framekeep.env_adapters.protocol import Environment
from framekeep.env_adapters.trial import Mistake, Trial, call_game, play, random_action
from framekeep.shared.game import Action, EnvSpec, Observation, State

_MIN_PLAYS = 2
_MAX_PLAYS = 6


@dataclass
class CheckReport:
    problems: list[str] = field(default_factory=list)
    """Mistakes that would end a run or spoil its record."""
    warnings: list[str] = field(default_factory=list)
    """What may be meant, or could not be checked."""
    actions_played: int = 0

    @property
    def ok(self) -> bool:
        return not self.problems


def check_environment(
    make: Callable[[], Environment], *, seed: int = 0, steps: int = 20
) -> CheckReport:
    """Play fresh environments from `make` (a class will do) for up to `steps` actions each.

    There are at least two plays, and more while a declared action is untried. Each is then
    repeated, to see that the seed and the actions decide what happens.
    """
    report = CheckReport()
    player = _RandomPlayer(seed, steps)
    trials: list[Trial] = []
    try:
        while len(trials) < _MIN_PLAYS or (len(trials) < _MAX_PLAYS and _untried(trials)):
            trials.append(play(make(), seed, player.choose, _EVERY_TURN))
            report.actions_played += len(trials[-1].actions)
            call_game("Reading `spec`", lambda: check_spec(trials[-1].spec))
            if trials[-1].spec.replayable:
                check_replay(make(), seed, trials[-1])
    except Mistake as mistake:
        report.problems.append(str(mistake))
        return report
    for check in _DOUBTS:
        report.warnings += check(trials)
    return report


class _RandomPlayer:
    """Plays whichever allowed action it has played least."""

    def __init__(self, seed: int, steps: int) -> None:
        self._rng = random.Random(seed)
        self._steps = steps
        self._played: Counter[str] = Counter()

    def choose(self, env: Environment, observation: Observation, trial: Trial) -> Action | None:
        if len(trial.actions) >= self._steps:
            return None
        allowed = allowed_actions(trial.spec, observation)
        for declared in sorted(allowed, key=lambda a: (self._played[a.name], self._rng.random())):
            if action := random_action(env, declared, observation.frames[-1], self._rng):
                self._played[action.name] += 1
                return action
        return None


# Problems


def check_spec(spec: EnvSpec) -> None:
    if not isinstance(spec.objective, str) or not spec.objective.strip():
        raise Mistake("`spec.objective` is empty. Tell the player in a sentence what to aim for.")
    if spec.refusal_action not in (None, *(action.name for action in spec.actions)):
        raise Mistake(f"`spec.actions` does not declare the refusal_action {spec.refusal_action}.")
    if not isinstance(spec.levels, Integral | None):
        raise Mistake(f"`spec.levels` is {spec.levels!r}, not a whole number.")
    if not all(isinstance(count, Real) and count > 0 for count in spec.baselines):
        raise Mistake("`spec.baselines` must hold a positive number of actions for each level.")


def check_can_move(spec: EnvSpec, observation: Observation) -> None:
    if observation.state is State.PLAYING and not allowed_actions(spec, observation):
        raise Mistake(
            "The state is PLAYING, yet `available` is empty. "
            "Leave it as None to allow every action, or end the game."
        )


def check_text(spec: EnvSpec, observation: Observation) -> None:
    if not isinstance(observation.text, str):
        raise Mistake(f"`text` is {type(observation.text).__name__}, not a string.")


def check_replay(env: Environment, seed: int, first: Trial) -> None:
    def same_action(_env: Environment, _last: Observation, again: Trial) -> Action | None:
        turn = len(again.actions)
        if again.seen[turn] != first.seen[turn]:
            what = "frames" if again.seen[turn].frames != first.seen[turn].frames else "outcome"
            raise Mistake(
                f"The same seed and actions gave different {what} at turn {turn}. Draw all "
                "randomness from the seed, read no clock and keep no state between games; "
                "or declare replayable=False."
            )
        return first.actions[turn] if turn < len(first.actions) else None

    play(env, seed, same_action, ())


_EVERY_TURN = (check_can_move, check_text)


# Warnings


def check_all_tried(trials: Sequence[Trial]) -> Iterator[str]:
    if names := _untried(trials):
        yield f"These declared actions were never played, so are unchecked: {', '.join(names)}."


def check_actions_matter(trials: Sequence[Trial]) -> Iterator[str]:
    first = trials[0]
    if first.spec.still:
        return
    if any(trial.actions != first.actions for trial in trials) and all(
        trial.seen == first.seen for trial in trials
    ):
        yield (
            "Different actions led to the very same frames. "
            "Does step compare `action.name` with the names that `spec.actions` declares?"
        )


def check_scored(trials: Sequence[Trial]) -> Iterator[str]:
    if len(trials[0].spec.baselines) == 0 and all(trial.score is None for trial in trials):
        yield "No play ended with a score, so runs may have none."


def check_replayable(trials: Sequence[Trial]) -> Iterator[str]:
    if not trials[0].spec.replayable:
        yield "It is declared not replayable, so a run cannot be rebuilt, verified or forked."


def check_levels(trials: Sequence[Trial]) -> Iterator[str]:
    levels, baselines = trials[0].spec.levels, len(trials[0].spec.baselines)
    if baselines and levels != baselines:
        yield (
            f"`spec.baselines` covers {baselines} levels, and `spec.levels` is {levels}. The score "
            f"follows the baselines; declare levels={baselines} to tell the player the same."
        )


_DOUBTS = (check_all_tried, check_actions_matter, check_scored, check_levels, check_replayable)


def _untried(trials: Sequence[Trial]) -> list[str]:
    played = {action.name for trial in trials for action in trial.actions}
    return [action.name for action in trials[0].spec.actions if action.name not in played]
