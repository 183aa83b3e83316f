"""A running CLI, which can neither block us nor outlive its conversation."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

_LAST_WORDS = 400


class Process:
    def __init__(self, command: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
        self._log = cwd.parent / "stderr.log"
        with self._log.open("wb") as log:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
        self._guard = None if sys.platform == "win32" else _guard(self._child.pid)
        self._lines: queue.Queue[bytes | None] = queue.Queue()
        self._input: queue.Queue[bytes | None] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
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
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(grace)
        if self._child.returncode is None:
            self._kill()
        if self._guard:
            with self._guard:
                self._guard.kill()

    def _kill(self) -> None:
        if sys.platform == "win32":
            pid = str(self._child.pid)
            subprocess.run(["taskkill", "/T", "/F", "/PID", pid], capture_output=True)
            self._child.kill()
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGTERM)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(1)
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()

    def _read(self) -> None:
        assert self._child.stdout
        with self._child.stdout as output:
            for line in output:
                self._lines.put(line)
        self._lines.put(None)

    def _write(self) -> None:
        assert self._child.stdin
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
