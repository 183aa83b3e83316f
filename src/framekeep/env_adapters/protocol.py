"""The Environment protocol: all that a game must do to be played."""

from typing import Protocol, runtime_checkable

from framekeep.shared.game import Action, EnvSpec, Frame, Observation, Turn


@runtime_checkable
class Environment(Protocol):
    """A game. It need not inherit from this class, and `validate` and `close` may be left out.

    Only the controller calls it, from one thread: `reset` once, then `step` with actions that
    are declared in `spec`, available now and valid. Anything that `reset` or `step` raises ends
    the run with the reason `environment_error`, and the record is kept.
    """

    @property
    def spec(self) -> EnvSpec:
        """What the environment declares. It is read after `reset`, and does not change."""
        ...

    def reset(self, seed: int) -> Observation:
        """Start the game from its beginning and return the opening screen."""
        ...

    def step(self, action: Action) -> Observation:
        """Play one action and return every frame that it drew."""
        ...


@runtime_checkable
class Validates(Protocol):
    """An environment with rules for arguments that a `Param` cannot state."""

    def validate(self, action: Action) -> None:
        """Raise `Refused` if the action is never valid. Called for a whole plan before it runs."""
        ...


@runtime_checkable
class Cautious(Protocol):
    """An environment with actions after which the player should look before it goes on."""

    def reason_to_look(self, action: Action) -> str | None:
        """Why a plan stops after this action, if it does. It depends on the action alone."""
        ...


@runtime_checkable
class Closes(Protocol):
    """An environment that holds a process, a browser or a connection."""

    def close(self) -> None:
        """Release it. Called once, also after a failure."""
        ...


@runtime_checkable
class Remote(Protocol):
    """An environment that lives on a server, and so outlasts our process."""

    def reattach(self, latest: Turn, screen: Frame, pending: Action | None) -> Observation | None:
        """Take up a recorded run, in place of `reset`. `latest.server` holds its address.

        `pending` was being sent when the process died. Return its observation if it is to count
        as played, or None if it is known not to have landed.
        """
        ...

    def explain(self, reasoning: str) -> None:
        """Hear what the player said before its next actions."""
        ...
