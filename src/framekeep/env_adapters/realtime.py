"""What a game needs in order to go on while its player thinks."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from pydantic import BaseModel, Field

from framekeep.shared.game import Action

IDLE = "(idle)"
"""The action that lets `steps` pass without a command. Only the harness plays it."""


@dataclass(frozen=True)
class Pace:
    step_rate: float
    """Steps in a second of game time."""
    speed: float
    """Seconds of game time in a second of the player's."""
    max_wait: float
    """The most game time that passes in one wait."""


class RealTimeOptions(BaseModel):
    """The `env.` settings that these games share. docs/environments.md explains each."""

    realtime: float = Field(0, ge=0, le=100)
    max_wait: float = Field(5, gt=0, le=60)
    hold_keys: bool = False

    @property
    def keeps_keys(self) -> bool:
        return self.hold_keys and self.realtime > 0

    @property
    def keys_when_idle(self) -> str:
        return "the keys of your last action stay down" if self.hold_keys else "no key is down"

    def pace(self, step_rate: float) -> Pace | None:
        return Pace(step_rate, self.realtime, self.max_wait) if self.realtime else None

    def explained(self, objective: str, when_idle: str) -> str:
        """The objective, followed in real time by how time passes."""
        if not self.realtime:
            return objective
        return (
            f"{objective}\n\nThe game does not wait for you. Each second between two calls of "
            f"`play` is {self.realtime:g} s of game time, up to {self.max_wait:g} s a wait, which "
            f"passes before your next action. With nothing queued, {when_idle}."
        )


@runtime_checkable
class RealTime(Protocol):
    """An environment whose `step` also takes IDLE. It never reads a clock itself."""

    pace: Pace | None
    """None where the game waits for its player. It is read after `reset`."""

    def steps_of(self, action: Action) -> int:
        """How long the action lasts."""
        ...
