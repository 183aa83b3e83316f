"""What a level is made of: cells, the kinds of piece in them, and a state of play.

A cell is an index into a grid that is STRIDE wide and has a wall all round. A direction is the
difference between two neighbouring cells.
"""

from typing import NamedTuple

from framekeep.shared.game import State

STRIDE = 18
UP, DOWN, LEFT, RIGHT = DIRECTIONS = (-STRIDE, STRIDE, -1, 1)
CLOCKWISE = {UP: RIGHT, RIGHT: DOWN, DOWN: LEFT, LEFT: UP}
DIRECTION_NAMES = {UP: "up", DOWN: "down", LEFT: "left", RIGHT: "right"}

EMPTY, WALL, PIT, HERO = range(4)
"""The pieces that every game has. EMPTY is bare floor, no thing, or nothing held."""


def cell_at(column: int, row: int) -> int:
    """The playing area begins at column 1 and row 1."""
    return row * STRIDE + column


def column_and_row(cell: int) -> tuple[int, int]:
    return cell % STRIDE, cell // STRIDE


def distance(cell: int, other: int) -> int:
    """In steps, if nothing were in the way."""
    return abs(cell % STRIDE - other % STRIDE) + abs(cell // STRIDE - other // STRIDE)


def find_all(layer: bytes | bytearray, *pieces: int) -> list[int]:
    """The cells that hold any of these pieces, in reading order."""
    cells = []
    for piece in pieces:
        cell = layer.find(piece)
        while cell >= 0:
            cells.append(cell)
            cell = layer.find(piece, cell + 1)
    return sorted(cells)


def cycling(*cycles: list[int]) -> bytes:
    """A table for `translate` that turns each piece of a cycle into the next."""
    old = [piece for cycle in cycles for piece in cycle]
    new = [piece for cycle in cycles for piece in [*cycle[1:], cycle[0]]]
    return bytes.maketrans(bytes(old), bytes(new))


class Sprite(NamedTuple):
    """Which pieces look alike. What they look like is drawn apart from the rules."""

    shape: str
    """Pieces of one group with the same `shape` get the same drawing."""
    hue: int = 0
    """Pieces of one group with the same `hue` get the same colour."""
    texture: bool = False
    """It fills its tile, where other pieces are icons."""
    faint: bool = False
    """Only a trace of it is drawn: it is open, off or spent."""
    boxed: bool = False
    """Its icon is cut out of a filled tile."""
    facing: int = 0
    """A direction to mark on it."""
    pips: int | None = None
    """A number, up to 9, to show in place of a shape."""
    group: str = ""
    """By default the mechanic that it belongs to."""


PIT_SPRITE = Sprite("pit", texture=True, group="pit")
HERO_SPRITE = Sprite("hero", group="hero")


class Board(NamedTuple):
    """A state of play. A picture is drawn from this alone."""

    ground: bytes
    """The piece that each cell's floor is."""
    things: bytes
    """The piece that stands in each cell. The hero cannot share a cell with one."""
    held: bytes
    """The piece in each of the slots beside the board."""
    hero: int
    facing: int = 0
    outcome: State = State.PLAYING
