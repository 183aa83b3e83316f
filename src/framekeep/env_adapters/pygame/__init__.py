"""`pygame:FILE.py`: an unmodified pygame program, played headless in a child process.

`game` runs in Framekeep's process; `child`, `clock` and `devices` run in the game's.
`wire` holds what passes between them.
"""

import importlib.util
from pathlib import Path

from framekeep.env_adapters.pygame.game import PygameGame, PygameOptions
from framekeep.shared.errors import UsageError, require
from framekeep.shared.files import expanded
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options


def resolve(name: str, settings: Settings) -> list[str]:
    file = str(expanded(name).resolve())
    make(file, settings)
    return [file]


def make(name: str, settings: Settings) -> PygameGame:
    options = parse_options(PygameOptions, settings.env, "env.")
    if not Path(name).is_file():
        raise UsageError(f"There is no file {name}. Name the script that starts the game.")
    if importlib.util.find_spec("pygame") is None:  # Only the child imports it.
        require("pygame", "pygame")
    return PygameGame(Path(name), options)
