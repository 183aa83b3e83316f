"""What a mechanic is, and the parts that several share."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from framekeep.env_adapters.novel.board import (
    EMPTY,
    HERO_SPRITE,
    PIT_SPRITE,
    Board,
    Sprite,
)
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.layout import Site
from framekeep.env_adapters.novel.turn import BoardTurn


class Pieces:
    """The kinds of piece in one game. Each list is indexed by a piece's number."""

    def __init__(self) -> None:
        self.names = ["floor", "wall", "pit", "hero"]
        self.sprites = [HERO_SPRITE, HERO_SPRITE, PIT_SPRITE, HERO_SPRITE]
        """Floor and wall are scenery, and theirs are not used."""
        self.solid = [False, True, False, False]
        self.deadly = [False, False, True, False]
        self.owners: list[Mechanic | None] = [None] * 4
        self.slots = 0
        """How many slots beside the board the mechanics hold pieces in."""


class Mechanic:
    """One rule. It keeps no state of play: all of that is in the pieces on the board.

    `__init__` draws its parameters and adds its pieces, `place` puts them in a level, and the other
    methods are called as the level is played.
    """

    family: ClassVar[str]
    states: ClassVar[int] = 2
    """Roughly how many times it multiplies a level's states. It limits what is combined."""
    length: ClassVar[int] = 6
    """Roughly how many steps it adds to a walker's solution."""
    hinders: ClassVar[bool] = False
    """It makes the way longer, where other mechanics open it."""
    rule: str
    """In words, for a researcher."""

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        self._pieces = pieces

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()

    def piece(self, name: str, sprite: Sprite, *, solid: bool = False, deadly: bool = False) -> int:
        """Add a kind of piece. `solid` is for ground: things are always in the way."""
        pieces = self._pieces
        pieces.names.append(name)
        pieces.sprites.append(sprite._replace(group=sprite.group or self.name()))
        pieces.solid.append(solid)
        pieces.deadly.append(deadly)
        pieces.owners.append(self)
        return len(pieces.names) - 1

    def slot(self) -> int:
        """Add a slot beside the board: an index into `held`."""
        self._pieces.slots += 1
        return self._pieces.slots - 1

    def place(self, site: Site) -> None:
        """Put its pieces in a level, so that it is likely to be needed. Search decides if it is."""

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        """The hero walks into one of its things or solid grounds. True lets the hero in."""
        return False

    def enter(self, turn: BoardTurn, cell: int) -> None:
        """The hero has come onto one of its grounds."""

    def follow(self, turn: BoardTurn, origin: int) -> None:
        """The hero has taken a step from `origin`."""

    def use(self, turn: BoardTurn) -> None:
        """ACTION5 was played."""

    def targets(self, board: Board) -> Sequence[int]:
        """The cells in which it takes a click."""
        return ()

    def click(self, turn: BoardTurn, cell: int) -> None:
        """One of its `targets` was clicked."""

    def tick(self, turn: BoardTurn) -> None:
        """The hero's part of the turn is over."""

    @classmethod
    def has(cls, method: str) -> bool:
        """Whether it does anything in one of the methods above."""
        return getattr(cls, method) is not getattr(Mechanic, method)


class Movement(Mechanic):
    """How the hero moves. A game has one, which has either `press` or `routes`."""

    family = "movement"
    clicked: ClassVar[bool] = False
    pace: ClassVar[int] = 100
    """The length of its solutions, as a percentage of a walker's."""
    facing = 0
    """The direction in which the hero starts, if it faces any."""

    def press(self, turn: BoardTurn, direction: int) -> None:
        """The key for a direction was pressed."""

    def routes(self, board: Board) -> Mapping[int, Sequence[int]]:
        """The cells whose click moves the hero, each with the directions for `travel`."""
        return {}

    def travel(self, turn: BoardTurn, route: Sequence[int]) -> None:
        for direction in route:
            if not turn.step(direction):
                return


class Goal(Mechanic):
    """What completes a level. A game has one, which does not count among its mechanics."""

    family = "goal"
    length = 1


class Door(Mechanic):
    """A mechanic that shuts its site's gap with a door."""

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.door = self.piece("door", Sprite("door", texture=True), solid=True)
        self.doorway = self.piece("open door", Sprite("door", texture=True, faint=True))

    def open(self, turn: BoardTurn) -> None:
        turn.ground = turn.ground.replace(bytes([self.door]), bytes([self.doorway]))


def push(turn: BoardTurn, cell: int, *, rolls: bool = False) -> bool:
    """Push a thing away from the hero: one cell, or while it is on bare floor. True if it moved."""
    direction, start = turn.heading, cell
    while turn.safe(cell + direction):
        turn.move_thing(cell, cell + direction)
        cell += direction
        if not rolls or turn.ground[cell] != EMPTY:
            break
        turn.show()
    return cell != start
