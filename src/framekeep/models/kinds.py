"""From a SPEC such as `anthropic/ID` to a model."""

import importlib

from framekeep.memory.schema import Mark
from framekeep.shared.errors import UsageError
from framekeep.shared.files import expanded
from framekeep.shared.model import Model
from framekeep.shared.settings import Settings

PROVIDERS = ("anthropic", "openai", "chat")
_FORMS = "anthropic/ID, openai/ID, chat/ID, claude-code/ID, codex/ID, explorer or replay/PATH"


def make_model(settings: Settings, env: str = "") -> Model:
    """The model that `settings.model` names. A replay needs `env`, the game's full name.

    It contacts no server, and raises UsageError for a missing key or a limit that it cannot keep.
    """
    kind, _, name = settings.model.partition("/")
    if settings.model == "explorer":
        from framekeep.models import explorer

        return explorer.make(settings)
    if kind == "replay" and name:
        from framekeep.models.replay import Replay, recorded_actions

        return Replay(recorded_actions(expanded(name), env))
    if kind in ("claude-code", "codex") and name:
        raise UsageError(f"{kind}/ only plays games. Here, write anthropic/, openai/ or chat/.")
    if kind not in PROVIDERS or not name:
        raise UsageError(f"Unknown model {settings.model!r}. Write {_FORMS}.")
    model: Model = importlib.import_module(f"framekeep.models.{kind}").make(name, settings)
    return with_known_price(model, settings)


def require_provider(settings: Settings, job: str, flag: str) -> None:
    """Refuse a model that only plays games, for a `job` such as "judge". `flag` named it."""
    if settings.model.partition("/")[0] not in PROVIDERS:
        forms = ", ".join(f"{provider}/ID" for provider in PROVIDERS)
        raise UsageError(f"{settings.model} cannot {job}. Give {flag} one of {forms}.")


def with_known_price(model: Model, settings: Settings) -> Model:
    """The model, unless there is a dollar limit that it could not keep."""
    if settings.max_cost and not model.priced:
        model.close()
        raise UsageError(
            f"The price of {settings.model} is not known, so a dollar limit cannot be kept. Give "
            "it in dollars per million tokens: --set price.input=N --set price.output=N."
        )
    return model


def marks_of(spec: str) -> list[Mark]:
    """What a reader must know of a score by this player."""
    marks = {"explorer": [Mark.BASELINE], "replay": [Mark.REPLAYED]}
    return marks.get(spec.partition("/")[0], [])
