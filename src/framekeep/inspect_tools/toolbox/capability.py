"""What a tool and a back end are. A plug-in subclasses one or both."""

import importlib.util
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator

from framekeep.inspect_tools.toolbox.context import ToolContext
from framekeep.memory.schema import Mark
from framekeep.shared.errors import UsageError, require
from framekeep.shared.messages import Part
from framekeep.shared.tools import Arguments


def _split(names: Any) -> Any:
    return names.replace(",", " ").split() if isinstance(names, str) else names


NameList = Annotated[list[str], BeforeValidator(_split)]
"""A setting that is a list, or one text with commas."""


class Unavailable(UsageError):
    """A back end cannot work on this machine. The message names the fix."""


class Backend:
    """One way to carry out a tool's operation. The tool says which methods it must have."""

    class Options(BaseModel):
        """Its settings: the table `toolbox.TOOL`, less `backend`."""

    def __init__(self, options: Any) -> None:
        self.options = options

    def check(self) -> None:
        """Raise Unavailable unless it can work. Leave slow loading to the first call."""


class Capability:
    """A tool. `run` raises Refused for a bad call; any other error is a failed call too."""

    description: str
    arguments: type[Arguments]
    example: ClassVar[Mapping[str, Any]] = {}
    backends: ClassVar[Mapping[str, type[Backend]]] = {"builtin": Backend}
    """By name. The first is the default."""
    marks: ClassVar[Sequence[Mark]] = ()
    """What a reader of the score must know of a run that has this tool."""

    def __init__(self, bench: ToolContext, backend: Any) -> None:
        self.context = bench
        self.bench = bench
        """Another public name for `context`."""
        self.backend = backend

    def run(self, args: Any) -> Sequence[Part]:
        """Words and pictures for the player. The descriptors of new handles are added to them."""
        raise NotImplementedError


def need(extra: str, *modules: str) -> None:
    """Raise Unavailable unless an extra's modules are installed, without importing them."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            try:
                require(module, extra)
            except UsageError as error:
                raise Unavailable(str(error)) from None
