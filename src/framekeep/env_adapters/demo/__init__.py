"""The bundled games (`demo:NAME`), which need no download."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from framekeep.env_adapters.arc.options import read_options
from framekeep.env_adapters.arc.rules import SPEC, EngineGame
from framekeep.env_adapters.demo import fireflies, glacier, prism
from framekeep.env_adapters.demo.engine import start_game
from framekeep.env_adapters.demo.puzzle import Puzzle, shortest_solution
from framekeep.env_adapters.protocol import Environment
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.settings import Settings

GAMES = {
    "glacier": "A penguin on a frozen lake, played with four keys.",
    "prism": "A bench of lights and mirrors, played by clicking.",
    "fireflies": "A marsh at night, played with four keys and a long memory.",
}
LEVELS: dict[str, Sequence[Puzzle[Any]]] = {
    "glacier": glacier.LEVELS,
    "prism": prism.LEVELS,
    "fireflies": fireflies.LEVELS,
}
BASELINE_SOURCE = "shortest solution"
VERSION = "1"
"""Raise it when a rule, a level or a drawing changes."""


def list_games(settings: Settings) -> dict[str, str]:
    return GAMES


def resolve(name: str, settings: Settings) -> list[str]:
    """The bundled games that `name` stands for."""
    read_options(settings)
    if name == "all":
        return list(GAMES)
    if name not in GAMES:
        raise UsageError(unknown("game", f"demo:{name}", [f"demo:{n}" for n in [*GAMES, "all"]]))
    return [name]


def make(name: str, settings: Settings) -> Environment:
    """A bundled game, with a shortest solution of each level as its baseline."""
    levels = LEVELS[name]
    spec = replace(
        SPEC,
        baselines=[len(shortest_solution(level)) for level in levels],
        baseline_source=BASELINE_SOURCE,
        version=VERSION,
    )
    return read_options(settings).rendered(EngineGame(lambda _seed: start_game(name, levels), spec))
