"""What a report can state. Places are frame pixels; a colour is a palette index or 0xRRGGBB."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import add
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.game import Frame

type Mask = NDArray[np.bool_]
type Colours = tuple[int, ...]
"""Distinct colours, the most used first."""
type Spin = Literal[
    "", "rotated cw", "rotated ccw", "rotated 90", "rotated 180", "mirrored", "flipped"
]

LEAST_SHOWN = 0.005
"""The share of the frame that a new animation must cover for its frame to be shown."""


def hull(boxes: Iterable[Box]) -> Box:
    """The smallest box that holds all of these."""
    xs, ys, widths, heights = zip(*boxes, strict=True)
    x, y = min(xs), min(ys)
    return Box(x, y, max(map(add, xs, widths)) - x, max(map(add, ys, heights)) - y)


def bounds(mask: Mask) -> Box:
    """The smallest box that holds every set pixel. There must be one."""
    rows, columns = mask.any(axis=1).nonzero()[0], mask.any(axis=0).nonzero()[0]
    x, y = int(columns[0]), int(rows[0])
    return Box(x, y, int(columns[-1]) + 1 - x, int(rows[-1]) + 1 - y)


def overlap(shape: tuple[int, ...], dx: int, dy: int) -> tuple[tuple[slice, slice], ...]:
    """After a shift: where the part that stays in view was, and where it is now."""
    size = shape[1] - abs(dx), shape[0] - abs(dy)
    return Box(max(-dx, 0), max(-dy, 0), *size).slices, Box(max(dx, 0), max(dy, 0), *size).slices


def direction(dx: int, dy: int) -> tuple[int, int]:
    """The sign of each."""
    return (dx > 0) - (dx < 0), (dy > 0) - (dy < 0)


@dataclass(frozen=True, eq=False)
class Step:
    """Two frames to be compared, and what came between them."""

    before: Grid
    after: Grid
    changed: Mask
    """The pixels to account for."""
    animation: Sequence[Frame] = ()
    action: str = ""
    """Equal for actions that should have like effects: all clicks, wherever they fall, are one."""
    point: tuple[int, int] | None = None
    """The column and row that the action pointed at."""

    def points_at(self, box: Box) -> bool:
        return self.point is not None and box.touches(Box(*self.point, 1, 1))


@dataclass(frozen=True, eq=False)
class Move:
    """The pixels of `mask` within `source` are now found within `target`."""

    source: Box
    target: Box
    mask: Mask
    colours: Colours
    spin: Spin = ""
    """Mirrored swaps left and right; flipped swaps top and bottom. "rotated 90" fits either way."""
    covers: Colours = ()
    """Colours that it now hides, other than those it uncovered."""
    uncovers: Colours = ()
    """Colours that it uncovered, other than those it now hides."""
    partly_hidden: bool = False
    """Some of its pixels, fewer than those seen both times, show at only one end of the move."""
    count: int = 1
    """It is a row of this many lookalikes, each of which stepped into the next one's place."""
    id: int = 0
    """The object's number, which it keeps for as long as it is followed."""
    answers: bool = False
    """It was pointed at, or has so far gone one way for each action."""
    first: bool = False
    """Nothing of these colours has moved before in this level."""
    back_at_start: bool = False
    """It is where it began the level, and no ordinary step of its own took it there."""

    @property
    def dx(self) -> int:
        return self.target.x - self.source.x

    @property
    def dy(self) -> int:
        return self.target.y - self.source.y

    @property
    def offset(self) -> tuple[int, int]:
        return self.target.x - self.source.x, self.target.y - self.source.y

    @property
    def turned(self) -> bool:
        """Whether it was rotated, mirrored or flipped."""
        return bool(self.spin)

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def span(self) -> Box:
        return hull((self.source, self.target))


@dataclass(frozen=True)
class Patch:
    """One or more places that changed in the same way, other than by a move."""

    kind: Literal[
        "appeared", "vanished", "hidden", "emerged", "grew", "shrank", "recoloured", "changed"
    ]
    boxes: tuple[Box, ...]
    old: Colours = ()
    new: Colours = ()
    """The colours of the changed pixels. Both are empty where there are too many to name."""
    sizes: tuple[Box, Box] | None = None
    """The whole of what grew or shrank, before and after."""
    other: Box | None = None
    """The cover that it went under or came out from; or, if it changed, what it now looks like."""
    cover: Colours = ()
    answers: bool = False
    """It was pointed at, or befell an object that answers to the player's actions."""
    first: bool = False
    """This kind of change has not lately befallen these colours."""

    @property
    def is_replacement(self) -> bool:
        """Whether it changed so much that the main colour of one side is not on the other."""
        if self.kind != "changed" or self.other or not self.old:
            return False
        return self.new[0] not in self.old or self.old[0] not in self.new


@dataclass(frozen=True)
class Scroll:
    """What is drawn within `box` shifted as a whole; new ground came in at the trailing edge."""

    box: Box
    dx: int
    dy: int


@dataclass(frozen=True)
class Transient:
    """Pixels of an animation that match neither the frame before the action nor the last."""

    frames: tuple[int, ...]
    """The frame that shows most; or several, where a few places take turns to show it."""
    boxes: tuple[Box, ...]
    """One for each frame."""
    colours: Colours
    """The most used."""
    share: float
    """How much of a frame those pixels are, all together."""
    first: bool = False
    """No animation of this level has shown the like."""

    @property
    def frame(self) -> int:
        return self.frames[0]

    @property
    def box(self) -> Box:
        return self.boxes[0]

    @property
    def worth_showing(self) -> bool:
        """Whether the player should be given the frames."""
        return self.first and self.share >= LEAST_SHOWN


type Fact = tuple[Move, ...] | Patch
"""What one phrase states: objects that moved in the same way, or a patch."""


def boxes_of(fact: Fact) -> Sequence[Box]:
    return fact.boxes if isinstance(fact, Patch) else [move.span for move in fact]


def is_first(fact: Fact) -> bool:
    return fact.first if isinstance(fact, Patch) else any(move.first for move in fact)


def answers(fact: Fact) -> bool:
    return fact.answers if isinstance(fact, Patch) else any(move.answers for move in fact)


@dataclass(frozen=True)
class Diff:
    """Everything that differs between two frames. Each changed pixel is in one of these."""

    scroll: Scroll | None = None
    moves: tuple[tuple[Move, ...], ...] = ()
    """Objects that moved in the same way are listed together. Beside a scroll, a move is what an
    object did against the scene, from where the scroll would have put it."""
    patches: tuple[Patch, ...] = ()
    left_out: tuple[Box, ...] = ()
    """A box for each fact that has no room: a report gives their number and their hull."""
    pulsing: tuple[Box, ...] = ()
    """Places set aside because they keep going back and forth."""
    faint: bool = False
    """Changes too faint to see were set aside."""

    @property
    def facts(self) -> list[Fact]:
        """The moves and patches: what answers to the player, then what is new, then the rest."""
        facts: list[Fact] = [*self.moves, *self.patches]
        if len(facts) < 2:
            return facts
        return sorted(facts, key=lambda fact: 0 if answers(fact) else 1 if is_first(fact) else 2)
