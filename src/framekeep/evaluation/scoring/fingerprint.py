"""The hash of prompt, tools and settings. Runs are pooled only where it is the same.

It leaves out what a game brings with it (its objective and actions), what differs between
repeats (the seed), and what has no bearing on play (paths, prices, retries).
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from framekeep.agent.instructions import recorded_instructions
from framekeep.memory.record import Record
from framekeep.memory.schema import Mark
from framekeep.models.kinds import kind_of
from framekeep.shared.settings import LIMIT, PLUMBING, added_settings, completed, settings_of_kind

_LENGTH = 8


def setup_hash(record: Record, planned: Mapping[str, Any] | None = None) -> str:
    """A run that ended before its sweep's limits were raised counts under the `planned` ones."""
    prompt, tools = "", []
    if told := recorded_instructions(record):
        play = told.play_template.replace("{ends}", "").replace("{actions}", "")
        prompt, tools = told.general_prompt, [play, *map(vars, told.other_tools)]
    return _digest([_settings(record, planned), prompt, tools, Mark.FORKED in record.header.marks])


def request_hash(record: Record, planned: Mapping[str, Any] | None = None) -> str:
    """The hash of all that decides a run's setup before it has a prompt and tools."""
    header = record.header
    return _digest([_settings(record, planned), header.spec.still, Mark.FORKED in header.marks])


def settings_hash(settings: Mapping[str, Any]) -> str:
    """The hash of a run that has no record, and so no prompt or tools."""
    return _digest(_deciding(completed(settings)))


def counted_settings(record: Record, planned: Mapping[str, Any] | None) -> dict[str, Any]:
    """The run's settings, with each limit the wider of its own and the planned one."""
    settings = completed(record.header.settings)
    if planned:
        planned = completed(planned)
        for key in settings_of_kind(LIMIT):
            settings[key] = _wider(settings[key], planned[key])
    return settings


def _settings(record: Record, planned: Mapping[str, Any] | None) -> dict[str, Any]:
    return _deciding(counted_settings(record, planned))


def _deciding(settings: Mapping[str, Any]) -> dict[str, Any]:
    unused = {key for key, before in added_settings().items() if settings.get(key) == before}
    left_out = {"seed", *settings_of_kind(PLUMBING), *unused}
    kept = {key: value for key, value in settings.items() if key not in left_out}
    kind = kind_of(kept["model"])
    if kind.reads_path:
        kept["model"] = kind.name
    return kept


def _wider(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else max(one, other)


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:_LENGTH]
