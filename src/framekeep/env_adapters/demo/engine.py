"""Runs a list of puzzles as a game on `arcengine`."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from arcengine import ARCBaseGame, FrameDataRaw, GameAction, Level, Sprite

from framekeep.env_adapters.arc.responses import ACTION_NAMES, RESET
from framekeep.env_adapters.arc.rules import perform
from framekeep.env_adapters.demo.board import draw_progress
from framekeep.env_adapters.demo.puzzle import Puzzle
from framekeep.shared.game import Action, Frame, State

type DrawProgress = Callable[[Frame, int, int], None]
"""Draws on a frame which level (from 0) it shows, and of how many."""


class PuzzleGame(ARCBaseGame):
    """The engine counts levels and handles RESET; the puzzles supply rules and pictures."""

    def __init__(self, name: str, puzzles: Sequence[Puzzle[Any]], progress: DrawProgress) -> None:
        self._draw_progress = progress
        self._puzzles = puzzles
        self._animation: deque[Any] = deque()
        actions = sorted({ACTION_NAMES.index(move.name) for move in puzzles[0].moves})
        super().__init__(name, [Level() for _ in puzzles], available_actions=actions)

    def on_set_level(self, level: Level) -> None:
        self._puzzle = self._puzzles[self.level_index]
        self._show(self._puzzle.start)

    def step(self) -> None:
        """Show one frame. The engine calls again until the action is complete."""
        if self.action.id is GameAction.RESET:
            self.complete_action()
            return
        if not self._animation:
            action = Action(self.action.id.name, self.action.data)
            self._animation.extend(self._puzzle.play(self._shown, action))
        self._show(self._animation.popleft())
        if not self._animation:
            self._finish_action()

    def _show(self, state: Any) -> None:
        self._shown = state
        frame = self._puzzle.draw(state)
        self._draw_progress(frame, self.level_index, len(self._puzzles))
        self.current_level.remove_all_sprites()
        self.current_level.add_sprite(Sprite(frame.astype(np.int8), name="screen"))

    def _finish_action(self) -> None:
        outcome = self._puzzle.outcome(self._shown)
        if outcome is State.WIN:
            self.next_level()
        elif outcome is State.GAME_OVER:
            self.lose()
        self.complete_action()


def start_game(
    name: str, puzzles: Sequence[Puzzle[Any]], progress: DrawProgress = draw_progress
) -> tuple[ARCBaseGame, FrameDataRaw]:
    """A new game and its opening screen."""
    game = PuzzleGame(name, puzzles, progress)
    return game, perform(game, Action(RESET))
