"""The background process that holds a run's live game, and answers one request at a time."""

import contextlib
import json
import os
import queue
import signal
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TextIO

from framekeep.agent.lifecycle.resume import recorded_settings
from framekeep.hosts.external import open_door
from framekeep.hosts.shell.channel import Listener, Message, listening, receive, send
from framekeep.hosts.shell.client import LAUNCH
from framekeep.hosts.shell.handler import ShellHandler
from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.settings import Settings

IDLE_SECONDS = 15 * 60
IDLE_SECONDS_WITHOUT_REPLAY = 48 * 3600
"""Such a game is lost when the process ends."""
_PATIENCE = 10
"""Seconds for which a command that has gone silent may keep the others waiting."""


class Server:
    def __init__(self, order: Message, starter: TextIO) -> None:
        self._order = order
        self._run = Path(order["run"])
        self._starter = starter
        self._line: Connection | None = None
        """The latest caller's. It stays open until the run is ready for the next."""

    def run(self) -> None:
        with contextlib.ExitStack() as stack:
            try:
                board = stack.enter_context(listening(self._run))
                env, settings = self._game()
                with open_door(env, self._run, settings) as door:
                    self._keep_launch()
                    board.publish()
                    self._tell_starter({})
                    self._serve(board, ShellHandler(door))
            except FramekeepError as error:
                self._report({"error": str(error), "usage": isinstance(error, UsageError)})

    def _game(self) -> tuple[str, Settings]:
        if "env" in self._order:
            return self._order["env"], Settings.model_validate(self._order["settings"])
        with Record(self._run) as record:
            return record.header.env, recorded_settings(record)

    def _keep_launch(self) -> None:
        """Here and not in `start`, which may be cut off while the game opens."""
        if "env" in self._order:
            kept = {key: self._order[key] for key in ("cwd", "idle_seconds")}
            (self._run / LAUNCH).write_text(json.dumps(kept))

    def _serve(self, board: Listener, desk: ShellHandler) -> None:
        replayable = desk.door.controller.game.spec.replayable
        usual = IDLE_SECONDS if replayable else IDLE_SECONDS_WITHOUT_REPLAY
        while True:
            try:
                line = self._line = board.lines.get(timeout=self._order["idle_seconds"] or usual)
            except queue.Empty:
                return
            if request := _listen(line):
                if request["do"] == "stop":
                    _deliver(line, {})
                    return
                if _deliver(line, desk.answer(request)):
                    desk.note_receipt()
                if desk.door.over and board.lines.empty():
                    return
            line.close()

    def _tell_starter(self, verdict: Message) -> None:
        with contextlib.suppress(OSError), self._starter:
            print(json.dumps(verdict), file=self._starter)

    def _report(self, failure: Message) -> None:
        if not self._starter.closed:
            self._tell_starter(failure)
        elif self._line:
            _deliver(self._line, failure)


def _listen(line: Connection) -> Message | None:
    try:
        return receive(line) if line.poll(_PATIENCE) else None
    except (OSError, EOFError):
        return None


def _deliver(line: Connection, answer: Message) -> bool:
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
    Server(json.load(sys.stdin), starter).run()


if __name__ == "__main__":
    main()
