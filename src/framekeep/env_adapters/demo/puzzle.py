"""A level as a pure state function, and the search for its shortest solution."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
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


class BreadthFirstSearch[S: Hashable, M]:
    """`steps(state)` gives each move from a state, and where it leads."""

    def __init__(self, start: S, steps: Callable[[S], Iterable[tuple[M, S]]]) -> None:
        self._start = start
        self._steps = steps
        self._arrivals: dict[S, tuple[S, M] | None] = {start: None}
        self.tried = 0
        """How many moves have been tried: a measure of work that no machine changes."""

    def states(self) -> Iterator[tuple[int, S]]:
        """Each state that can be reached, once, with its distance, nearest first."""
        yield 0, self._start
        queue = deque([(0, self._start)])
        while queue:
            distance, state = queue.popleft()
            for move, after in self._steps(state):
                self.tried += 1
                if after not in self._arrivals:
                    self._arrivals[after] = state, move
                    queue.append((distance + 1, after))
                    yield distance + 1, after

    def path(self, state: S) -> list[M]:
        """The fewest moves to a state that `states` has given."""
        moves = []
        while arrival := self._arrivals[state]:
            state, move = arrival
            moves.append(move)
        return moves[::-1]


def shortest_path[S: Hashable](puzzle: Puzzle[S], goal: State) -> list[Action]:
    """The fewest actions that lead from the start to this outcome."""

    def steps(state: S) -> Iterator[tuple[Action, S]]:
        if puzzle.outcome(state) is State.PLAYING:
            for action in puzzle.moves:
                yield action, puzzle.play(state, action)[-1]

    search = BreadthFirstSearch(puzzle.start, steps)
    for _, state in search.states():
        if puzzle.outcome(state) is goal:
            return search.path(state)
    raise ValueError(f"No sequence of actions leads this level to {goal}.")


def shortest_solution[S: Hashable](puzzle: Puzzle[S]) -> list[Action]:
    """The fewest actions that solve a level."""
    return shortest_path(puzzle, State.WIN)
