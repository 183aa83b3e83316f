"""The explorer: a baseline with no model behind it, which searches the screens it has seen."""

import json
from collections import deque
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from framekeep.models.explorer.moves import Move
from framekeep.models.explorer.screen import read_screen
from framekeep.models.explorer.search import Search
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.errors import EndReason, RunStopped, UsageError
from framekeep.shared.game import State
from framekeep.shared.messages import Picture, Reply, ToolCall, Usage
from framekeep.shared.model import Model, Request, Status
from framekeep.shared.settings import Settings
from framekeep.shared.tools import PLAY

FREE = Usage(cost=0.0)


class Explorer(Model):
    """Each move's reply keeps the status that it answered. To resume, it looks at those again."""

    def __init__(self, seed: int) -> None:
        self._search = Search(seed)
        self._to_review: deque[dict[str, Any]] = deque()
        self._calls = 0

    def reply(self, request: Request) -> Reply:
        status = request.status
        if status is None:
            raise UsageError("The explorer can only play games. Name a model, as in openai/ID.")
        if request.handoff:
            summary = f"Explored up to turn {status.turn}; {status.levels_completed} levels done."
            checkpoint = json.dumps({"guide": None, "working_memory": summary})
            return self._call(CHECKPOINT, checkpoint)
        while self._to_review:
            self._move(request, _unpack(self._to_review.popleft(), status))
        move = self._move(request, status)
        if move is None:
            raise RunStopped(EndReason.PLAYER_DONE, "The explorer has nothing left to try.")
        return self._call(PLAY, move.arguments, _pack(status))

    def restore(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            self._calls += 1
            if reply.native is not None:
                self._to_review.append(reply.native)

    def _move(self, request: Request, status: Status) -> Move | None:
        screen = read_screen(request.png(status.picture), status.frame_size)
        return self._search.next_move(status, screen)

    def _call(self, tool: str, arguments: str, native: Any = None) -> Reply:
        self._calls += 1
        call = ToolCall(f"call_{self._calls}", tool, arguments)
        return Reply(calls=[call], usage=FREE, native=native)


def _pack(status: Status) -> dict[str, Any]:
    return {
        "state": status.state.value,
        "levels_completed": status.levels_completed,
        "available": list(status.available),
        "picture": asdict(status.picture),
        "frame_size": list(status.frame_size),
    }


def _unpack(native: dict[str, Any], current: Status) -> Status:
    return replace(
        current,
        state=State(native["state"]),
        levels_completed=native["levels_completed"],
        available=native["available"],
        picture=Picture(**native["picture"]),
        frame_size=tuple(native["frame_size"]),
    )


def make(settings: Settings) -> Model:
    """An explorer whose choices follow from the run's seed."""
    return Explorer(settings.seed)
