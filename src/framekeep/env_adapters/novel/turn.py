"""One action being played out on a board, by the mechanics that are in force."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from framekeep.env_adapters.novel.board import EMPTY, STRIDE, Board
from framekeep.shared.game import State

if TYPE_CHECKING:
    from framekeep.env_adapters.novel.mechanics.base import Mechanic, Pieces

PLAYING = State.PLAYING


class BoardTurn:
    """A board that mechanics may change. `film`, if given, receives each frame of the animation.

    `owners` has, for each piece, its mechanic if that is in force.
    """

    def __init__(
        self,
        board: Board,
        pieces: "Pieces",
        owners: Sequence["Mechanic | None"],
        followers: Sequence["Mechanic"],
        film: list[Board] | None,
    ) -> None:
        ground, things, held, self.hero, self.facing, self.outcome = board
        self.ground = bytearray(ground)
        self.things = bytearray(things)
        self.held = bytearray(held)
        self.heading = 0
        """The direction of the hero's latest step."""
        self._solid = pieces.solid
        self._deadly = pieces.deadly
        self._owners = owners
        self._followers = followers
        self._film = film

    def board(self) -> Board:
        layers = bytes(self.ground), bytes(self.things), bytes(self.held)
        return Board(*layers, self.hero, self.facing, self.outcome)

    def show(self) -> None:
        """Add a frame to the animation."""
        if self._film is not None:
            self._film.append(self.board())

    def flash(self, piece: int, cells: Sequence[int]) -> None:
        """Show a piece in these cells for two frames of the animation, and change nothing."""
        if self._film is not None:
            things = bytearray(self.things)
            for cell in cells:
                things[cell] = piece
            self._film += [self.board()._replace(things=bytes(things))] * 2

    def end(self, outcome: State) -> None:
        """Win or lose, unless this turn has done either."""
        if self.outcome is PLAYING:
            self.outcome = outcome

    def inside(self, cell: int) -> bool:
        """Whether a cell is on the grid, and not on its edge."""
        return STRIDE < cell < len(self.ground) - STRIDE and 0 < cell % STRIDE < STRIDE - 1

    def blocked(self, cell: int) -> bool:
        return self.things[cell] != EMPTY or self._solid[self.ground[cell]]

    def safe(self, cell: int) -> bool:
        """Whether a thing can move into this cell and stay there."""
        return not (self.blocked(cell) or self._deadly[self.ground[cell]])

    def move_thing(self, cell: int, to: int) -> None:
        self.things[cell], self.things[to] = EMPTY, self.things[cell]

    def step(self, direction: int) -> bool:
        """Try to move the hero by one cell. True if it moved and nothing else came of it."""
        origin = self.hero
        cell = origin + direction
        self.heading = direction
        bumped = self.things[cell] or self._solid[self.ground[cell]]
        if bumped:
            piece = self.things[cell] or self.ground[cell]
            if self._deadly[piece]:
                self.end(State.GAME_OVER)
                return False
            owner = self._owners[piece]
            shut_in = self.things[cell] and self._solid[self.ground[cell]]
            if owner is None or shut_in or not owner.bump(self, cell):
                return False
        self.hero = cell
        for mechanic in self._followers:
            mechanic.follow(self, origin)
        return self.arrive(cell) and not bumped

    def arrive(self, cell: int) -> bool:
        """Put the hero in a cell, and let its ground act. True if it is still there, and plays."""
        self.hero = cell
        if self._film is not None:
            self.show()
        if piece := self.ground[cell]:
            if self._deadly[piece]:
                self.end(State.GAME_OVER)
            elif owner := self._owners[piece]:
                owner.enter(self, cell)
        return self.hero == cell and self.outcome is PLAYING
