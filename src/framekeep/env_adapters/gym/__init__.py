"""`gym:ID`: any Gymnasium environment that renders RGB arrays.

The other modules here import Gymnasium, so they are loaded only once it is known to be installed.
"""

import importlib
import os
import sys
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, FiniteFloat

from framekeep.env_adapters.realtime import RealTimeOptions
from framekeep.shared.errors import UsageError, require
from framekeep.shared.settings import Settings
from framekeep.shared.user_code import describe
from framekeep.shared.validation import CommaSeparated, parse_options

if TYPE_CHECKING:
    from framekeep.env_adapters.gym.game import GymGame

MAX_HOLD = 60
# Most environments draw with pygame, which would greet, open devices and swallow signals.
_QUIET_SDL = {
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_NO_SIGNAL_HANDLERS": "1",
}


class GymOptions(RealTimeOptions):
    """The `env.` settings. docs/environments.md explains each."""

    hold: int = Field(1, ge=1, le=MAX_HOLD)
    max_change: float = Field(0.25, gt=0, le=1)
    names: Annotated[list[str], CommaSeparated] = Field(default_factory=list)
    objective: str = ""
    show_reward: bool = True
    show_steps: bool = False
    second_view: dict[Literal["azimuth", "elevation", "distance"], FiniteFloat] | None = None
    kwargs: dict[str, Any] = Field(default_factory=dict)
    step_rate: float | None = Field(None, gt=0, le=1000)
    rest_action: str | None = None
    min_confidence: float = Field(0, ge=0, le=1)


def resolve(name: str, settings: Settings) -> list[str]:
    parse_options(GymOptions, settings.env, "env.")
    module, colon, _ = name.rpartition(":")
    return [module + colon + _register(name)]


def make(name: str, settings: Settings) -> "GymGame":
    options = parse_options(GymOptions, settings.env, "env.")
    env_id = _register(name)
    import gymnasium

    from framekeep.env_adapters.gym.game import GymGame

    try:
        with redirect_stdout(sys.stderr):
            env = gymnasium.make(
                env_id, render_mode="rgb_array", disable_env_checker=True, **options.kwargs
            )
    except Exception as error:
        raise UsageError(f"Gymnasium could not make {env_id}: {describe(error)}") from error
    return GymGame(env, options, strict=settings.strict_controls)


def _register(name: str) -> str:
    """Import whatever registers the environment, and return its id with the version."""
    for variable, value in _QUIET_SDL.items():
        os.environ.setdefault(variable, value)
    gymnasium = require("gymnasium", "gym")
    module, _, env_id = name.rpartition(":")
    if module:
        try:
            with redirect_stdout(sys.stderr):
                importlib.import_module(module)
        except Exception as error:
            raise UsageError(f"Could not import {module}: {describe(error)}") from error
    if env_id not in gymnasium.registry:
        _register_extras()
    registration = gymnasium.envs.registration
    try:
        namespace, base, version = registration.parse_env_id(env_id)
        if version is None:
            version = registration.find_highest_version(namespace, base)
        return str(gymnasium.spec(registration.get_env_id(namespace, base, version)).id)
    except gymnasium.error.Error as error:
        raise UsageError(
            f"Gymnasium has no {env_id[:80]!r}: {' '.join(str(error).split())} "
            "Where a package registers it, write gym:PACKAGE:ID."
        ) from None


def _register_extras() -> None:
    """Import Atari and MiniGrid, if they are installed, which registers their environments."""
    with suppress(ImportError):
        ale = importlib.import_module("ale_py")
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    with suppress(ImportError):
        importlib.import_module("minigrid")
