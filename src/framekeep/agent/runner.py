"""Playing one game with one player, to its end."""

import contextlib
from pathlib import Path

from framekeep.agent.context.ask import Throttle
from framekeep.agent.context.own_policy import make_policy
from framekeep.agent.lifecycle.open import needs_playing, open_session
from framekeep.agent.loop import Loop
from framekeep.agent.toolset import check_tools
from framekeep.models.kinds import kind_of, make_model
from framekeep.shared.errors import RunStopped
from framekeep.shared.settings import Settings


def check_player(env: str, settings: Settings) -> None:
    """Raise UsageError if the player could not start. Nothing is spent."""
    check_tools(settings)
    make_policy(settings)
    make_model(settings, env).close()


def play_run(
    env: str,
    folder: Path,
    settings: Settings,
    throttle: Throttle | None = None,
    *,
    make_parents: bool = True,
) -> None:
    """Begin or resume the run in `folder`, and leave it alone if it is finished.

    Returns when the game or a limit has ended it. A fault is recorded, and raised as RunStopped.
    """
    if not needs_playing(env, folder, settings):
        return
    try:
        with (
            contextlib.closing(make_model(settings, env)) as model,
            open_session(
                env,
                folder,
                settings,
                marks=kind_of(settings.model).marks,
                model=model,
                throttle=throttle,
                make_parents=make_parents,
            ) as controller,
        ):
            Loop(controller, model).run()
    except RunStopped as stop:
        if stop.reason.failed:
            raise
