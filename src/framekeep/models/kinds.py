"""The kinds of player, and the only place where a spec such as `anthropic/ID` is taken apart.

A kind's module, and so its SDK, is imported only when a model of that kind is made.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points

from framekeep.memory.schema import Mark
from framekeep.shared.errors import UsageError
from framekeep.shared.files import expanded
from framekeep.shared.model import Model
from framekeep.shared.settings import Settings
from framekeep.shared.user_code import PY, load_class

MODEL_PLUGINS = "framekeep.models"
SHELL = "shell"
MCP = "mcp"
PYTHON = "python"
HUMAN = "human"
UNKNOWN_PLAYER = "unknown"


@dataclass(frozen=True)
class PlayerKind:
    """What the rest of the harness may know of a player."""

    name: str
    make: Callable[[str, Settings, str], Model] | None = None
    """Takes what follows the slash, the settings, and the game's full name."""
    argument: str | None = ""
    """What follows the slash: "ID", "PATH", or "" for nothing. None leaves it to a plug-in."""
    paid: bool = False
    """It asks a provider, so that dollar limits and rate limits apply to it."""
    answers_questions: bool = False
    """It can also be a judge or a critic."""
    marks: tuple[Mark, ...] = ()
    """What a reader must know of its scores."""
    command: str = ""
    """The command that makes the runs of an external player."""

    @property
    def external(self) -> bool:
        """Whether it calls the tools from outside, so that the harness cannot ask it to play."""
        return self.make is None

    @property
    def reads_path(self) -> bool:
        """Whether it plays from a file, which depends on the game and is no part of the setup."""
        return self.argument == "PATH"

    @property
    def form(self) -> str:
        return f"{self.name}/{self.argument}" if self.argument else self.name


def _api(name: str, module: str, function: str = "make") -> PlayerKind:
    """A provider's kind, made by a function in one of this package's modules."""
    make = partial(_provider, module, function)
    return PlayerKind(name, make, "ID", paid=True, answers_questions=True)


def _provider(module: str, function: str, model_id: str, settings: Settings, env: str) -> Model:
    make = getattr(importlib.import_module(f"framekeep.models.{module}"), function)
    model: Model = make(model_id, settings)
    return model


def _claude_code(model_id: str, settings: Settings, env: str) -> Model:
    from framekeep.models.agent_clis.claude_code import ClaudeCode
    from framekeep.models.agent_clis.model import CliModel

    return CliModel(ClaudeCode, model_id, settings)


def _codex(model_id: str, settings: Settings, env: str) -> Model:
    from framekeep.models.agent_clis.codex import Codex
    from framekeep.models.agent_clis.model import CliModel

    return CliModel(Codex, model_id, settings)


def _explorer(_: str, settings: Settings, env: str) -> Model:
    from framekeep.models import explorer

    return explorer.make(settings)


def _replay(path: str, settings: Settings, env: str) -> Model:
    from framekeep.models.replay import Replay, recorded_actions

    return Replay(recorded_actions(expanded(path), env))


def _plugin(name: str, model_id: str, settings: Settings, env: str) -> Model:
    from framekeep.models import own

    plugins = entry_points(group=MODEL_PLUGINS)
    if name not in plugins.names:
        raise UsageError(f"Unknown model {settings.model!r}. Write {_model_forms()}.")
    return own.from_plugin(plugins[name], model_id, settings)


def _own_class(name: str, settings: Settings, env: str) -> Model:
    from framekeep.models import own

    return own.from_class(name, agent_class(name), settings)


def agent_class(name: str) -> type:
    """The class of the agent `py:NAME`."""
    return load_class(name, "reply", MODEL_PLUGINS)


OWN_AGENT = PlayerKind("py", _own_class, None, paid=True, answers_questions=True)

KINDS = (
    _api("anthropic", "anthropic"),
    _api("openai", "openai"),
    _api("chat", "chat"),
    _api("bedrock", "clouds", "bedrock"),
    _api("vertex", "clouds", "vertex"),
    _api("foundry", "clouds", "foundry"),
    _api("azure", "openai", "azure"),
    PlayerKind("claude-code", _claude_code, "ID", paid=True),
    PlayerKind("codex", _codex, "ID", paid=True),
    PlayerKind("explorer", _explorer, marks=(Mark.BASELINE,)),
    PlayerKind("replay", _replay, "PATH", marks=(Mark.REPLAYED,)),
    PlayerKind(SHELL, command="start"),
    PlayerKind(MCP, command="mcp"),
    PlayerKind(PYTHON, command="start"),
    PlayerKind(HUMAN, command="play"),
    PlayerKind(UNKNOWN_PLAYER, command="import"),
)


def kind_of(spec: str) -> PlayerKind:
    """Any name that is not built in is a plug-in's, whose runs open where it is not installed."""
    if spec.startswith(PY):
        return OWN_AGENT
    name = spec.partition("/")[0]
    for kind in KINDS:
        if kind.name == name:
            return kind
    return PlayerKind(name, partial(_plugin, name), None, paid=True, answers_questions=True)


def argument_of(spec: str) -> str:
    """What follows the first slash: a model's id, a path, or nothing. For `py:`, the rest."""
    return spec.removeprefix(PY) if spec.startswith(PY) else spec.partition("/")[2]


def make_model(settings: Settings, env: str = "") -> Model:
    """The model that `settings.model` names. A replay needs `env`, the game's full name.

    It contacts no server, and raises UsageError for a missing key or a limit that it cannot keep.
    """
    kind, argument = kind_of(settings.model), argument_of(settings.model)
    if kind.make is None:
        raise UsageError(
            f"{kind.name!r} is no model: its runs come from `framekeep {kind.command}`. "
            f"Give --model {_model_forms()}."
        )
    if kind.argument is not None and bool(argument) != bool(kind.argument):
        raise UsageError(f"Unknown model {settings.model!r}. Write {kind.form}.")
    model = kind.make(argument, settings, env)
    if settings.max_cost and not model.priced:
        model.close()
        raise UsageError(
            f"The price of {settings.model} is not known, so a dollar limit cannot be kept. Give "
            "it in dollars per million tokens: --set price.input=N --set price.output=N, "
            "and --set price.cache_read=N if it has a cache."
        )
    return model


def require_provider(settings: Settings, job: str, flag: str) -> None:
    """Refuse a model that only plays games, for a `job` such as "judge". `flag` named it."""
    if not kind_of(settings.model).answers_questions:
        forms = ", ".join(kind.form for kind in KINDS if kind.answers_questions)
        raise UsageError(
            f"{settings.model} cannot {job}. Give {flag} one of {forms} or {PY}FILE.py:CLASS."
        )


def _model_forms() -> str:
    """Every way to name a model, the installed plug-ins included."""
    forms = [f"{PY}FILE.py:CLASS", *(kind.form for kind in KINDS if not kind.external)]
    forms += sorted(entry_points(group=MODEL_PLUGINS).names)
    return f"{', '.join(forms[:-1])} or {forms[-1]}"
