"""`replay/PATH`: a player that repeats recorded actions through the same tools."""

import functools
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from framekeep.env_adapters.arc.files import read_document
from framekeep.env_adapters.arc.recordings import RecordedPlay, read_plays, read_steps
from framekeep.env_adapters.arc.responses import RESET
from framekeep.env_adapters.arc.traces import Trace, read_trace
from framekeep.inspect_tools.render.geometry import Geometry, on_picture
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
    geometry = Geometry(*status.frame_size, status.picture.width, status.picture.height)
    params = [p for spec in status.actions if spec.name == action.name for p in spec.params]
    return {"action": action.name, **on_picture(action, params, geometry)}


def _calling(tool: str, arguments: dict[str, Any]) -> Reply:
    return Reply(calls=[ToolCall("replay", tool, json.dumps(arguments))], usage=Usage(cost=0.0))


_SUFFIXES = (".json", ".jsonl", ".gz")

log = logging.getLogger(__name__)


def recorded_actions(path: Path, env: str) -> list[Action]:
    """The actions in `path` that were played on the environment with this full name."""
    if not path.exists():
        raise UsageError(
            f"{path} does not exist. Give replay/ a trace, a run, a recording or a folder of them."
        )
    name = env.partition(":")[2]
    games = _games_in(path)
    matching = [at for at, game in games.items() if game in (None, env, name, name.split("-")[0])]
    if len(matching) > 1:
        raise UsageError(f"{path} holds {len(matching)} plays of {env}. Name one of them.")
    if not matching:
        others = ", ".join(map(str, list(games.values())[:5])) or "nothing"
        raise UsageError(f"{path} holds no play of {env}, but of {others}. Name a play of it.")
    [source] = matching
    if not source.is_dir():
        return _read(source, _version(source)).actions
    with Record(source) as record:
        return [turn.action for turn in record.turns() if turn.action]


def _games_in(path: Path) -> dict[Path, str | None]:
    """Each run or file in `path`, and the game that it names."""
    games: dict[Path, str | None] = {}
    for run in find_runs(path) if path.is_dir() or path.name == DATABASE else []:
        with Record(run) as record:
            games[run] = record.header.env
    if games:
        return games
    files = [f for f in sorted(path.iterdir()) if f.suffix in _SUFFIXES] if path.is_dir() else []
    for file in files if path.is_dir() else [path]:
        game, is_card = _glance(file, _version(file))
        if is_card and file == path:
            raise UsageError(f"{path} is a scorecard, which holds no actions. Give a recording.")
        if not is_card:
            games[file] = game
    return games


def _version(path: Path) -> tuple[Path, int, int]:
    """A sweep asks for the same files once for each game, so what they hold is remembered."""
    stat = path.stat()
    return path.resolve(), stat.st_mtime_ns, stat.st_size


@functools.lru_cache(maxsize=1024)
def _glance(path: Path, _version: object) -> tuple[str | None, bool]:
    """A file's game, and whether it is a scorecard. Only the start of a recording is read."""
    document = read_document(path)
    if document is None:
        return next(read_steps(path)).game_id, False
    if "environments" in document:
        return None, True
    return read_trace(path, document).game_id, False


@functools.lru_cache(maxsize=32)
def _read(path: Path, _version: object) -> Trace:
    if (document := read_document(path)) is not None:
        return read_trace(path, document)
    game_id = next(read_steps(path)).game_id
    plays = [play for play in read_plays(path) if play.game_id == game_id]
    play = max(plays, key=lambda play: (play.last.levels_completed, len(play.steps)))
    if len(plays) > 1:
        log.warning("warning: %s holds %d plays. The furthest is replayed.", path, len(plays))
    if not play.actions_known:
        raise UsageError(f"{path} logs every action as id 0, so it cannot be replayed.")
    actions = _playable(play)
    if left_out := len(play.steps) - len(actions):
        log.warning(
            "warning: %d actions of %s were not available when they were played, and are left "
            "out. `framekeep score` on the file counts them.",
            left_out,
            path,
        )
    return Trace(play.game_id, actions)


def _playable(play: RecordedPlay) -> list[Action]:
    """The toolkit charges for actions that the controller refuses."""
    kept = RecordedPlay(play.game_id, play.guid, play.opening)
    for step in play.steps:
        offered = (kept.last if kept.steps else play.lines[0]).offered
        name = step.action.name
        allowed = not kept.level_untouched if name == RESET else name in offered
        if allowed:
            kept.steps.append(step)
    return [step.action for step in kept.steps]
