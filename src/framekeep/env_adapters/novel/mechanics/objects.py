"""Things to push, carry or switch."""

from framekeep.env_adapters.novel.board import (
    DIRECTIONS,
    EMPTY,
    PIT,
    WALL,
    Sprite,
    cycling,
    distance,
    find_all,
)
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.layout import Site
from framekeep.env_adapters.novel.mechanics.base import Door, Mechanic, Pieces, push
from framekeep.env_adapters.novel.turn import BoardTurn
from framekeep.shared.game import State

FAMILY = "objects"


class Crates(Mechanic):
    family = FAMILY
    length = 8
    states = 8

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.crate = self.piece("crate", Sprite("crate"))
        self.filled = self.piece("filled pit", Sprite("crate", faint=True))
        self.rolls = dice.chance(30)
        how = "rolls until it is stopped" if self.rolls else "moves by one cell"
        self.rule = f"A pushed crate {how}. In a pit it becomes floor."

    def place(self, site: Site) -> None:
        site.lay(PIT, *site.line)
        site.put(self.crate, site.take(site.inner(site.near)))

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        ahead = cell + turn.heading
        if turn.ground[ahead] != PIT:
            if not push(turn, cell, rolls=self.rolls):
                return False
            while turn.things[ahead] != self.crate:
                ahead += turn.heading
            cell, ahead = ahead, ahead + turn.heading
            if not self.rolls or turn.ground[cell] != EMPTY or turn.ground[ahead] != PIT:
                return True
        turn.things[cell], turn.ground[ahead] = EMPTY, self.filled
        return True


class Weights(Door):
    family = FAMILY
    length = 10
    states = 8

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.weight = self.piece("weight", Sprite("weight", hue=1))
        self.plate = self.piece("plate", Sprite("plate"))
        self.rolls = dice.chance(50)
        how = "rolls until it is stopped" if self.rolls else "moves by one cell"
        self.rule = (
            f"A pushed weight {how}. The door is open while the hero or any thing is on the plate."
        )

    def place(self, site: Site) -> None:
        site.lay(self.door, site.gap)
        site.lay(self.plate, site.take([c for c in site.near if not site.faces_gap(c)]))
        site.put(self.weight, site.take(site.inner(site.near)))

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        return turn.things[cell] == self.weight and push(turn, cell, rolls=self.rolls)

    def tick(self, turn: BoardTurn) -> None:
        plate, doorway = turn.ground.find(self.plate), turn.ground.find(self.doorway)
        if turn.things[plate] or turn.hero == plate:
            self.open(turn)
        elif doorway >= 0 and turn.hero != doorway and not turn.things[doorway]:
            turn.ground[doorway] = self.door


class Magnet(Mechanic):
    family = FAMILY
    length = 9
    states = 8
    rule = "A magnet cannot be pushed. It follows when the hero steps straight away from it."

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.magnet = self.piece("magnet", Sprite("magnet"))

    def place(self, site: Site) -> None:
        site.lay(EMPTY, site.gap)
        site.put(self.magnet, site.gap)

    def follow(self, turn: BoardTurn, origin: int) -> None:
        behind = origin - turn.heading
        if turn.things[behind] == self.magnet and turn.safe(origin):
            turn.move_thing(behind, origin)


class Parcels(Door):
    family = FAMILY
    length = 12
    states = 4
    rule = (
        "ACTION5 lifts the parcel that the hero stands on, one at a time, or puts it in the "
        "socket that the hero stands on. The door opens when every socket is full."
    )

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.parcel = self.piece("parcel", Sprite("parcel", hue=1))
        self.socket = self.piece("socket", Sprite("parcel", faint=True))
        self.full = self.piece("full socket", Sprite("parcel"))
        self.hand = self.slot()

    def place(self, site: Site) -> None:
        site.lay(self.door, site.gap)
        for _ in range(site.dice.between(1, 2) if site.teaching else 1):
            site.lay(self.parcel, site.take(site.behind))
            site.lay(self.socket, site.take(site.near))

    def use(self, turn: BoardTurn) -> None:
        here = turn.ground[turn.hero]
        if here == self.parcel and not turn.held[self.hand]:
            turn.ground[turn.hero], turn.held[self.hand] = EMPTY, self.parcel
        elif here == self.socket and turn.held[self.hand]:
            turn.ground[turn.hero], turn.held[self.hand] = self.full, EMPTY
            if self.socket not in turn.ground:
                self.open(turn)


