"""A level's floor plan: a chain of rooms, and between each two a site for one mechanic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from framekeep.env_adapters.novel.board import (
    DIRECTIONS,
    DOWN,
    EMPTY,
    PIT,
    RIGHT,
    STRIDE,
    WALL,
    Board,
    cell_at,
    column_and_row,
    distance,
)
from framekeep.env_adapters.novel.dice import Dice

OUTLINES = ("box", "rounded", "ragged", "notched")
OBSTACLES = ("pillars", "rocks", "bars")
ROOM_FOR_GOAL = 16
"""A last room of fewer cells shares the goal's pieces and the pads with the room before it."""


class NoRoom(Exception):
    """This plan cannot hold what is to go in it. Another is drawn."""


class Terrain(NamedTuple):
    """The manner of all the plans of one game."""

    outline: str
    obstacles: str
    pools: bool
    """Whether there are pits besides those of mechanics."""


class Rectangle(NamedTuple):
    columns: range
    rows: range

    def cells(self) -> list[int]:
        return [row * STRIDE + column for row in self.rows for column in self.columns]


class FloorPlan:
    """A board being furnished. `rooms` holds each room's floor, from the hero's to the last."""

    def __init__(
        self, dice: Dice, terrain: Terrain, size: tuple[int, int], walls: int, slots: int
    ) -> None:
        self.dice = dice
        self.area = Rectangle(range(1, size[0] + 1), range(1, size[1] + 1))
        self.ground = bytearray([WALL]) * (STRIDE * (size[1] + 2))
        self.things = bytearray(len(self.ground))
        self.held = bytearray(slots)
        self.taken: set[int] = set()
        self.gaps: list[int] = []
        rectangles, self.cuts = self._divide(walls)
        closed = {*self._outline(terrain.outline), *self._obstacles(terrain.obstacles)}
        self.rooms = [self._joined([c for c in r.cells() if c not in closed]) for r in rectangles]
        for room in self.rooms:
            for cell in room:
                self.ground[cell] = EMPTY
        self.hero = self.take(self.rooms[0])

    def board(self, facing: int) -> Board:
        return Board(bytes(self.ground), bytes(self.things), bytes(self.held), self.hero, facing)

    def take(self, cells: Sequence[int]) -> int:
        """One of these cells that nothing has been given yet."""
        free = [cell for cell in cells if cell not in self.taken]
        if not free:
            raise NoRoom
        cell = self.dice.pick(free)
        self.taken.add(cell)
        return cell

    def sites(self, *, teaching: bool) -> list["Site"]:
        """One for each wall, and then the goal's."""
        sites = []
        for index, (cut, across) in enumerate(self.cuts):
            near, far = self.rooms[index : index + 2]
            line = [cell for cell in cut if cell - across in near and cell + across in far]
            gap = self.take([c for c in line if not self.taken & {c - across, c + across}])
            self.gaps.append(gap)
            self.taken.update([*cut, gap - across, gap + across])
            behind = [cell for room in self.rooms[: index + 1] for cell in room]
            sites.append(Site(self, teaching, near, far, behind, line, gap, across))
        last = self.rooms[-1]
        around = last if len(last) >= ROOM_FOR_GOAL else [c for r in self.rooms[-2:] for c in r]
        return [*sites, Site(self, not self.cuts, last, last, around, [], 0, 0)]

    def steps_from_hero(self) -> dict[int, int]:
        """How far each cell of floor is, if every gap were open and no piece in the way."""
        floor = {*self.gaps, *(cell for room in self.rooms for cell in room)}
        steps, queue = {self.hero: 0}, [self.hero]
        for cell in queue:
            for beside in (cell + direction for direction in DIRECTIONS):
                if beside in floor and beside not in steps:
                    steps[beside] = steps[cell] + 1
                    queue.append(beside)
        return steps

    def dig_pools(self) -> None:
        """Turn a few free cells into pits, away from those of mechanics."""
        dry = [
            cell
            for room in self.rooms
            for cell in room
            if cell not in self.taken and all(self.ground[cell + d] <= WALL for d in DIRECTIONS)
        ]
        for centre in self.dice.shuffled(dry)[: 1 + len(dry) // 16]:
            for cell in (centre, *(centre + d for d in DIRECTIONS if self.dice.chance(45))):
                if cell in dry:
                    self.ground[cell] = PIT

    def _divide(self, walls: int) -> tuple[list[Rectangle], list[tuple[list[int], int]]]:
        """The rooms, and each wall's cells with the direction in which it is crossed."""
        rooms, cuts = [], []
        rest, across = self.area, 0
        for remaining in range(walls + 1, 1, -1):
            upright = len(rest.columns) + self.dice.between(-2, 2) > len(rest.rows)
            axis, span = (RIGHT, rest.columns) if upright else (DOWN, rest.rows)
            if len(span) < 5:
                raise NoRoom
            if abs(across) != axis:
                across = self.dice.pick([axis, -axis])
            depth = (len(span) - 1) // remaining + self.dice.between(0, 1)
            depth = min(max(depth, 2), len(span) - 3)
            if across > 0:
                parts = span[:depth], span[depth : depth + 1], span[depth + 1 :]
            else:
                parts = span[-depth:], span[-depth - 1 : -depth], span[: -depth - 1]
            room, wall, rest = (
                Rectangle(part, rest.rows) if upright else Rectangle(rest.columns, part)
                for part in parts
            )
            rooms.append(room)
            cuts.append((wall.cells(), across))
        return [*rooms, rest], cuts

    def _outline(self, style: str) -> list[int]:
        """The cells that are cut off the rectangle."""
        width, height = len(self.area.columns), len(self.area.rows)
        corners = [cell_at(column, row) for column in (1, width) for row in (1, height)]
        cells = self.area.cells()
        if style == "rounded":
            radius = 1 if min(width, height) > 6 else 0
            return [c for c in cells if any(distance(c, corner) <= radius for corner in corners)]
        if style == "ragged":
            edge = [c for c in cells if c % STRIDE in (1, width) or c // STRIDE in (1, height)]
            return [*corners, *(cell for cell in edge if self.dice.chance(25))]
        if style == "notched":
            cut = []
            for corner in self.dice.shuffled(corners)[: self.dice.between(2, 3)]:
                column, row = column_and_row(corner)
                wide, high = self.dice.between(1, width // 3), self.dice.between(1, height // 3)
                cut += [
                    cell
                    for cell in cells
                    if abs(cell % STRIDE - column) < wide and abs(cell // STRIDE - row) < high
                ]
            return cut
        return []

    def _obstacles(self, style: str) -> list[int]:
        cells = self.area.cells()
        if style == "pillars":
            even = [cell for cell in cells if cell % 2 == 0 and cell // STRIDE % 2 == 0]
            return [*(cell for cell in even if self.dice.chance(55)), self.dice.pick(cells)]
        if style == "rocks":
            return [cell for cell in cells if self.dice.chance(12)]
        bars = []
        for _ in range(len(cells) // 16):
            start, direction = self.dice.pick(cells), self.dice.pick(DIRECTIONS)
            bars += [start + direction * n for n in range(self.dice.between(2, 3))]
        return bars

    def _joined(self, cells: list[int]) -> list[int]:
        """The cells that are joined to one of them, which must be most."""
        if len(cells) < 4:
            raise NoRoom
        joined = [self.dice.pick(cells)]
        left = set(cells) - {joined[0]}
        for cell in joined:
            for direction in DIRECTIONS:
                if cell + direction in left:
                    left.remove(cell + direction)
                    joined.append(cell + direction)
        if len(left) * 3 > len(joined):
            raise NoRoom
        return joined


@dataclass(frozen=True)
class Site:
    """The part of a plan that one mechanic furnishes: a wall, and the rooms on its two sides."""

    plan: FloorPlan
    teaching: bool
    """Whether this is the first level that has the mechanic."""
    near: list[int]
    far: list[int]
    behind: list[int]
    """The floor of `near` and of all the rooms before it. For the goal, see ROOM_FOR_GOAL."""
    line: list[int]
    """The wall's cells that have floor on both sides."""
    gap: int
    """One of `line`, whose two sides are kept free. It is wall until something is laid there."""
    across: int
    """The direction from `near` to `far`."""

    @property
    def dice(self) -> Dice:
        return self.plan.dice

    @property
    def hero(self) -> int:
        return self.plan.hero

    @property
    def along(self) -> int:
        return RIGHT if abs(self.across) == DOWN else DOWN

    def give_up(self) -> NoReturn:
        raise NoRoom

    def lay(self, piece: int, *cells: int) -> None:
        for cell in cells:
            self.plan.ground[cell] = piece

    def put(self, piece: int, cell: int) -> None:
        self.plan.things[cell] = piece

    def hold(self, slot: int, piece: int) -> None:
        self.plan.held[slot] = piece

    def take(self, cells: Sequence[int]) -> int:
        """One of these cells that nothing has been given yet."""
        return self.plan.take(cells)

    def inner(self, room: list[int]) -> list[int]:
        """The cells of a room with floor on two opposite sides, so that a push can pass."""
        return [
            cell
            for cell in room
            if any(cell + d in room and cell - d in room for d in (RIGHT, DOWN))
        ]

    def faces_gap(self, cell: int) -> bool:
        return distance(cell, self.gap) * self.across == self.gap - cell

    def patch(self, room: list[int], count: int) -> list[int]:
        """Take cells of a room that touch each other."""
        cells = [self.take(room)]
        while len(cells) < count:
            cells.append(self.take([c + d for c in cells for d in DIRECTIONS if c + d in room]))
        return cells

    def channel(self) -> list[int]:
        """The unbroken part of `line` that holds the gap: at least three cells."""
        cells = [self.gap]
        while cells[0] - self.along in self.line:
            cells.insert(0, cells[0] - self.along)
        while cells[-1] + self.along in self.line:
            cells.append(cells[-1] + self.along)
        if len(cells) < 3:
            raise NoRoom
        return cells

    def stagger(self, channel: list[int]) -> None:
        """Wall up a bank beside each cell of a channel, so that no crossing is straight."""
        turning = self.dice.between(1, len(channel) - 1)
        side = self.dice.pick([self.across, -self.across])
        for index, cell in enumerate(channel):
            bank = cell + (side if index < turning else -side)
            if self.plan.ground[bank] != EMPTY or self.plan.things[bank] or bank == self.hero:
                raise NoRoom
            self.plan.taken.add(bank)
            self.lay(WALL, bank)

    def panel(self, width: int, height: int) -> list[int]:
        """Take a rectangle for solid pieces, near the gap and where it covers little floor."""
        plan = self.plan
        corners = Rectangle(
            plan.area.columns[: len(plan.area.columns) - width + 1],
            plan.area.rows[: len(plan.area.rows) - height + 1],
        )
        shape = Rectangle(range(width), range(height)).cells()
        panels = [
            [corner + offset for offset in shape]
            for corner in corners.cells()
            if distance(corner, self.gap) <= 5
        ]
        free = [cells for cells in panels if plan.taken.isdisjoint(cells)]
        if not free:
            raise NoRoom
        some = [self.dice.pick(free) for _ in range(4)]
        cells = min(some, key=lambda cells: sum(plan.ground[cell] == EMPTY for cell in cells))
        plan.taken.update(cells)
        return cells
