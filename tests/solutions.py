"""Ways through the bundled games, found by search, in frame coordinates."""

from framekeep.env_adapters.demo import LEVELS
from framekeep.env_adapters.demo.puzzle import shortest_path, shortest_solution
from framekeep.shared.game import State


def level_solutions(name):
    """A shortest list of actions for each level of the game "NAME" or "demo:NAME"."""
    return [shortest_solution(level) for level in LEVELS[name.removeprefix("demo:")]]


def solution(name):
    """The actions that win the whole game."""
    return [action for level in level_solutions(name) for action in level]


def defeat(name, level=0):
    """The fewest actions that lead from the start of a level (from 0) to GAME_OVER."""
    return shortest_path(LEVELS[name.removeprefix("demo:")][level], State.GAME_OVER)
