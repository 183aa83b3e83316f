"""A game's rules, as drawn from its seed, and what they make of each move in one level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from framekeep.env_adapters.novel.board import DIRECTIONS, Board
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.mechanics import GOALS, MOVEMENTS, OTHERS
from framekeep.env_adapters.novel.mechanics.base import Goal, Mechanic, Movement, Pieces
from framekeep.env_adapters.novel.mechanics.seals import SEALS, Seal
from framekeep.env_adapters.novel.screen import Viewport
from framekeep.env_adapters.novel.turn import PLAYING, BoardTurn

type BoardMove = tuple[str, int]
"""KEY with a direction, CLICK with a cell, or USE."""
KEY, CLICK, USE = "key", "click", "use"
LIGHT_STATES = 4


@dataclass(frozen=True)
class Rules:
    pieces: Pieces
    movement: Movement
    others: Sequence[Mechanic]
    """In the order in which the levels bring them in."""
    goal: Goal
    seal: Seal
    keys: Sequence[int]
    """The directions of ACTION1 to ACTION4. Empty in a game of clicks alone."""

    @property
    def mechanics(self) -> list[Mechanic]:
        return [self.movement, *self.others]

    @property
    def takes_clicks(self) -> bool:
        return self.movement.clicked or any(each.has("click") for each in self.others)

    @property
    def takes_use(self) -> bool:
        return any(each.has("use") for each in self.others)


def draw_rules(dice: Dice, *, light: bool = False) -> Rules:
    """A movement, two to four other mechanics of which at most two share a family, a goal, a seal.

    `light` rules are few and have few states, so that their levels are soon found.
    """
    movement = dice.pick(MOVEMENTS)
    count = 2 if light else dice.pick([2, 3, 3, 3, 4])
    clicks = movement.clicked or dice.chance(60)
    chosen: list[type[Mechanic]] = []
    for kind in dice.shuffled(OTHERS):
        barred = (
            (light and kind.states > LIGHT_STATES)
            or (kind.has("use") and movement.clicked)
            or (kind.has("click") and not clicks)
            or sum(each.family == kind.family for each in chosen) == 2
        )
        if len(chosen) < count and not barred:
            chosen.append(kind)
    return make_rules(dice, movement, chosen, dice.pick(GOALS), dice.pick(SEALS))


def make_rules(
    dice: Dice,
    movement: type[Movement],
    others: Sequence[type[Mechanic]],
    goal: type[Goal],
    seal: type[Seal] = SEALS[0],
) -> Rules:
    """Draw the parameters of these mechanics, and the keys."""
    pieces = Pieces()
    keys = dice.shuffled(DIRECTIONS) if dice.chance(65) else DIRECTIONS
    aim = goal(pieces, dice)
    return Rules(
        pieces,
        movement(pieces, dice),
        [kind(pieces, dice) for kind in others],
        aim,
        seal(pieces, dice, aim),
        () if movement.clicked else keys,
    )


class Referee:
    """Plays moves by the movement, goal, seal and `active` mechanics. Other pieces are inert.

    A turn passes with every key, and with every click on something that takes one, the hero
    included in a game of clicks alone. Any other click does nothing, so `moves` is complete.
    """

    def __init__(self, rules: Rules, active: Sequence[Mechanic], view: Viewport) -> None:
        self._rules = rules
        self._view = view
        in_force = [*active, rules.goal, rules.seal]
        self._owners = [each if each in in_force else None for each in rules.pieces.owners]
        self._followers, self._users, self._clickers, self._tickers = (
            [each for each in in_force if each.has(method)]
            for method in ("follow", "use", "click", "tick")
        )
        self._keys = [(KEY, direction) for direction in rules.keys]
        if rules.takes_use:
            self._keys.append((USE, 0))

    def moves(self, board: Board) -> list[BoardMove]:
        if not self._rules.takes_clicks:
            return self._keys
        cells = [cell for mechanic in self._clickers for cell in mechanic.targets(board)]
        if self._rules.movement.clicked:
            cells += [*self._rules.movement.routes(board), board.hero]
        if self._view.scrolls:
            cells = [cell for cell in cells if self._view.point(board.hero, cell)]
        return [*self._keys, *((CLICK, cell) for cell in dict.fromkeys(cells))]

    def steps(self, board: Board) -> Iterator[tuple[BoardMove, Board]]:
        """Each move with the board that it leads to, for the search."""
        if board.outcome is PLAYING:
            for move in self.moves(board):
                yield move, self.play(board, move)

    def play(self, board: Board, move: BoardMove, film: list[Board] | None = None) -> Board:
        """The board after one of `moves`. `film` receives the frames that lead up to it."""
        turn = BoardTurn(board, self._rules.pieces, self._owners, self._followers, film)
        kind, where = move
        if kind == KEY:
            self._rules.movement.press(turn, where)
        elif kind == CLICK:
            self._click(board, turn, where)
        else:
            for mechanic in self._users:
                mechanic.use(turn)
        for mechanic in self._tickers:
            if turn.outcome is PLAYING:
                mechanic.tick(turn)
        return turn.board()

    def _click(self, board: Board, turn: BoardTurn, cell: int) -> None:
        owner = self._owners[board.things[cell] or board.ground[cell]]
        if owner and cell in owner.targets(board):
            owner.click(turn, cell)
        elif cell != board.hero:
            movement = self._rules.movement
            movement.travel(turn, movement.routes(board)[cell])
