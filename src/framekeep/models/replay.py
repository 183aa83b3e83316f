"""`replay/PATH`: a player that repeats recorded actions through the same tools."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from framekeep.env_adapters.registry import RECORDING_KIND, adapter_hook, environment_kind
from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.memory.database import DATABASE, find_runs
from framekeep.memory.record import Record
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.errors import EndReason, RunStopped, UsageError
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
    params = [p for spec in status.actions if spec.name == action.name for p in spec.params]
    return {"action": action.name, **Coordinates.of_status(status).arguments(action, params)}


def _calling(tool: str, arguments: dict[str, Any]) -> Reply:
    return Reply(calls=[ToolCall("replay", tool, json.dumps(arguments))], usage=Usage(cost=0.0))


def recorded_actions(path: Path, env: str) -> list[Action]:
    """The actions in `path` that were played on the environment with this full name."""
    if not path.exists():
        raise UsageError(
            f"{path} does not exist. Give replay/ a trace, a run, a recording or a folder of them."
        )
    name = env.partition(":")[2]
    kind = environment_kind(env)
    if not (env and adapter_hook(kind, "recorded_games")):
        kind = RECORDING_KIND
    games = _runs_in(path) or adapter_hook(kind, "recorded_games")(path)
    matching = [at for at, game in games.items() if game in (None, env, name, name.split("-")[0])]
    if len(matching) > 1:
        raise UsageError(f"{path} holds {len(matching)} plays of {env}. Name one of them.")
    if not matching:
        others = ", ".join(map(str, list(games.values())[:5])) or "nothing"
        raise UsageError(f"{path} holds no play of {env}, but of {others}. Name a play of it.")
    [source] = matching
    if not source.is_dir():
        return list(adapter_hook(kind, "recorded_actions")(source))
    with Record(source) as record:
        return [turn.action for turn in record.turns() if turn.action]


def _runs_in(path: Path) -> dict[Path, str]:
    """Each run in `path`, and its environment."""
    games = {}
    if path.is_dir() or path.name == DATABASE:
        for run in find_runs(path):
            with Record(run) as record:
                games[run] = record.header.env
    return games
