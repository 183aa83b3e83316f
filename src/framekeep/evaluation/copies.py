"""A run is known by its id, however often its folder was copied."""

from collections.abc import Iterable
from pathlib import Path

from framekeep.memory.record import Record


def without_copies(folders: Iterable[Path]) -> list[Path]:
    """Each run once, as the copy that went furthest. Of equal copies it is the first."""
    furthest: dict[str, tuple[tuple[int, int], Path]] = {}
    for folder in folders:
        with Record(folder) as record:
            run_id, newest = record.header.id, record.newest_event
            reach = record.last_turn, newest.id if newest else 0
        if run_id not in furthest or reach > furthest[run_id][0]:
            furthest[run_id] = reach, folder
    return [folder for _, folder in furthest.values()]
