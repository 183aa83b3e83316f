"""The parts of which objects are made, and the two frames in which they are looked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from framekeep.inspect_tools.changes.facts import Colours, Step
from framekeep.inspect_tools.changes.pixels import Parts, Pixels, Planes, planes_of
from framekeep.inspect_tools.changes.regions import FLOOR_SHARE
from framekeep.inspect_tools.render.geometry import Box

MAX_PIECES = 160
"""With more changed regions than this, no simple account will fit."""
PIECE_BUDGET = 24_000_000
"""The most pieces times pixels of the frame, which bounds the time that a large frame takes."""

type Offset = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Thing:
    """An object that has been seen to move."""

    id: int
    parts: Parts
    """Its pixels by colour, those that are out of sight included."""
    last: Offset = (0, 0)
    """Its latest move."""
    responses: Mapping[str, Offset] = field(default_factory=dict)
    """Its latest move on each action."""
    obedience: int = 0
    """Rises while each action sends it one way of its own, and falls when one does not."""
    turns: bool = False
    """It has been seen to rotate or to be mirrored."""
    under: Box | None = None
    """The cover beneath which it was lost from sight."""
    start: Box | None = None
    """Where it was before its first move."""

    @cached_property
    def pixels(self) -> Pixels:
        return union(self.parts.values())


@dataclass(eq=False)
class Piece:
    """Pixels of one colour that move as one: a connected region, or a known thing's share of it."""

    colour: int
    pixels: Pixels
    box: Box
    size: int
    thing: Thing | None = None
    region: bool = True
    """No pixel of its colour touches it."""


def union(sets: Iterable[Pixels]) -> Pixels:
    pixels = 0
    for each in sets:
        pixels |= each
    return pixels


class Scene:
    """A step, with its changed pieces and what is known of its objects.

    `strides` are the lengths of the level's usual moves, the commonest first. `opening` is the
    level's first frame, if it is remembered and the view has not scrolled.
    """

    def __init__(
        self, step: Step, things: Iterable[Thing], strides: tuple[int, ...], opening: Planes | None
    ) -> None:
        self.step, self.strides, self.opening = step, strides, opening
        self.before, self.after = planes_of(step.before), planes_of(step.after)
        self.canvas = self.before.canvas
        self.changed = self.canvas.pack(step.changed)
        self._amounts: dict[int, int] = {}
        self.things = [t for t in things if t.under is None and t.pixels & self.changed]

    @cached_property
    def old(self) -> list[Piece]:
        """The earlier frame's changed regions, each with the thing that it is part of."""
        pieces = self._regions(self.before)
        for piece in pieces:
            owners = (t for t in self.things if not piece.pixels & ~t.parts.get(piece.colour, 0))
            piece.thing = next(owners, None)
        return pieces

    @cached_property
    def new(self) -> list[Piece]:
        return self._regions(self.after)

    @cached_property
    def known(self) -> list[Piece]:
        """The things' changed parts that have merged with more of their colour."""
        apart = union(piece.pixels for piece in self.old if piece.thing)
        return [
            self.piece(colour, merged, thing)
            for thing in self.things
            for colour, pixels in thing.parts.items()
            if (merged := pixels & self.before[colour] & ~apart) & self.changed
        ]

    @property
    def floor(self) -> Colours:
        return self.before.floor

    @cached_property
    def usual_offsets(self) -> list[Offset]:
        return [offset for n in self.strides for offset in ((n, 0), (-n, 0), (0, n), (0, -n))]

    def amount(self, colour: int) -> int:
        """How many pixels of the earlier frame have the colour."""
        if colour not in self._amounts:
            self._amounts[colour] = self.before[colour].bit_count()
        return self._amounts[colour]

    def is_floor(self, piece: Piece) -> bool:
        """Whether it is of the floor's or the walls' colour, and has not been seen to move."""
        return not piece.thing and self.amount(piece.colour) > FLOOR_SHARE * self.step.before.size

    def piece(self, colour: int, pixels: Pixels, thing: Thing | None = None) -> Piece:
        """A piece that need not be a whole region."""
        return Piece(colour, pixels, self.canvas.box(pixels), pixels.bit_count(), thing, False)

    def _regions(self, planes: Planes) -> list[Piece]:
        """The regions with a changed pixel, but for the backdrop. None if there are too many."""
        grid, pieces = planes.grid, []
        for pixels in planes.regions_at(self.changed, min(MAX_PIECES, PIECE_BUDGET // grid.size)):
            box = self.canvas.box(pixels)
            if box.area * 2 <= grid.size or min(box.x, box.y) > 0:
                x, y = self.canvas.last(pixels)
                pieces.append(Piece(grid.item(y, x), pixels, box, pixels.bit_count()))
        return pieces
