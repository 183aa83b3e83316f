"""What completes a level. A goal's site has the last room as `far`."""

from framekeep.env_adapters.novel.board import DIRECTIONS, EMPTY, Sprite, distance
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.layout import Site
from framekeep.env_adapters.novel.mechanics.base import Goal, Pieces, push
from framekeep.env_adapters.novel.turn import BoardTurn
from framekeep.shared.game import State


class Reach(Goal):
    states = 1
    rule = "Reach the exit."

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.exit = self.piece("exit", Sprite("exit", boxed=dice.chance(50)))

    def place(self, site: Site) -> None:
        site.lay(self.exit, site.take(site.far))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        turn.end(State.WIN)


class Collect(Goal):
    length = 4
    rule = "Step on every gem."

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.gem = self.piece("gem", Sprite("gem"))

    def place(self, site: Site) -> None:
        site.lay(self.gem, site.take(site.far), site.take(site.behind))
        if site.teaching:
            site.lay(self.gem, site.take(site.far))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        turn.ground[cell] = EMPTY
        if self.gem not in turn.ground:
            turn.end(State.WIN)


class Fetch(Goal):
    length = 4
    rule = "Step on the prize, and then reach the stand."

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.prize = self.piece("prize", Sprite("prize"))
        self.stand = self.piece("stand", Sprite("stand", hue=1, boxed=dice.chance(50)))
        self.hand = self.slot()

    def place(self, site: Site) -> None:
        last, anywhere = site.dice.shuffled([self.prize, self.stand])
        site.lay(last, site.take(site.far))
        site.lay(anywhere, site.take(site.behind))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        if turn.ground[cell] == self.prize:
            turn.ground[cell], turn.held[self.hand] = EMPTY, self.prize
        elif turn.held[self.hand]:
            turn.end(State.WIN)


class Deliver(Goal):
    length = 3
    states = 3

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.ball = self.piece("ball", Sprite("ball"))
        self.target = self.piece("target", Sprite("ball", hue=1, boxed=True))
        self.rolls = dice.chance(50)
        how = "rolls until it is stopped" if self.rolls else "moves by one cell"
        self.rule = f"Push the ball onto the target. It {how}."

    def place(self, site: Site) -> None:
        ball = site.take(site.inner(site.far))
        site.put(self.ball, ball)
        site.lay(self.target, site.take([cell for cell in site.far if distance(cell, ball) <= 3]))

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        return push(turn, cell, rolls=self.rolls)

    def tick(self, turn: BoardTurn) -> None:
        if turn.ground[turn.things.find(self.ball)] == self.target:
            turn.end(State.WIN)


class Catch(Goal):
    length = 2
    states = 3
    rule = "Walk into the quarry. It steps straight away from a hero beside it, if it can."

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.quarry = self.piece("quarry", Sprite("quarry"))

    def place(self, site: Site) -> None:
        site.put(self.quarry, site.take(site.far))

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        turn.things[cell] = EMPTY
        turn.end(State.WIN)
        return True

    def tick(self, turn: BoardTurn) -> None:
        cell = turn.things.find(self.quarry)
        away = cell - turn.hero
        if away in DIRECTIONS and turn.safe(cell + away):
            turn.move_thing(cell, cell + away)


class Paint(Goal):
    length = 2
    states = 3
    rule = "Stepping on a patch changes its colour, and changes it back. Change them all."

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.bare = self.piece("patch", Sprite("patch", texture=True))
        self.painted = self.piece("changed patch", Sprite("patch", hue=1, texture=True))

    def place(self, site: Site) -> None:
        site.lay(self.bare, *site.patch(site.far, 3 if site.teaching else 2))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        turn.ground[cell] = self.painted if turn.ground[cell] == self.bare else self.bare
        if self.bare not in turn.ground:
            turn.end(State.WIN)


GOALS = (Reach, Collect, Fetch, Deliver, Catch, Paint)
