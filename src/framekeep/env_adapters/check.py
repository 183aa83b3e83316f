"""Try an environment with random actions, and name what is likely wrong with it."""

import functools
import math
import random
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from framekeep.env_adapters.contract import (
    allowed_actions,
    observation_problem,
    spec_problem,
)
from framekeep.env_adapters.protocol import Closes, Environment, Validates
from framekeep.shared.errors import Refused
from framekeep.shared.game import Action, ActionSpec, EnvSpec, Frame, Observation, Param, State
from framekeep.shared.user_code import describe

_ARGUMENT_TRIES = 50

type Checksum = tuple[tuple[int, ...], int]


class Mistake(Exception):
    """Something that a run could not get past. The message names the likely cause."""


@dataclass(frozen=True)
class Digest:
    """What an observation held at the moment when it was returned."""

    frames: Sequence[Checksum]
    outcome: tuple[Any, ...]


@dataclass
class Trial:
    spec: EnvSpec
    actions: list[Action] = field(default_factory=list)
    seen: list[Digest] = field(default_factory=list)
    """One more than `actions`: the opening screen comes first."""
    score: float | None = None


type Chooser = Callable[[Environment, Observation, Trial], Action | None]
type Check = Callable[[EnvSpec, Observation], None]


def play(env: Environment, seed: int, choose: Chooser, checks: Sequence[Check]) -> Trial:
    """Play until `choose` returns None, then close the environment. Raises Mistake."""
    try:
        trial = _play(env, seed, choose, checks)
    except BaseException:
        with suppress(Mistake):  # A half-started game may fail to close; the first cause counts.
            _close(env)
        raise
    _close(env)
    return trial


def _play(env: Environment, seed: int, choose: Chooser, checks: Sequence[Check]) -> Trial:
    observation = call_game("reset(seed)", lambda: env.reset(seed))
    trial = Trial(_spec(env))
    _record(trial, "reset", observation, checks)
    while action := choose(env, observation, trial):
        earlier, observation = observation, _step(env, action)
        _check_unchanged(earlier, trial.seen[-1])
        trial.actions.append(action)
        _record(trial, f"step({action.name})", observation, checks)
    if _spec(env) != trial.spec:
        raise Mistake("`spec` changed during play. Narrow the actions with `available`.")
    return trial


def _close(env: Environment) -> None:
    if isinstance(env, Closes):
        call_game("close()", env.close)


def random_action(
    env: Environment, declared: ActionSpec, frame: Frame, rng: random.Random
) -> Action | None:
    """The action with arguments that the environment accepts, if some can be found."""
    for _ in range(_ARGUMENT_TRIES):
        given = [p for p in declared.params if not _left_out(p, rng)]
        action = Action(declared.name, {p.name: _argument(p, frame, rng) for p in given})
        try:
            if isinstance(env, Validates):
                env.validate(action)
        except Refused:
            continue
        except (Exception, SystemExit) as error:
            raise Mistake(f"validate raised {describe(error)}. Raise Refused instead.") from error
        return action
    return None


def _left_out(param: Param, rng: random.Random) -> bool:
    return param.optional and param.default is None and rng.random() < 0.5


def _argument(param: Param, frame: Frame, rng: random.Random) -> Any:
    if param.default is not None:
        return param.default
    if param.example is not None:
        return param.example
    if param.items:
        return [_value(param, frame, rng) for _ in range(max(1, param.items[0]))]
    return _value(param, frame, rng)


def _value(param: Param, frame: Frame, rng: random.Random) -> Any:
    if param.kind == "x":
        return rng.randrange(frame.shape[1])
    if param.kind == "y":
        return rng.randrange(frame.shape[0])
    if param.kind == "boolean":
        return rng.random() < 0.5
    if param.kind == "text":
        return rng.choice(param.choices or ["a"])
    low = min(0, param.maximum or 0) - 1 if param.minimum is None else param.minimum
    high = max(0, low) + 1 if param.maximum is None else param.maximum
    return rng.randint(int(low), int(high)) if param.kind == "integer" else rng.uniform(low, high)


def _spec(env: Environment) -> EnvSpec:
    spec = call_game("Reading `spec`", lambda: env.spec)
    if problem := call_game("Reading `spec`", lambda: spec_problem(spec)):
        raise Mistake(f"{problem}.")
    return spec


def _step(env: Environment, action: Action) -> Observation:
    hint = (
        " It must handle every action that `spec.actions` declares, by `action.name` "
        "and with the declared `action.args`, where an optional one may be missing."
    )
    return call_game(f"step({action.name})", lambda: env.step(action), hint)


def call_game[T](what: str, code: Callable[[], T], hint: str = "") -> T:
    """Run code that calls the game or reads its data. Whatever it raises becomes a Mistake."""
    try:
        return code()
    except Mistake:
        raise
    except (Exception, SystemExit) as error:
        raise Mistake(f"{what} failed: {describe(error).rstrip('.')}.{hint}") from error


