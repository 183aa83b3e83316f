"""What an action costs in time and on disk, beside the floor of one stored turn and one PNG."""

import io
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import numpy as np
import zstandard
from PIL import Image

from benchmarks.plays import Play, play_through, scratch_folder, session
from framekeep.env_adapters.arc.rules import EngineGame
from framekeep.memory.record import Record
from framekeep.models.replay import Replay
from framekeep.shared.model import Model


def measure(plays: Sequence[Play]) -> dict[str, float]:
    totals = dict.fromkeys(("engine", "ours", "floor", "folder", "frame_bytes", "frames"), 0.0)
    for play in plays:
        with scratch_folder() as out:
            whole, engine = _timed(play, out / "run", Replay(play.actions), reports=False)
            totals["engine"] += engine
            totals["ours"] += whole - engine
            with Record(out / "run") as record:
                totals["floor"] += _floor(record, out / "floor.sqlite")
                totals["frame_bytes"] += record.frame_bytes
                totals["frames"] += sum(turn.frame_count for turn in record.turns())
            _timed(play, out / "default", Replay(play.actions))
            totals["folder"] += sum(path.stat().st_size for path in (out / "default").iterdir())
    actions = sum(len(play.actions) for play in plays)
    return {
        "the engine, ms an action": 1000 * totals["engine"] / actions,
        "ours above it (replay, reports off), ms": 1000 * totals["ours"] / actions,
        "the floor (a stored turn and a PNG), ms": 1000 * totals["floor"] / actions,
        "ours, as a multiple of the floor": totals["ours"] / totals["floor"],
        "a run's folder (replay, reports on), bytes an action": totals["folder"] / actions,
        "stored bytes a frame": totals["frame_bytes"] / totals["frames"],
    }


def _timed(play: Play, folder: Path, model: Model, **values: object) -> tuple[float, float]:
    """The seconds of the whole loop, and of the engine within it."""
    engine, step = 0.0, EngineGame.step

    def timed_step(*arguments: object) -> object:
        nonlocal engine
        began = time.perf_counter()
        observation = step(*arguments)
        engine += time.perf_counter() - began
        return observation

    with session(play, folder, **values) as game, mock.patch.object(EngineGame, "step", timed_step):
        began = time.perf_counter()
        play_through(game, model)
        return time.perf_counter() - began, engine


def _floor(record: Record, path: Path) -> float:
    """The least that any harness does for a turn, written without Framekeep."""
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; CREATE TABLE t (data)")
    palette = b"".join(bytes.fromhex(colour.rgb) for colour in record.header.spec.palette)
    compressor, seconds = zstandard.ZstdCompressor(level=3), 0.0
    for turn in range(1, record.last_turn + 1):
        frames = [record.frame(turn - 1), *record.frames(turn)]
        began = time.perf_counter()
        stack = np.stack(frames)
        db.execute("INSERT INTO t VALUES (?)", [compressor.compress((stack[1:] ^ stack[:-1]).data)])
        image = Image.fromarray(frames[-1]).resize((512, 512), Image.Resampling.NEAREST)
        image.putpalette(palette)
        image.save(io.BytesIO(), "PNG", compress_level=1)
        seconds += time.perf_counter() - began
    db.close()
    return seconds
