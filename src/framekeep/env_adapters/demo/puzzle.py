"""A level as a pure state function, and the search for its shortest solution."""

from collections import deque
from collections.abc import Hashable, Sequence
from typing import Protocol

from framekeep.shared.game import Action, Frame, State


class Puzzle[S: Hashable](Protocol):
    """One level. It holds no state of its own, so the engine and the search can share it."""

    @property
    def start(self) -> S: ...

    @property
    def moves(self) -> Sequence[Action]:
        """An action for each distinct thing that a player can do."""
        ...

    def play(self, state: S, action: Action) -> list[S]:
        """A state for each frame of the action's animation. The last is where it ends."""
        ...

    def outcome(self, state: S) -> State:
        """PLAYING, GAME_OVER, or WIN when this level is solved."""
        ...

    def draw(self, state: S) -> Frame: ...


def shortest_path[S: Hashable](puzzle: Puzzle[S], goal: State) -> list[Action]:
    """The fewest actions that lead from the start to this outcome, by breadth-first search."""
    paths: dict[S, list[Action]] = {puzzle.start: []}
    queue = deque(paths)
    while queue:
        state = queue.popleft()
        outcome = puzzle.outcome(state)
        if outcome is goal:
            return paths[state]
        if outcome is not State.PLAYING:
            continue
        for action in puzzle.moves:
            after = puzzle.play(state, action)[-1]
            if after not in paths:
                paths[after] = [*paths[state], action]
                queue.append(after)
    raise ValueError(f"No sequence of actions leads this level to {goal}.")


def shortest_solution[S: Hashable](puzzle: Puzzle[S]) -> list[Action]:
    """The fewest actions that solve a level."""
    return shortest_path(puzzle, State.WIN)
