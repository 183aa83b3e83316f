"""The background process that holds a run's live game, and answers one request at a time."""

import contextlib
import json
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection
from multiprocessing.connection import Listener as SocketListener
from pathlib import Path
from typing import TextIO

from framekeep.agent.lifecycle.recorded import recorded_settings
from framekeep.hosts.external import open_player
from framekeep.hosts.shell.client import ADDRESS, LAUNCH, Packet, receive, send
from framekeep.hosts.shell.handler import ShellHandler
from framekeep.memory.record import Record
from framekeep.shared.calls import CallQueue
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.settings import Settings

IDLE_SECONDS = 15 * 60
IDLE_SECONDS_WITHOUT_REPLAY = 48 * 3600
"""Such a game is lost when the process ends."""
_MAX_SILENT_SECONDS = 10
"""Seconds for which a command that has gone silent may keep the others waiting."""
_MAX_TEMP_FOLDER = 70
"""A socket's whole path may take about 100 bytes."""


class Listener:
    """The background process's end. Callers wait in `lines`."""

    def __init__(self, run: Path, listener: SocketListener, key: bytes) -> None:
        self._run = run
        self._listener = listener
        self._key = key
        self.lines: CallQueue[Connection] = CallQueue()
        self.published = False

    def publish(self) -> None:
        """Let commands find this process. Only the holder of the run's lock may do so."""
        found = {"run": str(self._run), "address": self._listener.address, "key": self._key.hex()}
        with tempfile.NamedTemporaryFile("w", dir=self._run, prefix=".", delete=False) as file:
            json.dump(found, file)
        Path(file.name).replace(self._run / ADDRESS)
        self.published = True
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while self.published:
            with contextlib.suppress(OSError, EOFError, AuthenticationError):
                self.lines.put(self._listener.accept())


@contextlib.contextmanager
def listening(run: Path) -> Iterator[Listener]:
    key = os.urandom(32)
    with (
        _private_address() as address,
        SocketListener(address, backlog=64, authkey=key) as listener,
    ):
        ours = Listener(run, listener, key)
        try:
            yield ours
        finally:
            if ours.published:
                ours.published = False
                (run / ADDRESS).unlink(missing_ok=True)


@contextlib.contextmanager
def _private_address() -> Iterator[str]:
    if sys.platform == "win32":
        yield rf"\\.\pipe\framekeep-{os.urandom(16).hex()}"
    else:
        short = len(os.fsencode(tempfile.gettempdir())) <= _MAX_TEMP_FOLDER
        with tempfile.TemporaryDirectory(prefix="framekeep-", dir=None if short else "/tmp") as own:
            yield f"{own}/line"


class ShellServer:
    """Serves the run that `order` names, and tells `starter` once it does or cannot."""

    def __init__(self, order: Packet, starter: TextIO) -> None:
        self._order = order
        self._run = Path(order["run"])
        self._starter = starter
        self._line: Connection | None = None
        """The latest caller's. It stays open until the run is ready for the next."""

    def run(self) -> None:
        with contextlib.ExitStack() as stack:
            try:
                listener = stack.enter_context(listening(self._run))
                env, settings = self._env_and_settings()
                with (
                    open_player(env, self._run, settings) as player,
                    contextlib.suppress(KeyboardInterrupt),
                ):
                    self._keep_launch()
                    listener.publish()
                    self._tell_starter({})
                    self._serve(listener, ShellHandler(player))
            except FramekeepError as error:
                self._report({"error": str(error), "usage": isinstance(error, UsageError)})

    def _env_and_settings(self) -> tuple[str, Settings]:
        if "env" in self._order:
            return self._order["env"], Settings.model_validate(self._order["settings"])
        with Record(self._run) as record:
            return record.header.env, recorded_settings(record)

    def _keep_launch(self) -> None:
        """Here and not in `start`, which may be cut off while the game opens."""
        if "env" in self._order:
            kept = {key: self._order[key] for key in ("cwd", "idle_seconds")}
            (self._run / LAUNCH).write_text(json.dumps(kept))

    def _serve(self, listener: Listener, handler: ShellHandler) -> None:
        replayable = handler.player.controller.game.spec.replayable
        usual = IDLE_SECONDS if replayable else IDLE_SECONDS_WITHOUT_REPLAY
        while line := listener.lines.take(self._order["idle_seconds"] or usual):
            self._line = line
            if request := _listen(line):
                if request["do"] == "stop":
                    _deliver(line, {})
                    return
                if _deliver(line, handler.answer(request)):
                    handler.note_receipt()
                if handler.player.over and listener.lines.empty:
                    return
            line.close()

    def _tell_starter(self, verdict: Packet) -> None:
        with contextlib.suppress(OSError), self._starter:
            print(json.dumps(verdict), file=self._starter)

    def _report(self, failure: Packet) -> None:
        if not self._starter.closed:
            self._tell_starter(failure)
        elif self._line:
            _deliver(self._line, failure)


def _listen(line: Connection) -> Packet | None:
    try:
        return receive(line) if line.poll(_MAX_SILENT_SECONDS) else None
    except (OSError, EOFError):
        return None


def _deliver(line: Connection, answer: Packet) -> bool:
    """Whether the caller was still there to take the answer."""
    try:
        send(line, answer)
    except OSError:
        return False
    return _listen(line) is not None


def main() -> None:
    """Standard input holds `run`, `cwd`, `idle_seconds` and, from `start`, `env` and `settings`.

    Standard output gets one line, when the game is ready or cannot be.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    starter = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    ShellServer(json.load(sys.stdin), starter).run()


if __name__ == "__main__":
    main()
