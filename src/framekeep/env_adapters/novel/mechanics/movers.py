"""Things that move by themselves."""

from framekeep.env_adapters.novel.board import (
    DIRECTIONS,
    DOWN,
    EMPTY,
    LEFT,
    PIT,
    RIGHT,
    UP,
    Sprite,
    column_and_row,
    cycling,
    distance,
    find_all,
)
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.layout import Site
from framekeep.env_adapters.novel.mechanics.base import Door, Mechanic, Pieces
from framekeep.env_adapters.novel.turn import BoardTurn
from framekeep.shared.game import State

FAMILY = "movers"


class Patrols(Mechanic):
    family = FAMILY
    states = 8
    hinders = True
    rule = (
        "Each turn a guard takes a step, or turns round if it cannot. The hero loses if either "
        "walks into the other."
    )

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.guards = {
            d: self.piece("guard", Sprite("guard", facing=d), deadly=True) for d in DIRECTIONS
        }
        self._headings = {guard: direction for direction, guard in self.guards.items()}

    def place(self, site: Site) -> None:
        site.lay(EMPTY, site.gap)
        for cells in (site.near, site.far):
            cell = site.take([c for c in cells if distance(c, site.gap) <= 3])
            site.put(self.guards[site.dice.pick([site.along, -site.along])], cell)

    def tick(self, turn: BoardTurn) -> None:
        for cell in find_all(turn.things, *self._headings):
            direction = self._headings[turn.things[cell]]
            if not turn.safe(cell + direction):
                turn.things[cell] = self.guards[-direction]
                continue
            turn.move_thing(cell, cell + direction)
            if cell + direction == turn.hero:
                turn.end(State.GAME_OVER)


class Hunter(Mechanic):
    family = FAMILY
    states = 8
    hinders = True

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.hunter = self.piece("hunter", Sprite("hunter"), deadly=True)
        self.sideways_first = dice.chance(50)
        first = "sideways" if self.sideways_first else "up or down"
        self.rule = (
            f"Each turn the hunter takes a step towards the hero, {first} if it can. The hero "
            "loses if either walks into the other."
        )

    def place(self, site: Site) -> None:
        site.lay(EMPTY, site.gap, site.dice.pick(site.line))
        site.put(self.hunter, site.take(site.far))

    def tick(self, turn: BoardTurn) -> None:
        cell = turn.things.find(self.hunter)
        (column, row), (hero_column, hero_row) = column_and_row(cell), column_and_row(turn.hero)
        steps = []
        if hero_column != column:
            steps.append(RIGHT if hero_column > column else LEFT)
        if hero_row != row:
            steps.append(DOWN if hero_row > row else UP)
        for step in steps if self.sideways_first else reversed(steps):
            if turn.safe(cell + step):
                turn.move_thing(cell, cell + step)
                if cell + step == turn.hero:
                    turn.end(State.GAME_OVER)
                return


class Ferry(Mechanic):
    family = FAMILY
    length = 10
    states = 8
    rule = (
        "Each turn the ferry moves along the pits with whatever is on it, or turns round at "
        "their end."
    )

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.ferries = {
            d: self.piece("ferry", Sprite("ferry", boxed=True, facing=d)) for d in DIRECTIONS
        }
        self._headings = {ferry: direction for direction, ferry in self.ferries.items()}

    def place(self, site: Site) -> None:
        channel = site.channel()
        site.lay(PIT, *channel)
        site.lay(self.ferries[site.along], site.dice.pick(channel))
        site.stagger(channel)

    def tick(self, turn: BoardTurn) -> None:
        for cell in find_all(turn.ground, *self._headings):
            ferry = turn.ground[cell]
            direction = self._headings[ferry]
            if turn.ground[cell + direction] != PIT:
                turn.ground[cell] = self.ferries[-direction]
                continue
            turn.show()
            turn.ground[cell], turn.ground[cell + direction] = PIT, ferry
            turn.move_thing(cell, cell + direction)
            if turn.hero == cell:
                turn.hero += direction


class Spikes(Mechanic):
    family = FAMILY
    length = 8
    states = 4
    hinders = True

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        period = dice.between(3, 4)
        self.phases = [self.piece("trap", Sprite("", pips=n)) for n in range(period - 1, 0, -1)]
        self.phases.append(self.piece("spikes", Sprite("spikes", texture=True), deadly=True))
        self._advance = cycling(self.phases)
        self.rule = (
            f"A trap counts down, and is spikes for one turn in {period}. The hero loses if it "
            "steps on spikes or stands where they rise."
        )

    def place(self, site: Site) -> None:
        for cell in (site.gap - site.across, site.gap, site.gap + site.across):
            site.lay(site.dice.pick(self.phases), cell)
        site.lay(site.dice.pick(self.phases), site.take(site.far))

    def tick(self, turn: BoardTurn) -> None:
        turn.ground = turn.ground.translate(self._advance)
        if turn.ground[turn.hero] == self.phases[-1]:
            turn.end(State.GAME_OVER)


class Twin(Door):
    family = FAMILY
    length = 8
    states = 10

    def __init__(self, pieces: Pieces, dice: Dice) -> None:
        super().__init__(pieces, dice)
        self.twin = self.piece("twin", Sprite("twin", hue=1))
        self.bed = self.piece("bed", Sprite("twin", faint=True))
        how, self.steps = dice.pick(
            [
                ("with left and right swapped", {UP: UP, DOWN: DOWN, LEFT: RIGHT, RIGHT: LEFT}),
                ("with up and down swapped", {UP: DOWN, DOWN: UP, LEFT: LEFT, RIGHT: RIGHT}),
                ("in reverse", {UP: DOWN, DOWN: UP, LEFT: RIGHT, RIGHT: LEFT}),
            ]
        )
        self.rule = (
            f"The twin copies each step of the hero {how}. On the bed it leaves, and the door "
            "opens."
        )

    def place(self, site: Site) -> None:
        site.lay(self.door, site.gap)
        twin = site.take(site.far)
        site.put(self.twin, twin)
        site.lay(self.bed, site.take([cell for cell in site.far if distance(cell, twin) > 2]))

    def follow(self, turn: BoardTurn, origin: int) -> None:
        cell = turn.things.find(self.twin)
        to = cell + self.steps[turn.heading]
        if cell < 0 or to == turn.hero or not turn.safe(to):
            return
        turn.move_thing(cell, to)
        if turn.ground[to] == self.bed:
            turn.show()
            turn.things[to] = turn.ground[to] = EMPTY
            self.open(turn)


MECHANICS = (Patrols, Hunter, Ferry, Spikes, Twin)
