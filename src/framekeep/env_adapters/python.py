"""`py:MODULE:CLASS` and `py:ENTRY_POINT`: an Environment class of your own.

`settings.env` holds the arguments of its constructor.
"""

import inspect
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

from framekeep.env_adapters.protocol import Closes, Environment, Validates
from framekeep.env_adapters.registry import ENTRY_POINTS
from framekeep.env_adapters.versions import fingerprint
from framekeep.shared import user_code
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action, EnvSpec, Observation
from framekeep.shared.settings import Settings


class PortedGame:
    """A user's game. Its prints go to standard error, and its source gives it a version."""

    def __init__(self, game: Environment, version: str) -> None:
        self._game = game
        self._version = version

    @property
    def spec(self) -> EnvSpec:
        spec = self._game.spec
        if isinstance(spec, EnvSpec) and not spec.version:
            return replace(spec, version=self._version)
        return spec

    def reset(self, seed: int) -> Observation:
        with redirect_stdout(sys.stderr):
            return self._game.reset(seed)

    def step(self, action: Action) -> Observation:
        with redirect_stdout(sys.stderr):
            return self._game.step(action)

    def validate(self, action: Action) -> None:
        if isinstance(self._game, Validates):
            with redirect_stdout(sys.stderr):
                self._game.validate(action)

    def close(self) -> None:
        if isinstance(self._game, Closes):
            with redirect_stdout(sys.stderr):
                self._game.close()


def resolve(name: str, settings: Settings) -> list[str]:
    name = user_code.full_name(name)
    _check_arguments(_load(name), settings.env)
    return [name]


def make(name: str, settings: Settings) -> PortedGame:
    game_class = _load(name)
    _check_arguments(game_class, settings.env)
    purpose = f"create {game_class.__name__}"
    game = user_code.run_user_code(purpose, lambda: game_class(**settings.env))
    source = user_code.source_of(game_class)
    return PortedGame(game, fingerprint(source) if source else "")


def _load(name: str) -> type:
    if name.endswith(")"):
        raise UsageError("Give a game's arguments as --set env.NAME=VALUE, not in its name.")
    game_class = user_code.load_class(name, "reset", ENTRY_POINTS)
    if not callable(getattr(game_class, "step", None)):
        raise UsageError(f"{game_class.__name__} has no step method. See docs/porting.md.")
    return game_class


def _check_arguments(game_class: type, arguments: dict[str, Any]) -> None:
    signature = inspect.signature(game_class)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise UsageError(
            f"The env settings do not fit {game_class.__name__}{signature}: {error}. "
            "Give each argument as --set env.NAME=VALUE."
        ) from None
