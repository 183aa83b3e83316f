"""The base of an agent CLI's driver, and the child process that it runs."""

import contextlib
import queue
import re
import shutil
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from framekeep.shared.errors import UsageError
from framekeep.shared.mcp_server import Http
from framekeep.shared.messages import Part, Reply
from framekeep.shared.model import Fault, ModelFault, Request
from framekeep.shared.processes import ChildProcess, read_in_background
from framekeep.shared.settings import Settings

SERVER = "game"
NAMESPACE = f"mcp__{SERVER}"
TOOL_SECONDS = 7 * 24 * 3600
"""How long a CLI waits for a result. A sweep may hold a run back for long."""
_LAST_WORDS = 400


class TurnEnded:
    """The CLI has stopped, and waits to be spoken to."""


type CliEvent = Reply | TurnEnded | ModelFault


class CliProcess:
    """A running CLI. Reads and writes never block, and it ends when this process does."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
        self._log = cwd.parent / "stderr.log"
        with self._log.open("wb") as log:
            self._child = ChildProcess(command, stderr=log, cwd=cwd, env=env)
        self._guard = None if sys.platform == "win32" else _guard(self._child.pid)
        self._lines = read_in_background(self._child.stdout, on_end=self._child.stdout.close)
        self._input: queue.Queue[bytes | None] = queue.Queue()
        threading.Thread(target=self._write, daemon=True).start()

    def send(self, data: bytes) -> None:
        self._input.put(data)

    def close_input(self) -> None:
        self._input.put(None)

    def next_line(self, seconds: float) -> bytes | None:
        """Empty if none comes in time, and None at the end of the output."""
        try:
            return self._lines.get(timeout=seconds)
        except queue.Empty:
            return b""

    def last_words(self) -> str:
        words = " ".join(self._log.read_text("utf-8", errors="replace").split())
        return f"status {self._child.returncode}: {words[-_LAST_WORDS:] or 'no reason given'}"

    def end(self, grace: float = 0) -> None:
        """Give it `grace` seconds to exit, and then end it with its children."""
        self.close_input()
        self._child.end(grace, term_seconds=1)
        if self._guard:
            with self._guard:
                self._guard.kill()

    def _write(self) -> None:
        with contextlib.suppress(OSError), self._child.stdin as pipe:
            for data in iter(self._input.get, None):
                pipe.write(data)
                pipe.flush()


def _guard(group: int) -> subprocess.Popen[bytes]:
    """Ends the CLI if we are killed, which closes the guard's input. Claude Code would go on."""
    command = ["/bin/sh", "-c", f"read -r _; kill -s TERM -- -{group}"]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )


class Cli(ABC):
    """One conversation with a CLI. All its files go into `folder`, which is removed afterwards."""

    program: ClassVar[str]
    package: ClassVar[str]
    provider: ClassVar[str]
    max_images: ClassVar[int]
    process: CliProcess

    def __init__(self, model_id: str, settings: Settings, folder: Path) -> None:
        self.settings = settings
        self.model_id = model_id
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
    def read(self, line: bytes) -> list[CliEvent]:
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

    def run_command(
        self, *words: str, env: Mapping[str, str]
    ) -> subprocess.CompletedProcess[bytes]:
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
            raise UsageError(
                f"Cannot run `{self.program}` ({error}). {self.how_to_update}"
            ) from error

    @property
    def how_to_update(self) -> str:
        return f"Update it: npm install -g {self.package}"


def past_proxy(env: Mapping[str, str]) -> dict[str, str]:
    """`env`, in which a CLI reaches the game's tools on the loopback address without a proxy."""
    hosts = env.get("no_proxy") or env.get("NO_PROXY")
    direct = hosts if hosts == "*" else ",".join(filter(None, [hosts, "127.0.0.1"]))
    return {**env, "NO_PROXY": direct, "no_proxy": direct}


def fault_in(words: str, patterns: Sequence[tuple[str, Fault]]) -> Fault:
    """The first fault whose pattern is in a CLI's error. An error that is not known is retried."""
    for pattern, fault in patterns:
        if re.search(pattern, words.lower()):
            return fault
    return Fault.SERVER
