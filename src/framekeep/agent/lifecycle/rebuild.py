"""Playing a record again on a fresh environment, and finding where the two differ."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from framekeep.agent.game import checked, environment_errors, spec_of
from framekeep.env_adapters.protocol import Closes, Environment
from framekeep.env_adapters.registry import make_environment
from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Frame, Observation, Turn
from framekeep.shared.game_clock import game_time
from framekeep.shared.progress import counted
from framekeep.shared.secrets import HIDDEN
from framekeep.shared.settings import Settings


@dataclass(frozen=True)
class Difference:
    turn: int
    what: str
    animation_only: bool = False
    """The turn ends on the same screen and in the same state."""

    def __str__(self) -> str:
        return f"turn {self.turn}: {self.what}"


@contextlib.contextmanager
def opened(name: str, settings: Settings) -> Iterator[Environment]:
    """The environment with this full name, closed afterwards."""
    if key := next((key for key, value in settings.env.items() if HIDDEN in str(value)), None):
        raise UsageError(
            f"env.{key} is {HIDDEN} in the run's record, as it may be a key, and the game needs "
            f"its value. Give the run's env settings again, as in --set env.{key}=VALUE, to "
            "`framekeep run`, `start`, `verify` or `fork`."
        )
    with game_time():
        env = make_environment(name, settings)
    try:
        yield env
    finally:
        # All is recorded by now, and a game that failed half set up must not hide why.
        with contextlib.suppress(Exception, SystemExit), game_time():
            if isinstance(env, Closes):
                env.close()


def replay(
    env: Environment, record: Record, opening: Observation, last: int
) -> Iterator[Difference]:
    """Play the record's actions up to turn `last` on an environment that has just been reset."""
    observation, spec = opening, spec_of(env)
    for turn in counted("Replaying", record.turns(0, last), last):
        if turn.action is not None:
            with environment_errors():
                observation = env.step(turn.action)
        if found := _compare(turn, record.frames(turn.number), checked(spec, observation)):
            yield found


def _compare(turn: Turn, stored: Sequence[Frame], fresh: Observation) -> Difference | None:
    if not np.array_equal(stored[-1], fresh.frames[-1]):
        return Difference(turn.number, f"frame {len(stored) - 1}, the last, differs")
    for field in ("state", "levels_completed", "score"):
        then, now = getattr(turn, field), getattr(fresh, field)
        if then != now:
            return Difference(turn.number, f"{field} is {then} in the record and {now} now")
    if len(stored) != len(fresh.frames):
        counts = f"{len(stored)} frames in the record and {len(fresh.frames)} now"
        return Difference(turn.number, counts, animation_only=True)
    for index, (then, now) in enumerate(zip(stored[:-1], fresh.frames, strict=False)):
        if not np.array_equal(then, now):
            return Difference(turn.number, f"frame {index} differs", animation_only=True)
    return None
