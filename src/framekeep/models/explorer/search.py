"""From what the game shows after each move to the next move."""

import hashlib
import random

from framekeep.inspect_tools.changes.counter import CounterFinder, without_counters
from framekeep.inspect_tools.changes.facts import Grid
from framekeep.models.explorer.graph import Navigator, Node
from framekeep.models.explorer.moves import Move, moves_for, takes_a_point
from framekeep.models.explorer.screen import find_targets
from framekeep.shared.game import State
from framekeep.shared.model import Status

LOST = b"lost"
"""Stands for every screen on which an attempt has ended."""


class Search:
    """Explores one level at a time. The same seed and screens always give the same moves."""

    def __init__(self, seed: int) -> None:
        self._navigator = Navigator(random.Random(seed))
        self._finder = CounterFinder()
        self._nodes: dict[bytes, Node] = {}
        self._level: tuple[int, tuple[int, ...]] | None = None
        self._last: tuple[Grid, Node, Move] | None = None

    def next_move(self, status: Status, screen: Grid) -> Move | None:
        """Take in the result of the last move. None means that nothing is left to try."""
        self._forget_if_changed(status, screen)
        lost = status.state is State.GAME_OVER
        plain = without_counters(screen, self._finder.counters)
        key = LOST if lost else hashlib.sha256(plain.tobytes()).digest()
        new = key not in self._nodes
        here = self._nodes.setdefault(key, Node(lost))
        if self._last:
            _, origin, played = self._last
            self._navigator.learn(origin, played, here, new=new and not lost)
        if here.available != set(status.available):
            here.available = set(status.available)
            here.untried = [move for move in self._moves(status, plain) if move not in here.edges]
        move = self._navigator.choose(here)
        self._last = (screen, here, move) if move else None
        return move

    def _forget_if_changed(self, status: Status, screen: Grid) -> None:
        """Known screens are no use in a new level, or once a step counter is recognised."""
        level = (status.levels_completed, screen.shape)
        counters = self._finder.counters
        if level != self._level:
            self._finder.new_level()
        elif self._last:
            self._finder.watch(self._last[0], screen)
        if level != self._level or counters != self._finder.counters:
            self._level, self._nodes = level, {}

    def _moves(self, status: Status, screen: Grid) -> list[Move]:
        actions = [action for action in status.actions if action.name in status.available]
        targets = find_targets(screen, status.picture) if any(map(takes_a_point, actions)) else []
        return [move for action in actions for move in moves_for(action, targets)]
