"""The screens seen in a level, the moves between them, and which move to try next."""

import random
from collections import Counter, deque
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field

from framekeep.models.explorer.moves import Move

PATIENCE = 2
"""A kind of move that has found nothing in this many tries is put off until last."""
REPEATS = 20
"""Known moves to play again before giving up: one alone may be too small to show on screen."""


@dataclass(eq=False)
class Node:
    """A screen. `untried` holds moves of the actions that were `available` on the last visit."""

    lost: bool = False
    available: Collection[str] = ()
    untried: list[Move] = field(default_factory=list)
    edges: dict[Move, "Node"] = field(default_factory=dict)


type Route = list[tuple[Node, Move]]
"""Moves, each with the screen on which it is to be played."""


class Navigator:
    """Walks to the nearest untried move, preferring the kinds that have found new screens."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._tries: Counter[Hashable] = Counter()
        self._finds: Counter[Hashable] = Counter()
        self._route: Route = []
        self._repeats = 0

    def learn(self, node: Node, move: Move, result: Node, *, new: bool) -> None:
        """Note where a move led. Where the same move has led to two screens, the latest counts."""
        if move not in node.edges:
            node.untried.remove(move)
            self._tries[move.kind] += 1
            self._finds[move.kind] += new
        if new:
            self._repeats = 0
        node.edges[move] = result

    def choose(self, here: Node) -> Move | None:
        """The next move, or None if no untried move can be reached and repeats find nothing."""
        if not self._on_route(here):
            self._route = (
                self._plan(here, dull=False, deaths=False)
                or self._plan(here, dull=True, deaths=False)
                or self._plan(here, dull=True, deaths=True)
                or self._repeat(here)
            )
        return self._route.pop(0)[1] if self._route else None

    def _on_route(self, here: Node) -> bool:
        if not self._route:
            return False
        expected, move = self._route[0]
        return expected is here and move.action in here.available

    def _plan(self, here: Node, *, dull: bool, deaths: bool) -> Route:
        for node, route in _nearest_first(here, deaths=deaths):
            if moves := [move for move in node.untried if dull or not self._is_dull(move)]:
                return [*route, (node, max(moves, key=self._appeal))]
        return []

    def _repeat(self, here: Node) -> Route:
        safe = [m for m, end in here.edges.items() if m.action in here.available and not end.lost]
        self._repeats += 1
        return [(here, self._chance.choice(safe))] if safe and self._repeats <= REPEATS else []

    def _is_dull(self, move: Move) -> bool:
        return self._tries[move.kind] >= PATIENCE and not self._finds[move.kind]

    def _appeal(self, move: Move) -> float:
        """A random draw, weighted by how often this kind of move has found a new screen."""
        return self._chance.random() * (self._finds[move.kind] + 1) / (self._tries[move.kind] + 1)


def _nearest_first(here: Node, *, deaths: bool) -> Iterator[tuple[Node, Route]]:
    """Each screen that known moves lead to, with a shortest route. Deaths only if `deaths`."""
    seen = {here}
    queue: deque[tuple[Node, Route]] = deque([(here, [])])
    while queue:
        node, route = queue.popleft()
        yield node, route
        for move, result in node.edges.items():
            barred = (result.lost and not deaths) or move.action not in node.available
            if result not in seen and not barred:
                seen.add(result)
                queue.append((result, [*route, (node, move)]))
