"""The lossless frame codec: each frame is XORed with the one before it, then all go to zstd."""

from collections.abc import Sequence

import numpy as np
import zstandard

from framekeep.shared.game import Frame


class Codec:
    """Packs runs of equally shaped frames. One instance serves one thread at a time."""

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
