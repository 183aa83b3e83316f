"""The `arc-agi` toolkit, kept from our environment variables and our standard output."""

import contextlib
import functools
import logging
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from arcengine import ARCBaseGame, FrameDataRaw

from framekeep.shared.errors import FramekeepError


class _FirstWarning(logging.Handler):
    """The toolkit logs a failure and returns None. This keeps the cause."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.logger = logging.Logger("arc_agi")
        self.logger.addHandler(self)
        self.text = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.text = self.text or " ".join(record.getMessage().split())[:300]


@contextlib.contextmanager
def _environment(**variables: str) -> Iterator[None]:
    saved = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - saved.keys():
            del os.environ[name]
        os.environ.update(saved)


@functools.cache
def load(name: str) -> Any:
    """One of the toolkit's classes. Its import would read ./.env, and log to standard output."""
    with _environment(PYTHON_DOTENV_DISABLED="1"):
        import arc_agi

        found = getattr(arc_agi, name)
    logging.getLogger("arc_agi.scorecard").disabled = True
    return found


def start_local(
    metadata: dict[str, Any], folder: Path, seed: int
) -> tuple[ARCBaseGame, FrameDataRaw]:
    """Load a game from its folder. No Arcade is made, so no mode and no server is involved."""
    wrapper_class, warning = load("LocalEnvironmentWrapper"), _FirstWarning()
    info = load("EnvironmentInfo").model_validate({**metadata, "local_dir": str(folder)})
    # The engine reads this variable when it is reset, and would open the game another way.
    with _environment(ONLY_RESET_LEVELS="false"):
        wrapper = wrapper_class(info, warning.logger, "", seed=seed)
    if wrapper.observation_space is None:
        raise FramekeepError(f"The game in {folder} does not start: {warning.text}")
    return wrapper._game, wrapper.observation_space


def download(name: str, into: Path, have: Collection[str]) -> None:
    """Fetch a game from ARC_BASE_URL or the public server.

    "all" stands for all that it lists, but for the ids in `have`.
    """
    arcade_class, warning = load("Arcade"), _FirstWarning()
    try:
        with _environment(OPERATION_MODE="normal"):
            arcade = arcade_class(environments_dir=str(into), logger=warning.logger)
        listed = [info.game_id for info in arcade.get_environments()]
        for game_id in listed if name == "all" else [name]:
            if game_id not in have and arcade.make(game_id) is None:
                break
    except OSError as error:
        warning.text = type(error).__name__
    if warning.text:
        raise FramekeepError(warning.text)
