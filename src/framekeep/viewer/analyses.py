"""What takes a pass over many turns to work out: a turn's moves, the level's map, the looks back.

The work is kept between requests, so that stepping through a run costs one turn's worth a step.
"""

import functools
import threading
from pathlib import Path
from typing import Any

from framekeep.inspect_tools.changes.atlas import level_map
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.changes.tracker import MEMORY_TURNS
from framekeep.inspect_tools.render.maps import map_picture
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.inspect_tools.render.screens import Screens
from framekeep.memory.record import Record
from framekeep.viewer.looks import Looks
from framekeep.viewer.pictures import data_url

_RUNS_KEPT = 4


def describe_moves(screens: Screens, reports: Reports, number: int) -> dict[str, Any]:
    """The moves that a turn's report states, in frame pixels, and its scroll in the player's."""
    change = reports.change(number)
    moves = [
        {"source": list(move.source), "target": list(move.target), "turned": move.turned}
        for move in change.moves
    ]
    scroll = change.scroll
    shift = scroll and screens.get(number).coordinates.shift(scroll.dx, scroll.dy)
    return {"moves": moves, "scroll": shift}


def describe_map(record: Record, number: int) -> dict[str, Any]:
    """The level as seen up to a turn. It has no `image` if that is no more than the frame shows."""
    level = level_map(record, number)
    if level.box == level.view:
        label = f"The view did not scroll from t{level.origin} to t{number}: the frame is the map."
        return {"label": label, "image": None}
    renderer = Renderer(record)
    picture = map_picture(renderer.screens, number)
    return {"label": picture.label, "image": data_url("image/png", renderer.png(picture))}


class _Work:
    """On one run. Its record is open only while a request is answered."""

    def __init__(self, folder: Path, run_id: str) -> None:
        self.frames_lock, self.looks_lock = threading.Lock(), threading.Lock()
        with Record(folder) as self.record:
            self.screens = Screens(self.record)
            self.reports = Reports(self.screens)
        self.moves: dict[int, dict[str, Any]] = {}
        self.looks = Looks()


class Analyses:
    """Any thread may ask. A run is known by its folder and its id, as a folder may be reused."""

    def __init__(self) -> None:
        self._work = functools.lru_cache(_RUNS_KEPT)(_Work)

    def moves(self, record: Record, number: int) -> dict[str, Any]:
        work = self._work(record.folder, record.header.id)
        if number not in work.moves:
            # These turns are followed in any case, and a reader may step back through them.
            first = max(record.level_start(record.turn(number)), number - number % MEMORY_TURNS)
            with work.frames_lock, work.record.reopen():
                for turn in range(first, number + 1):
                    if turn not in work.moves:
                        work.moves[turn] = describe_moves(work.screens, work.reports, turn)
        return work.moves[number]

    def map(self, record: Record, number: int) -> dict[str, Any]:
        work = self._work(record.folder, record.header.id)
        with work.frames_lock, work.record.reopen():
            return describe_map(work.record, number)

    def looks(self, record: Record) -> dict[int, list[dict[str, Any]]]:
        work = self._work(record.folder, record.header.id)
        with work.looks_lock:
            return work.looks.of(record)
