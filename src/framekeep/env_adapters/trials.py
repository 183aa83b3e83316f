"""One play of an environment outside any run, for `check`, and the random player of such plays."""

import functools
import random
import time
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from framekeep.env_adapters.contract import allowed_actions, observation_problem, spec_problem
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
    state: State
    levels_completed: int
    score: float | None


@dataclass
class Trial:
    spec: EnvSpec
    actions: list[Action] = field(default_factory=list)
    seen: list[Digest] = field(default_factory=list)
    """One more than `actions`: the opening screen comes first."""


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
    outcome = (observation.state, int(observation.levels_completed), observation.score)
    trial.seen.append(Digest(_checksums(observation), *outcome))


def _check_unchanged(earlier: Observation, seen: Digest) -> None:
    if _checksums(earlier) != seen.frames:
        raise Mistake(
            "A frame changed after it was returned, so the game reuses a buffer. "
            "Return frame.copy(), in a new list."
        )


def _checksums(observation: Observation) -> list[Checksum]:
    return [(frame.shape, zlib.crc32(frame.tobytes())) for frame in observation.frames]


class RandomPlayer:
    """Plays whichever allowed action it has played least, but restarts only once unless it must."""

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
        for declared in sorted(allowed_actions(trial.spec, observation), key=self._rank):
            if action := random_action(env, declared, observation.frames[-1], self._rng):
                self._played[action.name] += 1
                return action
        return None

    def _rank(self, action: ActionSpec) -> tuple[bool, int, float]:
        played = self._played[action.name]
        return action.restarts and played > 0, played, self._rng.random()
