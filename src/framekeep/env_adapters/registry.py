"""From a name such as `demo:NAME` to an environment."""

import importlib
import re
from importlib.metadata import entry_points
from pathlib import PurePath
from typing import Protocol, cast

from framekeep.env_adapters.protocol import Environment
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.settings import Settings

ENTRY_POINTS = "framekeep.environments"

_KINDS = {
    "demo": "framekeep.env_adapters.demo",
    "arc": "framekeep.env_adapters.arc.adapter",
    "gym": "framekeep.env_adapters.gym",
    "pygame": "framekeep.env_adapters.pygame",
    "web": "framekeep.env_adapters.browser.web",
    "gameworld": "framekeep.env_adapters.gameworld",
    "gamestore": "framekeep.env_adapters.gamestore",
    "babyvision": "framekeep.env_adapters.babyvision",
    "image": "framekeep.env_adapters.image",
    "py": "framekeep.env_adapters.python",
}


class Adapter(Protocol):
    """A module that serves one kind of environment. Names here are the part after the colon.

    Its options are `settings.env` (see `shared.options`), and its data is in
    `settings.games_dir`. Both functions raise UsageError for a name that they cannot serve.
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
        kind, adapter, rest = _split(name)
        found += [f"{kind}:{full}" for full in adapter.resolve(rest, settings)]
    return list(dict.fromkeys(found))


def make_environment(name: str, settings: Settings) -> Environment:
    """The environment with this full name."""
    _, adapter, rest = _split(name)
    return adapter.make(rest, settings)


def short_name(name: str) -> str:
    """A full name without its version or folders, fit to be a folder's name.

    An adapter whose names hold a version has a function `without_version(name)`.
    """
    kind, adapter, rest = _split(name)
    rest = getattr(adapter, "without_version", str)(rest)
    return re.sub(r"[^\w.]+", "-", f"{kind}-{PurePath(rest).name}")[:80]


def _split(name: str) -> tuple[str, Adapter, str]:
    kind, _, rest = name.partition(":")
    if not rest:
        raise UsageError(
            f"{name!r} is not an environment. Write KIND:NAME, as in demo:all or arc:all; "
            "`framekeep list` shows the games."
        )
    if kind in _KINDS:
        return kind, cast(Adapter, importlib.import_module(_KINDS[kind])), rest
    plugins = entry_points(group=ENTRY_POINTS)
    if kind not in plugins.names:
        raise UsageError(unknown("kind of environment", kind, [*_KINDS, *plugins.names]))
    plugin = plugins[kind].load()
    if isinstance(plugin, type):
        raise UsageError(f"{kind} is a single game. Write py:{kind}.")
    return kind, cast(Adapter, plugin), rest
