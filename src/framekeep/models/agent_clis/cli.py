"""What differs between the agent CLIs, and the little that they share."""

import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Protocol

from framekeep.models.agent_clis.process import Process
from framekeep.shared.errors import UsageError
from framekeep.shared.mcp_server import Http
from framekeep.shared.messages import Part, Reply, Usage
from framekeep.shared.model import Fault, ModelFault, Request
from framekeep.shared.settings import Settings

SERVER = "game"
NAMESPACE = f"mcp__{SERVER}"
TOOL_SECONDS = 7 * 24 * 3600
"""How long a CLI waits for a result. A sweep may hold a run back for long."""


class TurnEnded:
    """The CLI has stopped, and waits to be spoken to."""


type Event = Reply | TurnEnded | ModelFault


class Pricing(Protocol):
    def __call__(self, usage: Usage, model: str, /, *, hour_cache: bool = False) -> float | None:
        """The dollars that `usage` costs with a model such as "anthropic/ID", if known."""
        ...


class Cli(ABC):
    """One conversation with a CLI. All its files go into `folder`, which is removed afterwards."""

    program: ClassVar[str]
    package: ClassVar[str]
    provider: ClassVar[str]
    max_images: ClassVar[int]
    process: Process

    def __init__(self, settings: Settings, pricing: Pricing, folder: Path) -> None:
        self.settings = settings
        self.model_id = settings.model.partition("/")[2]
        self.pricing = pricing
        self.folder = folder
        self.empty_folder = folder / "empty"
        self.empty_folder.mkdir()

    @abstractmethod
    def check(self) -> None:
        """Raise UsageError if the CLI could not play. No model is asked."""

    @abstractmethod
    def begin(self, request: Request, parts: Sequence[Part], mcp: Http) -> None:
        """Start `process` with the request's prompt, only the tools at `mcp`, and a message."""

    @abstractmethod
    def say(self, request: Request, parts: Sequence[Part]) -> None:
        """Go on after TurnEnded."""

    @abstractmethod
    def read(self, line: bytes) -> list[Event]:
        """What has happened, given the next line of output; an empty one while it is silent."""

    def close(self) -> None:
        if hasattr(self, "process"):
            self.process.end()

    def executable(self) -> str:
        if found := shutil.which(self.program):
            return str(Path(found).absolute())
        raise UsageError(
            f"`{self.program}` is not on PATH. Install it: npm install -g {self.package}"
        )

    def ask(self, *words: str, env: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
        """Run one of the CLI's short commands."""
        try:
            return subprocess.run(
                [self.executable(), *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=self.empty_folder,
                env=env,
                timeout=60,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise UsageError(f"Cannot run `{self.program}` ({error}). {self.update}") from error

    @property
    def update(self) -> str:
        return f"Update it: npm install -g {self.package}"


def fault_in(words: str, patterns: Sequence[tuple[str, Fault]]) -> Fault:
    """The first fault whose pattern is in a CLI's error. An error that is not known is retried."""
    found = (fault for pattern, fault in patterns if re.search(pattern, words.lower()))
    return next(found, Fault.SERVER)
