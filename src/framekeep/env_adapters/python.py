"""`py:MODULE:CLASS` and `py:ENTRY_POINT`: an Environment class of your own.

`settings.env` holds the arguments of its constructor.
"""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from framekeep.env_adapters.contract import describe
from framekeep.env_adapters.protocol import Closes, Environment, Validates
from framekeep.env_adapters.registry import ENTRY_POINTS
from framekeep.env_adapters.versions import fingerprint, source_version
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.files import expanded
from framekeep.shared.game import Action, EnvSpec, Observation
from framekeep.shared.settings import Settings


class PortedGame:
    """A user's game. Its prints go to standard error, and its source gives it a version."""

    def __init__(self, game: Environment, version: str) -> None:
        self._game = game
        self._version = version

    @property
    def spec(self) -> EnvSpec:
        spec = self._game.spec
        if isinstance(spec, EnvSpec) and not spec.version:
            return replace(spec, version=self._version)
        return spec

    def reset(self, seed: int) -> Observation:
        with redirect_stdout(sys.stderr):
            return self._game.reset(seed)

    def step(self, action: Action) -> Observation:
        with redirect_stdout(sys.stderr):
            return self._game.step(action)

    def validate(self, action: Action) -> None:
        if isinstance(self._game, Validates):
            with redirect_stdout(sys.stderr):
                self._game.validate(action)

    def close(self) -> None:
        if isinstance(self._game, Closes):
            with redirect_stdout(sys.stderr):
                self._game.close()


def resolve(name: str, settings: Settings) -> list[str]:
    module, colon, attribute = name.rpartition(":")
    if colon and (file := _local_file(module)):
        name = f"{file}:{attribute}"
    _check_arguments(_load(name), settings.env)
    return [name]


def make(name: str, settings: Settings) -> PortedGame:
    game_class = _load(name)
    _check_arguments(game_class, settings.env)
    game = _run_user_code(f"create {game_class.__name__}", lambda: game_class(**settings.env))
    file = getattr(inspect.getmodule(game_class), "__file__", None)
    return PortedGame(game, source_version([Path(file)]) if file else "")


def _local_file(module: str) -> Path | None:
    """The file that a path, or a module in the current folder, stands for."""
    if module.endswith(".py"):
        return expanded(module).resolve()
    stem = module.replace(".", "/")
    files = (Path(stem, "__init__.py"), Path(f"{stem}.py"))
    return next((file.resolve() for file in files if file.is_file()), None)


def _load(name: str) -> type:
    source, colon, attribute = name.rpartition(":")
    if colon:
        found = _class_in(_import(source), attribute)
    else:
        plugins = entry_points(group=ENTRY_POINTS)
        if name not in plugins.names:
            raise UsageError(
                f"py:{name} names no class and no installed entry point. "
                "Write py:MODULE:CLASS, as in py:game.py:Game."
            )
        found = _run_user_code(f"load the entry point {name}", plugins[name].load)
    if not isinstance(found, type):
        raise UsageError(f"py:{name} is not a class. Name a class with spec, reset and step.")
    for method in ("reset", "step"):
        if not callable(getattr(found, method, None)):
            raise UsageError(f"{found.__name__} has no {method} method. See docs/porting.md.")
    return found


def _class_in(module: ModuleType, name: str) -> object:
    if hasattr(module, name):
        return getattr(module, name)
    games = [
        key for key, item in inspect.getmembers(module, inspect.isclass) if hasattr(item, "step")
    ]
    raise UsageError(unknown("class", name, games or ["(no class there has a step method)"]))


def _import(source: str) -> ModuleType:
    if not source.endswith(".py"):
        return _run_user_code(f"import {source}", lambda: importlib.import_module(source))
    file = Path(source)
    if not file.is_file():
        raise UsageError(f"There is no file {file}. Check the path in py:FILE.py:CLASS.")
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    # Last on the path, so that the game's neighbours cannot hide a module that Framekeep needs.
    if str(root) not in sys.path:
        sys.path.append(str(root))
    if root == file.parent:
        return _run_user_code(f"import {file}", lambda: _import_script(file))
    dotted = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    module = _import(dotted)
    if Path(module.__file__ or "").resolve() != file.resolve():
        raise UsageError(f"{module.__file__} is imported in place of {file}. Rename your package.")
    return module


def _import_script(file: Path) -> ModuleType:
    """Import a lone file under a name of its own: many games are called game.py."""
    name = f"{file.stem}_{fingerprint(bytes(file), file.read_bytes())}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _check_arguments(game_class: type, arguments: dict[str, Any]) -> None:
    signature = inspect.signature(game_class)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise UsageError(
            f"The env settings do not fit {game_class.__name__}{signature}: {error}. "
            "Give each argument as --set env.NAME=VALUE."
        ) from None


def _run_user_code[T](purpose: str, code: Callable[[], T]) -> T:
    try:
        with redirect_stdout(sys.stderr):
            return code()
    except (Exception, SystemExit) as error:
        raise UsageError(f"Could not {purpose}: {describe(error)}") from error
