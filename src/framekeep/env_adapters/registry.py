"""From a name such as `demo:NAME` to an environment."""

import importlib
import re
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import PurePath
from typing import Any, Protocol, cast

from framekeep.env_adapters.protocol import Environment
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.settings import Settings

ENTRY_POINTS = "framekeep.environments"


@dataclass(frozen=True)
class EnvironmentKind:
    """A built-in kind of environment. Its adapter is imported only when it is needed."""

    module: str
    """Its adapter, below this package."""
    argument: str
    """What follows the colon."""
    about: str
    lists_games: bool = False
    """Whether its adapter has `list_games`, and can be imported without an extra."""


KINDS = {
    "demo": EnvironmentKind("demo", "NAME", "a bundled game", lists_games=True),
    "novel": EnvironmentKind("novel", "SEED, novel:A-B", "generated games that no model has seen"),
    "arc": EnvironmentKind(
        "arc.adapter",
        "NAME, arc:all",
        "ARC-AGI-3: downloaded on first use, or from --games-dir",
        lists_games=True,
    ),
    "gym": EnvironmentKind("gym", "ID", "a Gymnasium environment"),
    "pygame": EnvironmentKind("pygame", "FILE.py", "a pygame game, unmodified"),
    "web": EnvironmentKind("browser.web", "FOLDER", "a browser game"),
    "gameworld": EnvironmentKind("gameworld", "TASK", "GameWorld, from --games-dir"),
    "gamestore": EnvironmentKind("gamestore", "GAME", "AI GameStore, from --games-dir"),
    "babyvision": EnvironmentKind("babyvision", "ID", "BabyVision, from --games-dir"),
    "questions": EnvironmentKind("question_set", "FILE", "a JSONL or CSV set of questions"),
    "image": EnvironmentKind("image", "FILE", "a picture, with --set env.question=..."),
    "py": EnvironmentKind("python", "MODULE:CLASS", "your own environment"),
}
RECORDING_KIND = "arc"
"""The kind whose file formats (traces, recordings) serve for a game with none of its own."""


class Adapter(Protocol):
    """A module that serves one kind of environment. Names here are the part after the colon.

    Its options are `settings.env` (see `shared.validation`), and its data is in
    `settings.games_dir`. Both functions raise UsageError for a name that they cannot serve.

    It may also have these functions:

    - `list_games(settings)`: the games at hand, each name with a few words. It downloads nothing.
    - `describe(name)`: a game's rules in words, for `framekeep rules`.
    - `over_games(scores)`: one figure from each game's mean score. For plug-ins.
    - `without_version(name)`: for a folder's name, where full names hold a version.
    - `offline(settings)`: the settings that play an online run's game on this machine.
    - `recorded_games(path)` and `recorded_actions(file)`, together, for `replay/PATH`: each file
      that `path` is or holds with the game that it names (None suits any), and a file's actions.
    """

    def resolve(self, name: str, settings: Settings) -> list[str]:
        """The full name of each game meant: versions added, paths absolute, "all" spelled out.

        It checks what it cheaply can (the game exists, the extra is installed) and starts nothing.
        """
        ...

    def make(self, name: str, settings: Settings) -> Environment:
        """The environment for a name that `resolve` returned, not yet reset."""
        ...


def resolve_environments(names: list[str], settings: Settings) -> list[str]:
    """The full names of all the environments that `names` stand for, each once."""
    found: list[str] = []
    for name in names:
        kind, rest = _split(name)
        found += [f"{kind}:{full}" for full in load_adapter(kind).resolve(rest, settings)]
    return list(dict.fromkeys(found))


def make_environment(name: str, settings: Settings) -> Environment:
    """The environment with this full name."""
    kind, rest = _split(name)
    return load_adapter(kind).make(rest, settings)


def short_name(name: str) -> str:
    """A full name without its version or folders, fit to be a folder's name."""
    kind, rest = _split(name)
    if without_version := adapter_hook(kind, "without_version"):
        rest = without_version(rest)
    return re.sub(r"[^\w.]+", "-", f"{kind}-{PurePath(rest).name}")[:80]


def environment_kind(name: str) -> str:
    """The part of an environment's name before the colon."""
    return name.partition(":")[0]


def load_adapter(kind: str) -> Adapter:
    """The adapter of a built-in kind or of a plug-in. Raises UsageError if there is none."""
    if kind in KINDS:
        return cast(Adapter, importlib.import_module(f"{__package__}.{KINDS[kind].module}"))
    plugin = _load_plugin(kind)
    if isinstance(plugin, type):
        raise UsageError(f"{kind} is a single game. Write py:{kind}.")
    return cast(Adapter, plugin)


def adapter_hook(kind: str, name: str) -> Any:
    """One of the optional functions that `Adapter` lists, or None."""
    return getattr(load_adapter(kind), name, None)


def plugin_kinds() -> list[str]:
    """The names of the installed plug-ins that no built-in kind hides."""
    return sorted(entry_points(group=ENTRY_POINTS).names - KINDS.keys())


def list_environments(settings: Settings) -> tuple[dict[str, str], dict[str, str]]:
    """The games at hand, and how to name those of each other kind, each with a few words.

    A plug-in that fails is among the other kinds, with its error.
    """
    if settings.games_dir and not settings.games_dir.is_dir():
        raise UsageError(f"{settings.games_dir} is not a folder. Check --games-dir.")
    games: dict[str, str] = {}
    others: dict[str, str] = {}
    for name, kind in KINDS.items():
        if kind.lists_games and (found := _games_of(name, settings)):
            games |= found
        else:
            others[f"{name}:{kind.argument}"] = kind.about
    for name in plugin_kinds():
        try:
            if isinstance(_load_plugin(name), type):
                games[f"py:{name}"] = "an installed game"
            elif found := _games_of(name, settings):
                games |= found
            else:
                others[f"{name}:NAME"] = "an installed family of games"
        except Exception as error:
            cause = str(error) if isinstance(error, UsageError) else repr(error)
            others[f"{name}:NAME"] = f"cannot be listed: {cause}"
    return games, others


def _games_of(kind: str, settings: Settings) -> dict[str, str]:
    list_games = adapter_hook(kind, "list_games")
    games = list_games(settings) if list_games else {}
    return {f"{kind}:{name}": str(about) for name, about in games.items()}


def _load_plugin(kind: str) -> object:
    plugins = entry_points(group=ENTRY_POINTS)
    if kind not in plugins.names:
        raise UsageError(unknown("kind of environment", kind, [*KINDS, *plugins.names]))
    try:
        return plugins[kind].load()
    except Exception as error:
        raise UsageError(f"The plug-in {kind} fails to load: {error!r}.") from error


def _split(name: str) -> tuple[str, str]:
    kind, _, rest = name.partition(":")
    if kind.endswith(".py"):
        raise UsageError(
            f"{name!r} is a file. Write py:{kind}:{rest or 'Class'} for a game's class in it, "
            f"or pygame:{kind} for a pygame game."
        )
    if not rest:
        raise UsageError(
            f"{name!r} is not an environment. Write KIND:NAME, as in demo:all or arc:all; "
            "`framekeep list` shows the games."
        )
    return kind, rest
