"""Playing one game with one player, to its end."""

import contextlib
from functools import partial
from pathlib import Path

from framekeep.agent.context.ask import Throttle
from framekeep.agent.lifecycle.open import needs_playing, open_session
from framekeep.agent.loop import Loop
from framekeep.agent.toolset import check_tools
from framekeep.models import agent_clis
from framekeep.models.kinds import make_model, marks_of, with_known_price
from framekeep.shared.errors import RunStopped
from framekeep.shared.model import Model
from framekeep.shared.settings import Settings


def check_player(env: str, settings: Settings) -> None:
    """Raise UsageError if the player could not start. Nothing is spent."""
    check_tools(settings)
    _make_player(settings, env).close()


def play_run(env: str, folder: Path, settings: Settings, throttle: Throttle | None = None) -> None:
    """Begin or resume the run in `folder`, and leave it alone if it is finished.

    Returns when the game or a limit has ended it. A fault is recorded, and raised as RunStopped.
    """
    if not needs_playing(env, folder, settings):
        return
    try:
        with (
            contextlib.closing(_make_player(settings, env)) as model,
            open_session(
                env,
                folder,
                settings,
                marks=marks_of(settings.model),
                model=model,
                throttle=throttle,
            ) as controller,
        ):
            Loop(controller, model).run()
    except RunStopped as stop:
        if stop.reason.failed:
            raise


def _make_player(settings: Settings, env: str) -> Model:
    if settings.model.partition("/")[0] not in agent_clis.KINDS:
        return make_model(settings, env)
    from framekeep.models.agent_clis.model import CliModel
    from framekeep.models.pricing import cost_of

    model = CliModel(settings, partial(cost_of, price=settings.price))
    return with_known_price(model, settings)
