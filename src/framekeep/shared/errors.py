"""The errors that reach a user or a player, and the reasons for which a run ends."""

import difflib
import importlib
from collections.abc import Iterable
from enum import StrEnum
from types import ModuleType


class FramekeepError(Exception):
    """A failure whose message is one line that names the cause and the fix (exit status 1)."""


class UsageError(FramekeepError):
    """A wrong call: an unknown name, a bad setting, a missing key or extra (exit status 2)."""


class Refused(FramekeepError):
    """A tool call that did nothing. The player reads the message, so it says what is valid.

    `cause` is a short key under which reports count refusals.
    """

    def __init__(self, message: str, cause: str = "bad_arguments") -> None:
        super().__init__(message)
        self.cause = cause


class Failed(Refused):
    """A tool call that ran and went wrong. What it recorded, such as a model's usage, is kept."""


class EndReason(StrEnum):
    """Why a run stopped."""

    # The game ended it.
    WIN = "win"
    GAME_OVER = "game_over"
    FINISHED = "finished"
    # A limit ended it, or the player had nothing left to play.
    MAX_ACTIONS = "max_actions"
    MAX_LEVEL_ACTIONS = "max_level_actions"
    MAX_TOKENS = "max_tokens"
    MAX_COST = "max_cost"
    MAX_TIME = "max_time"
    MAX_IDLE_CALLS = "max_idle_calls"
    MAX_ARGUMENT_BYTES = "max_argument_bytes"
    NO_TOOL_CALLS = "no_tool_calls"
    BAD_CALLS = "bad_calls"
    PLAYER_DONE = "player_done"
    # It is waiting: for its player to come back, or for a higher limit on its sweep.
    PAUSED = "paused"
    MAX_TOTAL_COST = "max_total_cost"
    DEADLINE = "deadline"
    # Something went wrong.
    INTERRUPTED = "interrupted"
    AUTH = "auth"
    QUOTA = "quota"
    MODEL_ERROR = "model_error"
    CONTEXT_TOO_SMALL = "context_too_small"
    REPLAY_REFUSED = "replay_refused"
    ENVIRONMENT_ERROR = "environment_error"
    SCORECARD_CLOSED = "scorecard_closed"
    DISK_FULL = "disk_full"
    CRASHED = "crashed"

    @property
    def final(self) -> bool:
        """Whether the game itself is over, so that there is nothing to resume."""
        return self in (EndReason.WIN, EndReason.GAME_OVER, EndReason.FINISHED)

    @property
    def waiting(self) -> bool:
        """Whether the run goes on as it is, once its player or its sweep lets it."""
        return self in (EndReason.PAUSED, EndReason.MAX_TOTAL_COST, EndReason.DEADLINE)

    @property
    def failed(self) -> bool:
        """Whether a fault stopped the run, rather than the game, a limit or the player."""
        return self in (
            EndReason.INTERRUPTED,
            EndReason.AUTH,
            EndReason.QUOTA,
            EndReason.MODEL_ERROR,
            EndReason.CONTEXT_TOO_SMALL,
            EndReason.REPLAY_REFUSED,
            EndReason.ENVIRONMENT_ERROR,
            EndReason.SCORECARD_CLOSED,
            EndReason.DISK_FULL,
            EndReason.CRASHED,
        )


class RunStopped(FramekeepError):
    """Ends the run for a named reason. A model, a host or an environment may raise it."""

    def __init__(self, reason: EndReason, message: str = "") -> None:
        super().__init__(message)
        self.reason = reason

    def __reduce__(self) -> tuple[type["RunStopped"], tuple[EndReason, str]]:
        return RunStopped, (self.reason, str(self))


def unknown(what: str, name: str, known: Iterable[str], otherwise: str = "") -> str:
    """A message for a name that is not one of `known`.

    It names the nearest one. Where none is near it says `otherwise`, or else lists them all.
    """
    names = list(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    otherwise = otherwise or f"Choose from: {', '.join(names)}."
    hint = f"Did you mean {nearest[0]}?" if nearest else otherwise
    return f"Unknown {what} {name[:80]!r}. {hint}"


def require(module: str, extra: str) -> ModuleType:
    """Import a module that an optional extra provides, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UsageError(
            f"This needs the {extra!r} extra ({error}). "
            f'In the Framekeep folder, run: pip install ".[{extra}]" (or: uv sync --extra {extra})'
        ) from error
