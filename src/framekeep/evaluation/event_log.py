"""A run's turns and events as JSON lines, for scripts and log collectors."""

import heapq
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from framekeep.memory.schema import Event
from framekeep.shared.game import Turn
from framekeep.shared.jsonable import to_json
from framekeep.shared.secrets import without_secrets

TURN = "turn"


def run_facts(record: Record) -> dict[str, Any]:
    """The columns that say which run a line or a row is of."""
    settings = {name: record.header.settings.get(name) for name in ("model", "arm", "seed")}
    return {"run": str(record.folder), "env": record.header.env, **settings}


def turn_facts(turn: Turn) -> dict[str, Any]:
    return {
        "time": turn.time,
        "turn": turn.number,
        "action": turn.label,
        "frames": turn.frame_count,
        "state": turn.state.value,
        "levels_completed": turn.levels_completed,
        "score": turn.score,
    }


class EventLog:
    """Follows one run. Each line is given once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._event = 0
        self._turn = -1

    def skip_the_past(self) -> None:
        if (self._folder / DATABASE).exists():
            with Record(self._folder) as record:
                self._event = event.id if (event := record.newest_event) else 0
                self._turn = record.last_turn

    def new_lines(self) -> Iterator[tuple[str, str]]:
        """The kind and the text of each line that is not yet given."""
        if not (self._folder / DATABASE).exists():
            return
        with Record.snapshot(self._folder) as record:
            turns = map(self._from_turn, record.turns(self._turn + 1))
            events = map(self._from_event, record.events(after=self._event))
            where = run_facts(record)
            for line in heapq.merge(turns, events, key=lambda line: line["turn"]):
                yield line["kind"], to_json(without_secrets(json.loads(to_json(where | line))))

    def _from_turn(self, turn: Turn) -> dict[str, Any]:
        self._turn = turn.number
        return {"kind": TURN, **turn_facts(turn)}

    def _from_event(self, event: Event) -> dict[str, Any]:
        self._event = event.id
        data = {key: value for key, value in event.stored().items() if key != "native"}
        return {"time": event.time, "turn": event.turn, "kind": event.kind, **data}
