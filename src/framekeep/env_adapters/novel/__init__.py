"""Generated games (`novel:SEED`), which no model has seen."""

import re
from dataclasses import replace

from framekeep.env_adapters.arc.options import read_options
from framekeep.env_adapters.arc.rules import SPEC, EngineGame
from framekeep.env_adapters.demo import BASELINE_SOURCE
from framekeep.env_adapters.demo.board import KEYS
from framekeep.env_adapters.demo.engine import start_game
from framekeep.env_adapters.novel.game import novel_game
from framekeep.env_adapters.novel.mechanics import GOALS, MOVEMENTS, OTHERS
from framekeep.env_adapters.novel.mechanics.seals import SEALS
from framekeep.env_adapters.protocol import Environment
from framekeep.shared.errors import UsageError
from framekeep.shared.settings import Settings

REVISION = 2
"""Raise it when any seed's game changes in a rule, a level or a pixel."""
VERSION = f"{REVISION}.{len(MOVEMENTS) + len(OTHERS) + len(GOALS) + len(SEALS)}"
"""The generator's version. A mechanic that is added changes it too."""
SPLITS = {"train": "10000-19999", "validation": "1000-1049", "test": "2000-2099"}
MAX_DIGITS = 40
MAX_GAMES = 10_000
ACTIONS = tuple(
    replace(action, description="a direction") if action.name in KEYS else action
    for action in SPEC.actions
)
"""Most games shuffle the directions, so no game's keys are said to have one."""


def resolve(name: str, settings: Settings) -> list[str]:
    """The seeds that `name` stands for: one, a range with both ends, or a split."""
    read_options(settings)
    seed = f"([0-9]{{1,{MAX_DIGITS}}})"
    match = re.fullmatch(f"{seed}(?:-{seed})?", SPLITS.get(name, name))
    if not match:
        raise UsageError(
            f"{'novel:' + name!r:.100} names no games. Write novel:SEED or novel:FIRST-LAST, with "
            f"whole numbers from 0 of at most {MAX_DIGITS} digits, or one of "
            f"{', '.join(f'novel:{split}' for split in SPLITS)}."
        )
    first, last = int(match[1]), int(match[2] or match[1])
    if last < first:
        raise UsageError(f"novel:{name} runs backwards. Write novel:{last}-{first}.")
    if last - first >= MAX_GAMES:
        raise UsageError(
            f"novel:{name} is {last - first + 1:,} games. A range holds at most {MAX_GAMES:,}."
        )
    return [str(each) for each in range(first, last + 1)]


def make(name: str, settings: Settings) -> Environment:
    """A seed's game, with a shortest solution of each level as its baseline."""
    game = novel_game(int(name))
    levels = game.levels
    spec = replace(
        SPEC,
        actions=ACTIONS,
        baselines=[len(level.solution) for level in levels],
        baseline_source=BASELINE_SOURCE,
        version=VERSION,
        details={
            "mechanics": [mechanic.name() for mechanic in game.rules.mechanics],
            "goal": game.rules.goal.name(),
            "seal": game.rules.seal.name(),
        },
    )
    engine = EngineGame(lambda _seed: start_game("novel", levels, levels[0].draw_progress), spec)
    return read_options(settings).rendered(engine)


def describe(name: str) -> str:
    """A game's rules in words. No tool of a player reaches this."""
    return "\n".join([f"novel:{name}, generator {VERSION}", *novel_game(int(name)).describe()])