def _record(trial: Trial, source: str, observation: Observation, checks: Sequence[Check]) -> None:
    if problem := call_game(
        f"Reading what {source} returned", lambda: observation_problem(trial.spec, observation)
    ):
        raise Mistake(f"After {source}, {problem}.")
    for check in checks:
        check(trial.spec, observation)
    trial.score = observation.score
    outcome = (observation.state, observation.levels_completed, observation.score)
    trial.seen.append(Digest(_checksums(observation), outcome))


def _check_unchanged(earlier: Observation, seen: Digest) -> None:
    if _checksums(earlier) != seen.frames:
        raise Mistake(
            "A frame changed after it was returned, so the game reuses a buffer. "
            "Return frame.copy(), in a new list."
        )


def _checksums(observation: Observation) -> list[Checksum]:
    return [(frame.shape, zlib.crc32(frame.tobytes())) for frame in observation.frames]


SHORT_STEPS = 20
LONG_SECONDS = 4.0
_MIN_PLAYS = 2
_MAX_PLAYS = 6
_MAX_LONG_PLAYS = 10
_MAX_LONG_ACTIONS = 2_000
"""As many as a run has by default."""


@dataclass
class CheckReport:
    problems: list[str] = field(default_factory=list)
    """Mistakes that would end a run or spoil its record."""
    warnings: list[str] = field(default_factory=list)
    """What may be meant, or could not be checked."""
    actions_played: int = 0
    longest_play: int = 0
    """How far into the game the check looked, in actions."""

    @property
    def ok(self) -> bool:
        return not self.problems


def check_environment(
    make: Callable[[], Environment],
    *,
    seed: int = 0,
    steps: int = SHORT_STEPS,
    seconds: float | None = None,
) -> CheckReport:
    """Play fresh environments from `make` (a class will do) with random actions.

    First come two or more plays of up to `steps` actions, and then longer ones for about `seconds`:
    by default 4, or none where `steps` is changed. Each play is repeated, to see that the seed and
    the actions decide what happens.
    """
    if seconds is None:
        seconds = LONG_SECONDS if steps == SHORT_STEPS else 0
    report = CheckReport()
    player = _RandomPlayer(seed)
    trials: list[Trial] = []

    def try_once(steps: int, seconds: float = math.inf) -> None:
        trial = play(make(), seed, player.chooser(steps, seconds), _TURN_CHECKS)
        trials.append(trial)
        report.actions_played += len(trial.actions)
        report.longest_play = max(report.longest_play, len(trial.actions))
        call_game("Reading `spec`", lambda: check_spec(trial.spec))
        if trial.spec.replayable:
            check_replay(make(), seed, trial)

    try:
        while len(trials) < _MIN_PLAYS or (len(trials) < _MAX_PLAYS and _untried(trials)):
            try_once(steps)
        deadline = time.monotonic() + seconds
        most = min(_MAX_LONG_ACTIONS, trials[0].spec.max_actions or _MAX_LONG_ACTIONS)
        for _ in range(_MAX_LONG_PLAYS):
            left = deadline - time.monotonic()
            if trials[0].spec.still or left <= 0 or report.actions_played >= _MAX_LONG_ACTIONS:
                break
            try_once(most, left / 2)  # The other half is for the repeat.
    except Mistake as mistake:
        report.problems.append(str(mistake))
        return report
    for check in _WARNING_CHECKS:
        report.warnings += check(trials)
    return report


class _RandomPlayer:
    """Plays whichever allowed action it has played least."""

    def __init__(self, seed: int) -> None:
        self._rng = random.Random(seed)
        self._played: Counter[str] = Counter()

    def chooser(self, steps: int, seconds: float) -> Chooser:
        """For one play, which ends after this many actions or this long after its first."""
        began = functools.cache(time.monotonic)

        def choose(env: Environment, observation: Observation, trial: Trial) -> Action | None:
            over = len(trial.actions) >= steps or time.monotonic() - began() > seconds
            return None if over else self._choose(env, observation, trial)

        return choose

    def _choose(self, env: Environment, observation: Observation, trial: Trial) -> Action | None:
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
    for action in spec.actions:
        if action.name == spec.refusal_action and any(param.required for param in action.params):
            raise Mistake(f"The refusal_action {action.name} needs arguments. Give them defaults.")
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


_TURN_CHECKS = (check_can_move, check_text)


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
    if 0 < baselines < (levels or 0):
        yield (
            f"`spec.baselines` covers {baselines} of {levels} levels, so those levels will be "
            "scored and the game will not. Give a baseline for each level."
        )
    elif baselines and levels != baselines:
        yield (
            f"`spec.baselines` covers {baselines} levels, and `spec.levels` is {levels}. The score "
            f"follows the baselines; declare levels={baselines} to tell the player the same."
        )


_WARNING_CHECKS = (
    check_all_tried,
    check_actions_matter,
    check_scored,
    check_levels,
    check_replayable,
)


def _untried(trials: Sequence[Trial]) -> list[str]:
    played = {action.name for trial in trials for action in trial.actions}
    return [action.name for action in trials[0].spec.actions if action.name not in played]
