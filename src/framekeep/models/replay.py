"""`replay/PATH`: a player that repeats recorded actions through the same tools."""

import json
from collections.abc import Sequence
from typing import Any

from framekeep.inspect_tools.render.geometry import Geometry, on_picture
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.game import Action
from framekeep.shared.messages import Reply, ToolCall, Usage, UserMessage
from framekeep.shared.model import Model, Request, Status
from framekeep.shared.tools import PLAY


class Replay(Model):
    """Its place in the actions is the game's turn, so it needs no state of its own."""

    def __init__(self, actions: Sequence[Action]) -> None:
        self._actions = actions

    def reply(self, request: Request) -> Reply:
        status, last = request.status, request.messages[-1]
        if status is None:
            raise RunStopped(EndReason.MODEL_ERROR, "A replay cannot answer questions.")
        for result in last.results if isinstance(last, UserMessage) else ():
            if not result.ok:
                message = f"Step {status.turn + 1} of the replay was refused: {result.text}"
                raise RunStopped(EndReason.REPLAY_REFUSED, message)
        if status.turn >= len(self._actions):
            raise RunStopped(EndReason.PLAYER_DONE, "The replay has no more actions.")
        if request.handoff:
            return _calling(CHECKPOINT, {"working_memory": "Replaying recorded actions."})
        return _calling(PLAY, as_arguments(self._actions[status.turn], status))


def as_arguments(action: Action, status: Status) -> dict[str, Any]:
    """The arguments of `play` that lead to this action."""
    geometry = Geometry(*status.frame_size, status.picture.width, status.picture.height)
    params = [p for spec in status.actions if spec.name == action.name for p in spec.params]
    return {"action": action.name, **on_picture(action, params, geometry)}


def _calling(tool: str, arguments: dict[str, Any]) -> Reply:
    return Reply(calls=[ToolCall("replay", tool, json.dumps(arguments))], usage=Usage(cost=0.0))
