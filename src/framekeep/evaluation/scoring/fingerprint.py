"""The hash of prompt, tools and settings. Runs are pooled only where it is the same.

It leaves out what a game brings with it (its objective and actions), what differs between
repeats (the seed), and what has no bearing on play (paths, prices, retries).
"""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from framekeep.memory.record import Record
from framekeep.memory.schema import PROMPT, TOOLS, Mark
from framekeep.models.kinds import kind_of
from framekeep.shared.messages import ToolSpec
from framekeep.shared.settings import LIMIT, PLUMBING, settings_of_kind

_LENGTH = 8
_LEFT_OUT = settings_of_kind(PLUMBING) | {"seed"}
_OF_THE_GAME = re.compile(
    r"(?<=stop at ).*?(?= a failed)| Actions: .*|(?<=Give your answer\.).*", re.DOTALL
)
"""The parts of `play`'s description that tell how the game ends and what its actions are."""


def setup_hash(record: Record, planned: Mapping[str, Any] | None = None) -> str:
    """A run that ended before its sweep's limits were raised counts under the `planned` ones."""
    header = record.header
    settings = dict(header.settings)
    if planned:
        for key in settings_of_kind(LIMIT):
            settings[key] = _wider(settings.get(key), planned.get(key))
    prompt, objective = record.get(PROMPT) or "", header.spec.objective
    general = prompt.rpartition(objective)[0] if objective and objective in prompt else prompt
    tools = [_general(tool) for tool in record.get(TOOLS) or ()]
    return _digest([_deciding(settings), general, tools, Mark.FORKED in header.marks])


def settings_hash(settings: Mapping[str, Any]) -> str:
    """The hash of a run that has no record, and so no prompt or tools."""
    return _digest(_deciding(settings))


def _deciding(settings: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in settings.items() if key not in _LEFT_OUT}
    kind = kind_of(kept["model"])
    if kind.reads_path:
        kept["model"] = kind.name
    return kept


def _general(tool: ToolSpec) -> object:
    return _OF_THE_GAME.sub("", tool.description) if tool.name == "play" else vars(tool)


def _wider(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else max(one, other)


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:_LENGTH]
