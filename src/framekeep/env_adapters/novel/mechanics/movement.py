"""How the hero moves."""

from collections.abc import Mapping, Sequence

from framekeep.env_adapters.novel.board import (
    CLOCKWISE,
    DIRECTIONS,
    DOWN,
    EMPTY,
    LEFT,
    RIGHT,
    UP,
    WALL,
    Board,
)
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.mechanics.base import Movement, Pieces
from framekeep.env_adapters.novel.turn import PLAYING, BoardTurn


def _slide(turn: BoardTurn, direction: int) -> None:
    while turn.step(direction) and turn.ground[turn.hero] == EMPTY:
        pass


class Walk(Movement):
    rule = "A direction key moves the hero by one cell."

    def press(self, turn: BoardTurn, direction: int) -> None:
        turn.step(direction)


class Slide(Movement):
    rule = "A direction key slides the hero until it is blocked or stands on a piece."
    pace = 70

    def press(self, turn: BoardTurn, direction: int) -> None:
        _slide(turn, direction)


class Stride(Movement):
    pace = 80

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        across, down = dice.pick([(2, 2), (2, 1), (1, 2), (3, 1), (1, 3)])
        self.lengths = {LEFT: across, RIGHT: across, UP: down, DOWN: down}
        self.rule = (
            f"A direction key moves the hero by {across} sideways or by {down} up or down, "
            "or until it is blocked."
        )

    def press(self, turn: BoardTurn, direction: int) -> None:
        self.travel(turn, [direction] * self.lengths[direction])


class Steer(Movement):
    rule = (
        "Up and down move the hero forwards and backwards. Left and right turn it that way by a "
        "quarter and move it forwards."
    )
    states = 3
    facing = UP

    def press(self, turn: BoardTurn, direction: int) -> None:
        if direction == RIGHT:
            turn.facing = CLOCKWISE[turn.facing]
        elif direction == LEFT:
            turn.facing = -CLOCKWISE[turn.facing]
        turn.step(-turn.facing if direction == DOWN else turn.facing)


class Gravity(Movement):
    pace = 90

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.facing = dice.pick([DOWN, DOWN, LEFT])
        keys = "Up and down" if self.facing == DOWN else "Left and right"
        self.rule = (
            f"{keys} set the way that the hero falls, and the other keys move it by one cell. "
            "It then falls until it is blocked or stands on a piece."
        )

    def press(self, turn: BoardTurn, direction: int) -> None:
        if abs(direction) == abs(turn.facing):
            turn.facing = direction
            _slide(turn, direction)
        elif turn.step(direction):
            while turn.ground[turn.hero] == EMPTY and not turn.blocked(turn.hero + turn.facing):
                if not turn.step(turn.facing) or turn.outcome is not PLAYING:
                    return


class Rook(Movement):
    clicked = True
    pace = 70

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.reach = dice.between(2, 3)
        self.rule = f"A click on a marked cell, up to {self.reach} away in a line, walks there."

    def routes(self, board: Board) -> Mapping[int, Sequence[int]]:
        routes = {}
        for direction in DIRECTIONS:
            for length in range(1, self.reach + 1):
                cell = board.hero + direction * length
                if board.ground[cell] == WALL:
                    break
                routes[cell] = [direction] * length
                if board.things[cell] or self._pieces.solid[board.ground[cell]]:
                    break
        return routes


class Fling(Movement):
    rule = (
        "A click on a marked cell beside the hero slides it that way, until it is blocked or "
        "stands on a piece."
    )
    clicked = True
    pace = 70

    def routes(self, board: Board) -> Mapping[int, Sequence[int]]:
        return {board.hero + d: [d] for d in DIRECTIONS if board.ground[board.hero + d] != WALL}

    def travel(self, turn: BoardTurn, route: Sequence[int]) -> None:
        _slide(turn, route[0])


class King(Movement):
    rule = (
        "A click on a marked cell among the eight around the hero walks there. A diagonal goes "
        "by way of bare floor."
    )
    clicked = True
    pace = 75

    def routes(self, board: Board) -> Mapping[int, Sequence[int]]:
        routes = {}
        for first in DIRECTIONS:
            beside = board.hero + first
            if board.ground[beside] == WALL:
                continue
            routes[beside] = [first]
            if board.ground[beside] == board.things[beside] == EMPTY:
                for second in (CLOCKWISE[first], -CLOCKWISE[first]):
                    if board.ground[beside + second] != WALL:
                        routes.setdefault(beside + second, [first, second])
        return routes


MECHANICS = (Walk, Slide, Stride, Steer, Gravity, Rook, Fling, King)
