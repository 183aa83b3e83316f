"""From a seed to a game whose levels search has proven.

Plans are drawn, furnished and searched until enough pass. All limits are on counted work, never on
time, so that a seed gives the same game on every machine.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from framekeep.env_adapters.demo.puzzle import BreadthFirstSearch
from framekeep.env_adapters.novel.board import EMPTY, Board
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.layout import OBSTACLES, OUTLINES, FloorPlan, NoRoom, Terrain
from framekeep.env_adapters.novel.mechanics.base import Mechanic
from framekeep.env_adapters.novel.rules import BoardMove, Referee, Rules, draw_rules
from framekeep.env_adapters.novel.screen import ScreenLayout, Viewport
from framekeep.shared.game import State

PLAN_WORK = 30
"""What drawing a plan counts as. The unit of work is one move tried in a search."""
SEARCH_WORK = 9_000
"""The most for one search, which also bounds its memory."""
CHOICE_WORK = 6_000
"""Until this much is spent on a level, a better one is looked for."""
LEVEL_WORK = 30_000
"""After this much, a level is given up."""
GAME_WORK = 150_000
"""After this much is spent on rules that were given up, only light ones are drawn."""
MAX_STATES = 300
"""The greatest product of `states` for which three mechanics are put in one level."""
MIN_STEPS = (4, 8, 13, 16)
"""The least for a walker's solution, by the number of mechanics beside the movement."""
MAX_MOVES = 40
"""For any level's shortest solution."""


@dataclass(frozen=True)
class Design:
    """A proven level."""

    start: Board
    mechanics: Sequence[Mechanic]
    """Those beside the movement. Each matters to the solution."""
    view: Viewport
    solution: Sequence[BoardMove]
    """A shortest one."""
    difficulty: int
    """How many moves the search tried for each move of the solution."""

    @property
    def budget(self) -> int:
        """The actions that one attempt may take. The bar can show 128."""
        return 2 * len(self.solution) + 48


class Blueprint(NamedTuple):
    """All of a game but its colours and shapes."""

    rules: Rules
    screen: ScreenLayout
    levels: Sequence[Design]


class OutOfWork(Exception):
    """A search reached its limit, so it proves nothing."""


def generate(seed: int) -> Blueprint:
    """The game of a seed. Rules that yield no level within the limits are drawn again."""
    dice = Dice(f"{seed} screen")
    scrolls = dice.chance(25)
    screen = ScreenLayout(
        tile=dice.pick([6, 7, 8] if scrolls else [5, 6, 6, 7, 7]),
        status_on_top=dice.chance(50),
        offset=(dice.between(30, 70), dice.between(35, 65)),
    )
    terrain = Terrain(dice.pick(OUTLINES), dice.pick(OBSTACLES), pools=dice.chance(60))
    dice = Dice(f"{seed} rules")
    work = 0
    while True:
        rules = draw_rules(dice, light=work > GAME_WORK)
        designer = Designer(dice, rules, screen, terrain, scrolls)
        if levels := designer.levels():
            return Blueprint(rules, screen, levels)
        work += designer.work