class Keys(Mechanic):
    family = FAMILY
    length = 7
    states = 4

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.by_shape = dice.chance(50)
        sprites = [Sprite(f"key {n}") if self.by_shape else Sprite("key", hue=n) for n in (0, 1)]
        self.keys = [self.piece("key", sprite) for sprite in sprites]
        self.locks = [
            self.piece("lock", sprite._replace(boxed=True), solid=True) for sprite in sprites
        ]
        self.hand = self.slot()
        self.rule = (
            "The hero holds one key, and trades it for any that it steps on. Walking into the "
            f"lock of the same {'shape' if self.by_shape else 'colour'} removes both."
        )

    def place(self, site: Site) -> None:
        site.lay(site.dice.pick(self.locks), site.gap)
        for key in self.keys:
            site.lay(key, site.take(site.behind))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        turn.ground[cell], turn.held[self.hand] = turn.held[self.hand], turn.ground[cell]

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        if turn.held[self.hand] != self.keys[self.locks.index(turn.ground[cell])]:
            return False
        turn.ground[cell] = turn.held[self.hand] = EMPTY
        return True


class Switch(Mechanic):
    family = FAMILY
    rule = "Stepping on a switch opens every shut gate and shuts every open one."

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.switch = self.piece("switch", Sprite("switch", hue=dice.between(0, 1)))
        self.shut = self.piece("shut gate", Sprite("gate", texture=True), solid=True)
        self.open = self.piece("open gate", Sprite("gate", texture=True, faint=True))
        self._flip = cycling([self.shut, self.open])

    def place(self, site: Site) -> None:
        site.lay(self.shut, site.gap)
        site.lay(self.switch, site.take(site.behind))
        site.lay(self.switch, site.take(site.far))
        for cells in (site.near, site.far, site.far):
            site.lay(self.open, site.take(cells))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        if turn.ground[cell] == self.switch:
            turn.ground = turn.ground.translate(self._flip)


class Portals(Mechanic):
    family = FAMILY
    states = 1

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.by_shape = dice.chance(50)
        sprites = [Sprite(f"gate {n}") if self.by_shape else Sprite("gate", hue=n) for n in (0, 1)]
        self.portals = [self.piece("portal", sprite) for sprite in sprites]
        alike = "shape" if self.by_shape else "colour"
        self.rule = f"Stepping on a portal moves the hero to the other of the same {alike}."

    def place(self, site: Site) -> None:
        through, other = site.dice.shuffled(self.portals)
        site.lay(through, site.take(site.near), site.take(site.far))
        site.lay(other, site.take(site.behind), site.take(site.near))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        [other] = [each for each in find_all(turn.ground, turn.ground[cell]) if each != cell]
        if not turn.things[other]:
            turn.hero = other


class Springs(Mechanic):
    family = FAMILY
    states = 1

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.spring = self.piece("spring", Sprite("spring"))
        self.reach = dice.between(2, 3)
        self.rule = (
            f"A spring throws the hero {self.reach} cells onward, over anything, if nothing is "
            "in the way there."
        )

    def place(self, site: Site) -> None:
        landings = [c for c in site.near if c + site.across * self.reach in site.far]
        site.lay(self.spring, site.take(landings), site.take(site.behind), site.take(site.far))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        flight = [cell + turn.heading * n for n in range(1, self.reach + 1)]
        if not turn.heading or not all(map(turn.inside, flight)) or turn.blocked(flight[-1]):
            return
        for passed in flight[:-1]:
            turn.hero = passed
            turn.show()
        turn.arrive(flight[-1])


class Bombs(Mechanic):
    family = FAMILY
    length = 9
    states = 10

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.bomb = self.piece("bomb", Sprite("bomb", hue=1))
        fuse = dice.between(3, 4)
        self.lit = [self.piece("lit bomb", Sprite("", hue=1, pips=n + 1)) for n in range(fuse + 1)]
        self.rubble = self.piece("rubble", Sprite("rubble", texture=True), solid=True)
        self.blast = self.piece("blast", Sprite("blast", hue=1, texture=True))
        self.rule = (
            f"A push moves a bomb by one cell and lights it. {fuse} turns later it clears the "
            "rubble in the four cells beside it, and the hero loses if it is in one."
        )

    def place(self, site: Site) -> None:
        site.lay(self.rubble, *(cell for cell in site.line if distance(cell, site.gap) <= 1))
        site.put(self.bomb, site.take([c for c in site.near if distance(c, site.gap) in (2, 3)]))

    def bump(self, turn: BoardTurn, cell: int) -> bool:
        if not turn.things[cell]:
            return False
        if turn.things[cell] == self.bomb:
            turn.things[cell] = self.lit[-1]
        return push(turn, cell)

    def tick(self, turn: BoardTurn) -> None:
        for cell in find_all(turn.things, *self.lit):
            if turn.things[cell] != self.lit[0]:
                turn.things[cell] -= 1
                continue
            turn.things[cell] = EMPTY
            reached = [cell + d for d in (0, *DIRECTIONS) if turn.ground[cell + d] != WALL]
            turn.flash(self.blast, reached)
            for each in reached:
                if turn.ground[each] == self.rubble:
                    turn.ground[each] = EMPTY
            if turn.hero in reached:
                turn.end(State.GAME_OVER)


MECHANICS = (Crates, Weights, Magnet, Parcels, Keys, Switch, Portals, Springs, Bombs)
