"""The `frames` table: every frame of every turn, in chunks.

A turn's last frame is a chunk of its own, chained to the last frame of the turn before. Its
animation is kept apart, so that reading an old screen never decodes an animation.
"""

import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import zstandard

from framekeep.memory.database import DamagedRun
from framekeep.shared.game import Frame

KEY_FRAME_TURNS = 32
CHAIN_BYTES = 24_000_000
"""Large frames get key frames more often, so that no read decodes much more than this."""
CHUNK_BYTES = 8_000_000
_REMEMBERED = 4


class _Chunk(NamedTuple):
    turn: int
    first: int
    height: int
    width: int
    channels: int
    chained: bool
    data: bytes


_SELECT = f"SELECT {', '.join(_Chunk._fields)} FROM frames"


class _Codec:
    """Packs frames of one shape: each is XORed with the one before it, then all go to zstd."""

    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
        self._decompressor = zstandard.ZstdDecompressor()

    def pack(self, frames: Sequence[Frame], base: Frame | None) -> bytes:
        """Compress `frames`. The first is XORed with `base`, or stands alone without one."""
        deltas = np.empty((len(frames), *frames[0].shape), np.uint8)
        for delta, frame, before in zip(deltas, frames, [base, *frames], strict=False):
            np.bitwise_xor(frame, 0 if before is None else before, out=delta)
        return self._compressor.compress(deltas.data)

    def unpack(self, data: bytes, shape: tuple[int, ...], base: Frame | None) -> list[Frame]:
        """The frames that `pack` was given, read-only."""
        deltas = np.frombuffer(self._decompressor.decompress(data), np.uint8).reshape(-1, *shape)
        frames: list[Frame] = []
        for delta in deltas:
            base = delta if base is None else delta ^ base
            base.flags.writeable = False
            frames.append(base)
        return frames


class FrameTable:
    """Writes and reads a run's frames without loss. One thread may use it at a time."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._codec = _Codec()
        self._recent: dict[int, Frame] = {}

    def add(self, turn: int, frames: Sequence[Frame]) -> None:
        """Write a turn's frames, inside the caller's transaction."""
        before = self.last(turn - 1) if turn else None
        first = 0
        for chunk in _chunks(frames[:-1]):
            self._insert(turn, first, chunk, before, last=False)
            first += len(chunk)
        interval = max(1, min(KEY_FRAME_TURNS, CHAIN_BYTES // frames[-1].nbytes))
        self._insert(turn, first, frames[-1:], before if turn % interval else None, last=True)
        kept = frames[-1].copy()
        kept.flags.writeable = False
        self._remember(turn, kept)

    def last(self, turn: int) -> Frame:
        """The screen after a turn."""
        if turn not in self._recent:
            chain: list[_Chunk] = []
            rows = self._db.execute(
                f"{_SELECT} WHERE last AND turn <= ? ORDER BY turn DESC", [turn]
            )
            for chunk in map(_Chunk._make, rows):
                if chunk.turn != turn - len(chain):
                    break
                chain.append(chunk)
                if not chunk.chained or chunk.turn - 1 in self._recent:
                    break
            rows.close()
            if not chain:
                raise DamagedRun(f"the frames of turn {turn} are missing")
            frame = self._recent.get(chain[-1].turn - 1)
            for chunk in reversed(chain):
                [frame] = self._unpack(chunk, frame)
            assert frame is not None
            self._remember(turn, frame)
        return self._recent[turn]

    def animated(self, turn: int, index: int) -> Frame:
        """One frame before the turn's last."""
        row = self._db.execute(
            f"{_SELECT} WHERE turn = ? AND first <= ? AND NOT last ORDER BY first DESC LIMIT 1",
            [turn, index],
        ).fetchone()
        if row is None:
            raise DamagedRun(f"the animation of turn {turn} is missing")
        chunk = _Chunk._make(row)
        return self._animation(chunk)[index - chunk.first]

    def all(self, turn: int) -> list[Frame]:
        rows = self._db.execute(f"{_SELECT} WHERE turn = ? AND NOT last ORDER BY first", [turn])
        chunks = [_Chunk._make(row) for row in rows]
        return [*(frame for chunk in chunks for frame in self._animation(chunk)), self.last(turn)]

    def _animation(self, chunk: _Chunk) -> list[Frame]:
        return self._unpack(chunk, self.last(chunk.turn - 1) if chunk.chained else None)

    def _unpack(self, chunk: _Chunk, before: Frame | None) -> list[Frame]:
        if chunk.chained and before is None:
            raise DamagedRun(f"the frames of turn {chunk.turn - 1} are missing")
        shape = (chunk.height, chunk.width, *([chunk.channels] if chunk.channels > 1 else []))
        try:
            return self._codec.unpack(chunk.data, shape, before if chunk.chained else None)
        except (zstandard.ZstdError, ValueError) as error:
            raise DamagedRun(f"the frames of turn {chunk.turn} do not decode: {error}") from error

    def _insert(
        self, turn: int, first: int, frames: Sequence[Frame], before: Frame | None, *, last: bool
    ) -> None:
        chained = before is not None and before.shape == frames[0].shape
        height, width, channels = (*frames[0].shape, 1)[:3]
        data = self._codec.pack(frames, before if chained else None)
        self._db.execute(
            "INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (turn, first, last, height, width, channels, chained, data),
        )

    def _remember(self, turn: int, frame: Frame) -> None:
        self._recent[turn] = frame
        if len(self._recent) > _REMEMBERED:
            del self._recent[next(iter(self._recent))]


def _chunks(frames: Sequence[Frame]) -> Iterator[Sequence[Frame]]:
    for _, same_shape in itertools.groupby(frames, key=lambda frame: frame.shape):
        run = list(same_shape)
        yield from itertools.batched(run, max(1, CHUNK_BYTES // run[0].nbytes))
