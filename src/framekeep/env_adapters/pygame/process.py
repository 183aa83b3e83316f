"""The process in which a pygame program runs, seen from outside."""

import os
import queue
import subprocess
import sys
import tempfile
from contextlib import suppress

from framekeep.env_adapters.pygame.wire import Advance, Report, Start, listen
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.processes import kill_group, send

_HEADLESS = {
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
}


class GameProcess:
    """The child ends by itself when its input closes, so it cannot outlive a killed parent."""

    def __init__(self, start: Start, timeout: float) -> None:
        self._timeout = timeout
        self._prints = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "framekeep.env_adapters.pygame.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._prints,
            env=os.environ | _HEADLESS,
            start_new_session=True,
        )
        assert self._child.stdin and self._child.stdout
        self._requests = self._child.stdin
        self._reports = listen(self._child.stdout)
        self._send(start)

    def advance(self, request: Advance) -> Report:
        """Let the game run. Raises RunStopped if it crashes or hangs."""
        self._send(request)
        try:
            report: Report | None = self._reports.get(timeout=self._timeout)
        except queue.Empty:
            raise self._failure(
                f"The game hung: an action took over {self._timeout:g} s of real time. "
                "If it is only slow, raise env.timeout."
            ) from None
        if report is None:
            raise self._failure(f"The game's process died{self._last_words()}")
        if report.crash:
            raise self._failure(f"The game crashed: {report.crash}")
        return report

    def close(self) -> None:
        """End the game and whatever it started."""
        kill_group(self._child)
        self._child.wait()
        with suppress(OSError):
            self._requests.close()
        self._prints.close()

    def _send(self, message: Start | Advance) -> None:
        with suppress(OSError):  # A dead child is noticed, with its cause, when no report comes.
            send(self._requests, message)

    def _last_words(self) -> str:
        self._prints.seek(max(0, self._prints.seek(0, os.SEEK_END) - 300))
        lines = self._prints.read().decode(errors="replace").strip().splitlines()
        self.close()
        status = f" with status {self._child.returncode}."
        return status + (f" It last printed: {lines[-1]}" if lines else "")

    def _failure(self, message: str) -> RunStopped:
        self.close()
        return RunStopped(EndReason.ENVIRONMENT_ERROR, message)
