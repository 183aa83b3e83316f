"""Finding the recorded actions for a game: in a trace, a run, a recording or a folder of them."""

import functools
from pathlib import Path

from framekeep.env_adapters.arc.traces import Trace, read_trace
from framekeep.memory.database import DATABASE, find_runs
from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action


def recorded_actions(path: Path, env: str) -> list[Action]:
    """The actions in `path` that were played on the environment with this full name."""
    if not path.exists():
        raise UsageError(
            f"{path} does not exist. Give replay/ a trace, a run, a recording or a folder of them."
        )
    name = env.partition(":")[2]
    files = sorted(path.glob("*.json")) if path.is_dir() else [path]
    runs = find_runs(path) if path.is_dir() or path.name == DATABASE else []
    found = [_from_run(run) for run in runs] or [_from_file(file) for file in files]
    matching = [trace for trace in found if trace.game_id in (None, env, name, name.split("-")[0])]
    if len(matching) > 1:
        raise UsageError(f"{path} holds {len(matching)} plays of {env}. Name one of them.")
    if not matching:
        others = ", ".join(str(trace.game_id) for trace in found[:5]) or "nothing"
        raise UsageError(f"{path} holds no play of {env}, but of {others}. Name a play of it.")
    return matching[0].actions


def _from_run(folder: Path) -> Trace:
    with Record(folder) as record:
        return Trace(record.header.env, [turn.action for turn in record.turns() if turn.action])


def _from_file(path: Path) -> Trace:
    stat = path.stat()
    return _read(path.resolve(), stat.st_mtime_ns, stat.st_size)


@functools.lru_cache(maxsize=256)
def _read(path: Path, *_version: int) -> Trace:
    """A sweep asks for the same folder once for each game."""
    return read_trace(path)
