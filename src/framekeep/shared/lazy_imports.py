"""Importing only what is used of the SDKs and the ARC toolkit, in Framekeep's own processes.

Their `__init__` files import thousands of modules that a run never uses. Here such a file waits. A
name that it would import from a submodule is taken from there when it is first asked for. Asking
for any other name, or setting one, runs the file. So a user's code in the same process still gets
the whole package, and the very objects that it always would.
"""

import ast
import importlib
import itertools
import os
import re
import sys
import threading
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_PACKAGES = re.compile(r"arc_agi|(anthropic|openai)(\.types(\.\w+)*)?")
_LOG_VARIABLES = ("ANTHROPIC_LOG", "OPENAI_LOG")
"""The SDKs' `__init__` files act on these, and so must run."""


def install() -> None:
    """For a process that Framekeep started. A caller's own process keeps Python's usual imports."""
    if _Finder not in sys.meta_path and not any(map(os.environ.get, _LOG_VARIABLES)):
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if target or not _PACKAGES.fullmatch(name):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.submodule_search_locations and type(spec.loader) is SourceFileLoader:
            spec.loader = _WaitingLoader(name, spec.loader.path)
        return spec


class _WaitingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        self.homes = _imported_names(self.get_data(self.path))
        self._lock = threading.RLock()
        self._running = False
        module.__class__ = _WaitingPackage

    def run(self, module: ModuleType) -> None:
        """Run the `__init__` file, unless it has run or this thread is within it."""
        with self._lock:
            if self._running or not isinstance(module, _WaitingPackage):
                return
            self._running = True
            try:
                super().exec_module(module)
                ModuleType.__setattr__(module, "__class__", ModuleType)
            finally:
                self._running = False


class _WaitingPackage(ModuleType):
    """A package whose `__init__` file has not run. Once it has, this is a plain module."""

    __loader__: _WaitingLoader

    def __getattr__(self, name: str) -> Any:
        if name in self.__loader__.homes:
            home, name_there = self.__loader__.homes[name]
            value = getattr(__import__(home, vars(self), None, [name_there], 1), name_there)
            return vars(self).setdefault(name, value)
        if PathFinder.find_spec(f"{self.__name__}.{name}", self.__path__):
            return importlib.import_module(f"{self.__name__}.{name}")
        self.__loader__.run(self)
        return ModuleType.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(value, ModuleType):  # Python itself sets each submodule.
            self.__loader__.run(self)  # Or it would later undo, say, `openai.api_key = ...`.
        ModuleType.__setattr__(self, name, value)

    def __dir__(self) -> list[str]:
        self.__loader__.run(self)
        return list(vars(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """For cloudpickle, as in joblib and Dask, which knows only plain modules by their names."""
        return importlib.import_module, (self.__name__,)


def _imported_names(source: bytes) -> dict[str, tuple[str, str]]:
    """For each `from .HOME import NAME as ALIAS` that opens the file, ALIAS: (HOME, NAME).

    A later import may need what the file has defined by then.
    """
    opening = itertools.takewhile(
        lambda statement: isinstance(statement, ast.Import | ast.ImportFrom | ast.Expr),
        ast.parse(source).body,
    )
    return {
        alias.asname or alias.name: (statement.module, alias.name)
        for statement in opening
        if isinstance(statement, ast.ImportFrom) and statement.level == 1 and statement.module
        for alias in statement.names
        if alias.name != "*"
    }
