"""The actions to replay, from a recording or a trace: a JSON file of a game's id and actions."""

import functools
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.env_adapters.arc.files import read_document
from framekeep.env_adapters.arc.recordings import RecordedPlay, read_plays, read_steps
from framekeep.env_adapters.arc.responses import RESET
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action

_SUFFIXES = (".json", ".jsonl", ".gz")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trace:
    game_id: str | None
    actions: list[Action]


def recorded_games(path: Path) -> dict[Path, str | None]:
    """Each trace or recording that `path` is or holds, and the game that it names."""
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in _SUFFIXES]
    games = {}
    for file in files:
        game, is_card = _read_start(file, _version(file))
        if not is_card:
            games[file] = game
        elif file == path:
            raise UsageError(f"{path} is a scorecard, which holds no actions. Give a recording.")
    return games


def recorded_actions(file: Path) -> list[Action]:
    """The actions of a trace, or of the furthest play in a recording."""
    return _read(file, _version(file)).actions


def read_trace(path: Path, data: Mapping[str, Any]) -> Trace:
    """Read `{"game_id": ..., "actions": [["ACTION1"], ["ACTION6", x, y], ...]}`, in game cells."""
    if not isinstance(data.get("actions"), list):
        raise UsageError(f'{path} is not a trace: it must be a JSON object with a list "actions".')
    actions = [_action(path, number, entry) for number, entry in enumerate(data["actions"], 1)]
    return Trace(str(data["game_id"]) if data.get("game_id") else None, actions)


def _action(path: Path, number: int, entry: object) -> Action:
    match entry:
        case [str(name)] | str(name):
            return Action(name)
        case [str(name), int(x), int(y)]:
            return Action(name, {"x": x, "y": y})
    raise UsageError(
        f"{path}: action {number} is {json.dumps(entry)[:60]}, not [NAME] or [NAME, x, y]."
    )


def _version(path: Path) -> tuple[Path, int, int]:
    """A sweep asks for the same files once for each game, so what they hold is remembered."""
    stat = path.stat()
    return path.resolve(), stat.st_mtime_ns, stat.st_size


@functools.lru_cache(maxsize=1024)
def _read_start(path: Path, _version: object) -> tuple[str | None, bool]:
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
