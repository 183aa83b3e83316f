"""What has to be found out anew in every level: which of its pads wake the goal."""

from typing import ClassVar

from framekeep.env_adapters.novel.board import EMPTY, Sprite, find_all
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.layout import Site
from framekeep.env_adapters.novel.mechanics.base import Goal, Mechanic, Pieces
from framekeep.env_adapters.novel.turn import BoardTurn

MAX_LEVELS = 7
PLACES = (0, 1, 1, 2, 2, 2, 3, 3, 3)
"""To draw from: how many pads lie nearer to the hero than the first right one."""
ROOM_FOR_BLOCK = 14
"""The fewest cells of a room that gets a solid decoy."""


class Seal(Mechanic):
    """Keeps the goal asleep. A game has one, which does not count among its mechanics.

    Each level has pads and decoys of shapes of its own, so a look never changes its meaning.
    """

    family = "seal"
    count: ClassVar[int]
    """How many pads a level has, each of another colour."""
    needed: ClassVar[int]
    """How many of a level's pads wake the goal: the first ones of its list in `pads`."""

    def __init__(self, pieces: Pieces, dice: Dice, goal: Goal) -> None:
        super().__init__(pieces, dice)
        awake = [piece for piece, owner in enumerate(pieces.owners) if owner is goal]
        asleep = [
            self.piece(
                "sleeping goal", pieces.sprites[p]._replace(hue=0, texture=False, faint=True)
            )
            for p in awake
        ]
        self._sleep = bytes.maketrans(bytes(awake), bytes(asleep))
        self._wake = bytes.maketrans(bytes(asleep), bytes(awake))
        self.pads: list[list[int]] = []
        self.lit: dict[int, int] = {}
        self._nearest_first: list[list[int]] = []
        self._dimmed: list[int] = []
        self._decoys: list[tuple[int, int]] = []
        for level in range(MAX_LEVELS):
            sprites = [Sprite(f"{level}", hue=hue) for hue in dice.shuffled(range(self.count))]
            pads = [
                self.piece("right pad" if rank < self.needed else "wrong pad", sprite)
                for rank, sprite in enumerate(sprites)
            ]
            self.pads.append(pads)
            # Drawn here and not for each plan, or the plans that pass would favour the nearest.
            order = dice.shuffled(pads[1:])
            order.insert(dice.pick(PLACES), pads[0])
            self._nearest_first.append(order)
            for pad, sprite in zip(pads[: self.needed], sprites, strict=False):
                self.lit[pad] = self.piece("lit pad", sprite._replace(boxed=True))
            self._dimmed.append(self.piece("dimmed pad", Sprite(f"{level}", faint=True)))
            decoy = Sprite("decoy", group=f"decoy {level}")
            flat = self.piece("decoy, which does nothing", decoy)
            block = self.piece("solid decoy", decoy._replace(hue=1, boxed=True), solid=True)
            self._decoys.append((flat, block))
        self._levels = {pad: level for level, pads in enumerate(self.pads) for pad in pads}

    def cover(self, site: Site, level: int) -> None:
        """Put the goal of this site to sleep, and lay the pads and decoys of a level, from 0."""
        plan = site.plan
        plan.ground = plan.ground.translate(self._sleep)
        plan.things = plan.things.translate(self._sleep)
        cells = [site.take(site.behind) for _ in range(self.count)]
        cells.sort(key=plan.steps_from_hero().__getitem__)
        for pad, cell in zip(self._nearest_first[level], cells, strict=True):
            site.lay(pad, cell)
        flat, block = self._decoys[level]
        site.lay(flat, site.take(plan.rooms[0]))
        if len(plan.rooms[0]) >= ROOM_FOR_BLOCK:
            site.lay(block, site.take(plan.rooms[0]))

    def enter(self, turn: BoardTurn, cell: int) -> None:
        pad = turn.ground[cell]
        if pad not in self._levels:
            return
        level = self._levels[pad]
        pads = self.pads[level]
        rank = pads.index(pad)
        if rank >= self.needed or any(earlier in turn.ground for earlier in pads[:rank]):
            turn.flash(self._dimmed[level], find_all(turn.ground, *pads))
            self.refuse(turn, pads)
            return
        turn.ground[cell] = self.lit[pad]
        if rank == self.needed - 1:
            for other in find_all(turn.ground, *pads):
                turn.ground[other] = EMPTY
            turn.ground = turn.ground.translate(self._wake)
            turn.things = turn.things.translate(self._wake)

    def refuse(self, turn: BoardTurn, pads: list[int]) -> None:
        """The hero has come onto a wrong one of these pads."""


class Snares(Seal):
    count = 4
    needed = 1
    length = 5
    rule = (
        "The goal is grey and asleep until the hero steps on the right one of four pads. The "
        "others send it back to its start, if that is free. Each level has new pads."
    )

    def __init__(self, pieces: Pieces, dice: Dice, goal: Goal) -> None:
        super().__init__(pieces, dice, goal)
        self.home = self.piece("start", Sprite("start", texture=True, faint=True, group="start"))

    def cover(self, site: Site, level: int) -> None:
        super().cover(site, level)
        site.lay(self.home, site.hero)

    def refuse(self, turn: BoardTurn, pads: list[int]) -> None:
        home = turn.ground.find(self.home)
        if not turn.things[home]:
            turn.hero = home


class Combination(Seal):
    count = 5
    needed = 2
    length = 9
    rule = (
        "The goal is grey and asleep until the hero steps on the right two of five pads, in the "
        "order listed. A right one lights up, and a wrong one puts it out. Each level has new pads."
    )

    def refuse(self, turn: BoardTurn, pads: list[int]) -> None:
        for cell in find_all(turn.ground, self.lit[pads[0]]):
            turn.ground[cell] = pads[0]


SEALS = (Snares, Combination)