class Designer:
    """Makes the levels for one set of rules."""

    def __init__(
        self, dice: Dice, rules: Rules, screen: ScreenLayout, terrain: Terrain, scrolls: bool
    ) -> None:
        self._dice = dice
        self._rules = rules
        self._screen = screen
        self._terrain = terrain
        self._scrolls = scrolls
        self.work = 0

    def levels(self) -> list[Design] | None:
        """One with the movement alone, one for each other mechanic, and two that combine them."""
        others = list(self._rules.others)
        levels: list[Design] = []
        for mechanics in [[], *([each] for each in others)]:
            if not (level := self.level(mechanics, len(levels))):
                return None
            levels.append(level)
        first, second = others[:2], [others[-1], others[-2]]
        spare = [each for each in others if each not in second]
        # The second combination takes a third mechanic, if there is one and a level is found.
        second_choices = [[*second, spare[0]], second] if spare else [second]
        combined: list[Design] = []
        for choices in ([first], second_choices):
            number = len(levels) + len(combined)
            level = next(filter(None, (self.level(each, number) for each in choices)), None)
            if not level:
                return None
            combined.append(level)
        return [*levels, *sorted(combined, key=lambda level: len(level.solution))]

    def level(self, mechanics: Sequence[Mechanic], number: int = 0) -> Design | None:
        """The level of the greatest difficulty among those found. `number` chooses its pads."""
        if not self._fits(mechanics):
            return None
        began = self.work
        enough = CHOICE_WORK if mechanics else CHOICE_WORK // 6
        best = None
        while self.work - began < (enough if best else LEVEL_WORK):
            self.work += PLAN_WORK
            try:
                best = self._attempt(mechanics, number, best.difficulty if best else 0) or best
            except (NoRoom, OutOfWork):
                continue
        return best

    def _fits(self, mechanics: Sequence[Mechanic]) -> bool:
        if len(mechanics) < 3:
            return True
        states = math.prod(e.states for e in [*mechanics, self._rules.movement, self._rules.goal])
        return states <= MAX_STATES and math.prod(self._size(3)) >= 70

    def _size(self, walls: int) -> tuple[int, int]:
        """A level's columns and rows."""
        columns, rows = self._screen.fitting
        if self._scrolls and walls:
            return columns + 1 + walls, max(rows, 7)
        return min(columns, 9 + walls), min(rows, 8 + walls // 2)

    def _lengths(self, mechanics: Sequence[Mechanic]) -> tuple[int, int]:
        """The fewest and the most moves that a level's shortest solution may have."""
        most = self._rules.goal.length + self._rules.seal.length
        most += sum(each.length for each in mechanics)
        most += sum(self._size(len(mechanics))) - 4 if mechanics else 7
        pace = self._rules.movement.pace
        fewest = MIN_STEPS[len(mechanics)] * pace // 100
        return max(fewest, 3), min(most * pace // 100, MAX_MOVES)

    def _attempt(
        self, mechanics: Sequence[Mechanic], number: int, difficulty_to_beat: int
    ) -> Design | None:
        size = self._size(len(mechanics))
        start, view = self._furnish(mechanics, number, size), Viewport(self._screen, size)
        fewest, most = self._lengths(mechanics)
        began = self.work
        solution = self._solve(start, mechanics, view, most)
        effort = self.work - began
        if not solution or len(solution) < fewest:
            return None
        design = Design(start, mechanics, view, solution, effort // len(solution))
        if design.difficulty <= difficulty_to_beat:
            return None
        return design if all(self._matters(each, design) for each in mechanics) else None

    def _furnish(self, mechanics: Sequence[Mechanic], number: int, size: tuple[int, int]) -> Board:
        rules = self._rules
        plan = FloorPlan(self._dice, self._terrain, size, len(mechanics), rules.pieces.slots)
        sites = plan.sites(teaching=len(mechanics) == 1)
        for mechanic, site in zip(
            [*self._dice.shuffled(mechanics), rules.goal], sites, strict=True
        ):
            mechanic.place(site)
        rules.seal.cover(sites[-1], number)
        if self._terrain.pools:
            plan.dig_pools()
        return plan.board(rules.movement.facing)

    def _matters(self, mechanic: Mechanic, design: Design) -> bool:
        """Whether the level cannot be won with a mechanic inert, or is shorter with it gone."""
        rest = [each for each in design.mechanics if each is not mechanic]
        if not mechanic.hinders:
            return not self._solve(design.start, rest, design.view, design.budget)
        owners = self._rules.pieces.owners
        own = bytes(piece for piece, owner in enumerate(owners) if owner is mechanic)
        remove = bytes.maketrans(own, bytes([EMPTY] * len(own)))
        ground = design.start.ground.translate(remove)
        things = design.start.things.translate(remove)
        start = design.start._replace(ground=ground, things=things)
        return bool(self._solve(start, rest, design.view, len(design.solution) - 1))

    def _solve(
        self, start: Board, mechanics: Sequence[Mechanic], view: Viewport, most: int
    ) -> list[BoardMove] | None:
        """A shortest solution, or None if there is none of at most `most` moves."""
        search = BreadthFirstSearch(start, Referee(self._rules, mechanics, view).steps)
        try:
            for length, board in search.states():
                if length > most:
                    break
                if board.outcome is State.WIN:
                    return search.path(board)
                if search.tried > SEARCH_WORK:
                    raise OutOfWork
            return None
        finally:
            self.work += search.tried
