"""Two groups of runs, game by game, with a paired bootstrap interval."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from framekeep.evaluation.scoring.intervals import bootstrap_interval
from framekeep.evaluation.scoring.summary import Group


@dataclass(frozen=True)
class GamePair:
    env: str
    first: float
    second: float


@dataclass(frozen=True)
class Comparison:
    first: int
    """The place of a group among all groups, as is `second`."""
    second: int
    games: Sequence[GamePair]
    left_out: Sequence[str]
    """Games that only one of the two has."""
    difference: float | None
    """The second's overall figure less the first's, where the measure has one."""
    interval: Sequence[float] | None
    """None with fewer than two games."""


def comparisons(groups: Sequence[Group]) -> Iterator[Comparison]:
    """Each group against the first that has its measure and shares a game with it."""
    for second, group in enumerate(groups):
        for first, earlier in enumerate(groups[:second]):
            if earlier.first.measure == group.first.measure and (pairs := _pairs(earlier, group)):
                envs = {game.env for game in [*earlier.games, *group.games]}
                left_out = sorted(envs - {pair.env for pair in pairs})
                overall = _overall(pairs, group.measure.over_games)
                yield Comparison(first, second, pairs, left_out, *overall)
                break


def _pairs(first: Group, second: Group) -> list[GamePair]:
    one, other = (
        {game.env: game.scaled(game.mean) for game in group.games if game.mean is not None}
        for group in (first, second)
    )
    return [GamePair(env, score, other[env]) for env, score in one.items() if env in other]


def _overall(
    pairs: Sequence[GamePair], combine: Callable[[Sequence[float]], float] | None
) -> tuple[float | None, list[float] | None]:
    if combine is None:
        return None, None
    first, second = [pair.first for pair in pairs], [pair.second for pair in pairs]
    return combine(second) - combine(first), bootstrap_interval(combine, second, less=first)
