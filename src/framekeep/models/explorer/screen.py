"""What the explorer makes of a picture: its pixels, and the objects worth pointing at."""

import io
from collections import Counter
from typing import NamedTuple

import numpy as np
from PIL import Image

from framekeep.inspect_tools.changes.facts import Grid
from framekeep.inspect_tools.changes.regions import as_grid, split
from framekeep.shared.messages import Picture

THINNED_SIDE = 128
"""Larger screens are thinned to at most this, which `split` never finds too busy."""
MAX_TARGETS = 96


class Target(NamedTuple):
    """A point on an object, in picture pixels. Look-alikes share a `look`: colour and area."""

    x: int
    y: int
    look: tuple[int, int]


def read_screen(png: bytes, frame_size: tuple[int, int]) -> Grid:
    """Undo a picture's enlargement. Sampling each pixel's middle leaves out any grid lines."""
    image = Image.open(io.BytesIO(png)).resize(frame_size, Image.Resampling.NEAREST)
    return as_grid(np.asarray(image.convert("RGB")))


def find_targets(screen: Grid, picture: Picture) -> list[Target]:
    """A point on each region of one colour. Where there are too many, the rarest looks are kept."""
    stride = -(-max(screen.shape) // THINNED_SIDE)
    thinned = screen[::stride, ::stride]
    regions = split(thinned)
    if regions is None:
        return []
    labels = regions.labels.ravel()
    _, areas = np.unique(labels, return_counts=True)
    middles = np.argsort(labels, kind="stable")[np.cumsum(areas) - (areas + 1) // 2]
    rows, columns = np.divmod(middles, thinned.shape[1])
    xs = ((columns * stride + 0.5) * picture.width / screen.shape[1]).astype(int)
    ys = ((rows * stride + 0.5) * picture.height / screen.shape[0]).astype(int)
    looks = zip(thinned[rows, columns].tolist(), areas.tolist(), strict=True)
    targets = list(map(Target, xs.tolist(), ys.tolist(), looks))
    alike = Counter(target.look for target in targets)
    return sorted(targets, key=lambda target: (alike[target.look], -target.look[1]))[:MAX_TARGETS]
