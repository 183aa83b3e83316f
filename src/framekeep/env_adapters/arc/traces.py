"""Traces: JSON files that hold a game's id and the actions of one play."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action


@dataclass(frozen=True)
class Trace:
    game_id: str | None
    actions: list[Action]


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
