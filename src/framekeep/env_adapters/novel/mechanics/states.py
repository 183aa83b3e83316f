"""A state to bring to a target."""

from framekeep.env_adapters.novel.board import EMPTY, PIT, PIT_SPRITE, Sprite, distance, find_all
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.layout import Site
from framekeep.env_adapters.novel.mechanics.base import Door, Mechanic, Pieces
from framekeep.env_adapters.novel.turn import BoardTurn

FAMILY = "states"


class Badge(Mechanic):
    family = FAMILY
    states = 4

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        by_shape, count = dice.chance(50), dice.between(3, 4)
        sprites = [Sprite(f"{n}") if by_shape else Sprite("badge", hue=n) for n in range(count)]
        self.badges = [self.piece("badge", sprite) for sprite in sprites]
        self.gates = [self.piece("gate", s._replace(boxed=True), solid=True) for s in sprites]
        self.pad = self.piece("pad", Sprite("pad", texture=True))
        self.worn = self.slot()
        self.rule = (
            f"Stepping on the pad changes the badge beside the board to the next of {count} "
            f"{'shapes' if by_shape else 'colours'}. A gate admits only the badge that it shows."
        )

    def place(self, site: Site) -> None:
        site.hold(self.worn, self.badges[0])
        site.lay(site.dice.pick(self.gates[1:]), site.gap)
        site.lay(self.pad, site.take(site.behind))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        if turn.ground[cell] == self.pad:
            worn = self.badges.index(turn.held[self.worn])
            turn.held[self.worn] = self.badges[(worn + 1) % len(self.badges)]

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        return self.gates.index(turn.ground[cell]) == self.badges.index(turn.held[self.worn])


class Toll(Mechanic):
    family = FAMILY
    length = 9
    states = 6
    rule = (
        "Stepping on a coin adds its pips to the purse beside the board. Walking into the toll "
        "gate with exactly its pips removes it."
    )

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.coins = [self.piece("coin", Sprite("", pips=n)) for n in range(10)]
        self.gates = [
            self.piece("toll gate", Sprite("", pips=n, boxed=True), solid=True) for n in range(10)
        ]
        self.purse = self.slot()

    def place(self, site: Site) -> None:
        values = site.dice.shuffled([1, 2, 3, 4])[:3]
        site.hold(self.purse, self.coins[0])
        site.lay(self.gates[values[0] + values[1]], site.gap)
        for value in values:
            site.lay(self.coins[value], site.take(site.behind))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        turn.held[self.purse] += self.coins.index(turn.ground[cell])
        turn.ground[cell] = EMPTY

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        if self.gates.index(turn.ground[cell]) != self.coins.index(turn.held[self.purse]):
            return False
        turn.ground[cell], turn.held[self.purse] = EMPTY, self.coins[0]
        return True


class Tiles(Door):
    family = FAMILY
    length = 9
    states = 8
    rule = "Stepping on a tile turns it on or off. The door opens for good when all are on."

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.off = self.piece("tile that is off", Sprite("tile", hue=1))
        self.on = self.piece("tile that is on", Sprite("tile", boxed=True))

    def place(self, site: Site) -> None:
        site.lay(self.door, site.gap)
        first, *others = site.patch(site.near, 4 if site.teaching else 3)
        site.lay(self.on, first)
        site.lay(self.off, *others)

    def enter(self, turn: BoardTurn, cell: int) -> None:
        if self.door in turn.ground:
            turn.ground[cell] = self.on if turn.ground[cell] == self.off else self.off
            if self.off not in turn.ground:
                self.open(turn)


class Chimes(Door):
    family = FAMILY
    length = 14
    states = 5
    rule = (
        "Stepping on the bell wakes the chimes, and flashes them in an order. Stepping on them in "
        "that order opens the door. A wrong one undoes those before it."
    )

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.bell = self.piece("bell", Sprite("bell", hue=1))
        self.asleep, self.awake, self.rung = (
            [self.piece(name, sprite) for _ in range(3)]
            for name, sprite in [
                ("sleeping chime", Sprite("chime", faint=True)),
                ("chime", Sprite("chime")),
                ("rung chime", Sprite("chime", boxed=True)),
            ]
        )
        self._wake = bytes.maketrans(bytes(self.asleep + self.rung), bytes(self.awake * 2))

    def place(self, site: Site) -> None:
        site.lay(self.door, site.gap)
        bell, first, second, third = cells = [site.take(site.near) for _ in range(4)]
        nearest_first = distance(bell, first) <= min(distance(bell, second), distance(bell, third))
        if nearest_first and distance(first, second) <= distance(first, third):
            site.give_up()  # Walking to the nearest each time would ring them without the clue.
        for piece, cell in zip((self.bell, *self.asleep), cells, strict=True):
            site.lay(piece, cell)

    def enter(self, turn: BoardTurn, cell: int) -> None:
        piece = turn.ground[cell]
        if self.door not in turn.ground:
            return
        if piece == self.bell:
            turn.ground = turn.ground.translate(self._wake)
            for chime in self.awake:
                turn.flash(self.rung[0], find_all(turn.ground, chime))
        elif piece in self.awake:
            rank = self.awake.index(piece)
            if any(earlier in turn.ground for earlier in self.awake[:rank]):
                turn.flash(self.asleep[0], find_all(turn.ground, *self.awake, *self.rung))
                turn.ground = turn.ground.translate(self._wake)
                return
            turn.ground[cell] = self.rung[rank]
            if piece == self.awake[-1]:
                self.open(turn)


class Ford(Mechanic):
    family = FAMILY
    rule = (
        "Stepping on the beacon makes one of the pits safe to cross, and flashes it. It looks "
        "like the others afterwards."
    )

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.beacon = self.piece("beacon", Sprite("beacon"))
        self.spent = self.piece("lit beacon", Sprite("beacon", boxed=True))
        self.sunk = self.piece("pit", PIT_SPRITE, deadly=True)
        self.ford = self.piece("pit", PIT_SPRITE)

    def place(self, site: Site) -> None:
        if len(site.line) < 3:
            site.give_up()
        site.lay(PIT, *site.line)
        site.lay(self.sunk, site.gap)
        site.lay(self.beacon, site.take(site.near))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        if turn.ground[cell] != self.ford:
            [ford] = find_all(turn.ground, self.sunk, self.ford)
            turn.ground[cell], turn.ground[ford] = self.spent, self.ford
            turn.flash(self.spent, [ford])


MECHANICS = (Badge, Toll, Tiles, Chimes, Ford)
