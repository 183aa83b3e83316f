"""A person's place at the controller: the page's calls, handed to the thread that has the game."""

import contextlib
import queue
import threading
from concurrent.futures import Future

from framekeep.agent.controller import Controller
from framekeep.agent.play.tool import PLAY
from framekeep.shared.errors import Refused
from framekeep.shared.messages import ToolCall, ToolResult

_WAKE_SECONDS = 0.2
"""On Windows, an endless wait would not hear Ctrl-C."""
_CLOSED = "This run has stopped, and takes no more actions."


class Seat:
    def __init__(self) -> None:
        self.open = True
        self._lock = threading.Lock()
        self._calls: queue.SimpleQueue[tuple[str, Future[ToolResult]]] = queue.SimpleQueue()

    def play(self, arguments: str) -> ToolResult:
        """Call `play` from any thread, and wait for its result."""
        answer: Future[ToolResult] = Future()
        with self._lock:
            if not self.open:
                raise Refused(_CLOSED)
            self._calls.put((arguments, answer))
        return answer.result()

    def serve(self, controller: Controller) -> None:
        """Run the calls as they come, until the run ends or `close` is called."""
        try:
            while self.open and not controller.ended:
                with contextlib.suppress(queue.Empty):
                    self._answer(controller, *self._calls.get(timeout=_WAKE_SECONDS))
        finally:
            self.close()
            while not self._calls.empty():
                self._calls.get()[1].set_exception(Refused(_CLOSED))

    def close(self) -> None:
        with self._lock:
            self.open = False

    def _answer(self, controller: Controller, arguments: str, answer: Future[ToolResult]) -> None:
        try:
            answer.set_result(controller.call(ToolCall("", PLAY, arguments)))
        except BaseException as error:
            answer.set_exception(Refused(str(error) or _CLOSED))
            raise
