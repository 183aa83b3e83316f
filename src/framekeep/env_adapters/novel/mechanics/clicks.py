"""Clicks that act on other places."""

from collections.abc import Sequence

from framekeep.env_adapters.novel.board import (
    CLOCKWISE,
    DIRECTIONS,
    EMPTY,
    PIT,
    RIGHT,
    UP,
    Board,
    Sprite,
    cycling,
    distance,
    find_all,
)
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.layout import Site
from framekeep.env_adapters.novel.mechanics.base import Door, Mechanic, Pieces
from framekeep.env_adapters.novel.turn import BoardTurn

FAMILY = "clicks"


class Lamps(Door):
    family = FAMILY
    length = 8
    states = 8

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.off = self.piece("lamp that is off", Sprite("lamp", hue=1, boxed=True), solid=True)
        self.on = self.piece("lamp that is on", Sprite("lamp", boxed=True), solid=True)
        self.width, self.height = dice.pick([(2, 2), (3, 1), (1, 3), (4, 1), (1, 4)])
        self.rule = (
            "A click on a lamp turns it and the lamps beside it on or off. The door opens for "
            "good when all are on."
        )

    def place(self, site: Site) -> None:
        site.lay(self.door, site.gap)
        lamps = site.panel(self.width, self.height)
        site.lay(self.off, *lamps)
        site.lay(self.on, site.dice.pick(lamps))

    def targets(self, board: Board) -> Sequence[int]:
        return find_all(board.ground, self.off, self.on) if self.door in board.ground else ()

    def click(self, turn: BoardTurn, cell: int) -> None:
        for lamp in find_all(turn.ground, self.off, self.on):
            if distance(lamp, cell) <= 1:
                turn.ground[lamp] = self.on if turn.ground[lamp] == self.off else self.off
        if self.off not in turn.ground:
            self.open(turn)


class Code(Door):
    family = FAMILY
    length = 8
    states = 4
    rule = (
        "The door opens when three of the four buttons are clicked in the order of the game's "
        "code. A wrong one undoes those before it. Signs show the code, from left to right, only "
        "in the first level that has the buttons."
    )

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        by_shape = dice.chance(50)
        sprites = [Sprite(f"{n}") if by_shape else Sprite("sign", hue=n) for n in range(4)]
        self.buttons = [self.piece("button", s._replace(boxed=True), solid=True) for s in sprites]
        self.pressed = [
            self.piece("pressed button", s._replace(hue=0, faint=True), solid=True) for s in sprites
        ]
        self.signs = [self.piece("sign", sprite, solid=True) for sprite in sprites[:3]]
        self._release = bytes.maketrans(bytes(self.pressed), bytes(self.buttons))

    def place(self, site: Site) -> None:
        site.lay(self.door, site.gap)
        for cell, button in zip(site.panel(2, 2), site.dice.shuffled(self.buttons), strict=True):
            site.lay(button, cell)
        if site.teaching:
            for cell, sign in zip(site.panel(3, 1), self.signs, strict=True):
                site.lay(sign, cell)

    def targets(self, board: Board) -> Sequence[int]:
        return find_all(board.ground, *self.buttons) if self.door in board.ground else ()

    def click(self, turn: BoardTurn, cell: int) -> None:
        rank = self.buttons.index(turn.ground[cell])
        turn.ground[cell] = self.pressed[rank]
        if rank == len(self.signs) or any(each in turn.ground for each in self.buttons[:rank]):
            turn.show()
            turn.ground = turn.ground.translate(self._release)
        elif rank == len(self.signs) - 1:
            self.open(turn)


class Swap(Mechanic):
    family = FAMILY
    states = 10

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.reach = dice.between(3, 4)
        self.idle = self.piece("statue", Sprite("statue"))
        self.ready = self.piece("statue within reach", Sprite("statue", boxed=True))
        self.rule = (
            f"A statue lights up within {self.reach} steps of the hero, walls or not. A click on "
            "it then makes the two trade places."
        )

    def place(self, site: Site) -> None:
        cell = site.take([cell for cell in site.far if distance(cell, site.gap) <= 2])
        site.put(self.ready if distance(cell, site.hero) <= self.reach else self.idle, cell)

    def targets(self, board: Board) -> Sequence[int]:
        return find_all(board.things, self.ready)

    def click(self, turn: BoardTurn, cell: int) -> None:
        turn.move_thing(cell, turn.hero)
        turn.arrive(cell)

    def tick(self, turn: BoardTurn) -> None:
        for cell in find_all(turn.things, self.idle, self.ready):
            turn.things[cell] = self.ready if distance(cell, turn.hero) <= self.reach else self.idle


class Winch(Mechanic):
    family = FAMILY
    length = 8
    states = 4
    rule = (
        "A click on a handle moves the raft along the pits, with whatever is on it. Each handle "
        "moves it one way."
    )

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.raft = self.piece("raft", Sprite("raft", texture=True))
        self.handles = [
            self.piece("handle", Sprite(f"{n}", boxed=True), solid=True) for n in (0, 1)
        ]

    def place(self, site: Site) -> None:
        channel = site.channel()
        site.lay(PIT, *channel)
        site.lay(self.raft, site.dice.pick(channel))
        site.stagger(channel)
        for handle in self.handles:
            site.lay(handle, *site.panel(1, 1))

    def targets(self, board: Board) -> Sequence[int]:
        return find_all(board.ground, *self.handles)

    def click(self, turn: BoardTurn, cell: int) -> None:
        raft = turn.ground.find(self.raft)
        sign = 1 if turn.ground[cell] == self.handles[0] else -1
        for to in (raft + sign * RIGHT, raft + sign * UP):
            if turn.ground[to] == PIT:
                turn.ground[raft], turn.ground[to] = PIT, self.raft
                turn.move_thing(raft, to)
                if turn.hero == raft:
                    turn.hero = to
                return


class Vanes(Mechanic):
    family = FAMILY
    states = 4

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.hub = self.piece("hub", Sprite("hub", boxed=True), solid=True)
        self.vanes = {
            d: self.piece("vane", Sprite("vane", facing=d), solid=True) for d in DIRECTIONS
        }
        clockwise = dice.chance(50)
        order = [UP, CLOCKWISE[UP], -UP, -CLOCKWISE[UP]]
        self._turn = cycling([self.vanes[d] for d in (order if clockwise else order[::-1])])
        self.rule = (
            "A vane admits the hero only in the direction of its mark. A click on the hub turns "
            f"every vane {'clockwise' if clockwise else 'anticlockwise'}."
        )

    def place(self, site: Site) -> None:
        site.lay(EMPTY, site.gap)
        for cell in (site.gap, site.gap + site.across, site.take(site.far)):
            site.lay(self.vanes[site.dice.pick(DIRECTIONS)], cell)
        site.lay(self.hub, *site.panel(1, 1))

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        return turn.ground[cell] == self.vanes[turn.heading]

    def targets(self, board: Board) -> Sequence[int]:
        return find_all(board.ground, self.hub)

    def click(self, turn: BoardTurn, cell: int) -> None:
        turn.ground = turn.ground.translate(self._turn)


MECHANICS = (Lamps, Code, Swap, Winch, Vanes)
