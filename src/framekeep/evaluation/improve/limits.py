"""A search's limits on plays, dollars and time, kept over its runs, its proposer and its critic."""

import math
import statistics
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from framekeep.evaluation.improve.candidates import START
from framekeep.evaluation.improve.journal import Journal, begun_runs
from framekeep.evaluation.improve.request import TEST, SearchRequest
from framekeep.memory.record import Record
from framekeep.memory.schema import ReplyEvent
from framekeep.models.kinds import kind_of
from framekeep.shared.errors import FramekeepError
from framekeep.shared.messages import Usage
from framekeep.shared.model import ModelFault

PLAYS = "the limit on plays allows no further round"
DOLLARS = "the limit on dollars allows no more"
_ROUNDING = 1e-9


class SearchEnded(Exception):
    """No further candidate will be tried. The message says why."""


class DeadlineReached(Exception):
    """The search stops where it is, and can go on."""


class Limits:
    """Until `testing` is set, the plays and the likely dollars of the test games are held back.

    A request's cost is known only once it is answered, so each is admitted only if one as dear as
    the dearest so far would fit.
    """

    def __init__(self, request: SearchRequest, journal: Journal) -> None:
        self.testing = False
        self._request = request
        self._journal = journal
        self._limit = request.options.max_total_cost
        self._runs: dict[Path, float | None] = {}
        self._dearest_of_player = 0.0
        self.count_runs(begun_runs(request.out))

    @property
    def plays(self) -> int:
        return len(self._runs)

    @property
    def dollars(self) -> dict[str, float | None]:
        """By who spent them. None where a cost is unknown."""
        costs = {"player": list(self._runs.values())}
        for role in ("proposer", "critic"):
            costs[role] = [usage.cost for usage in self._journal.usage.get(role, ())]
        return {role: _sum(each) for role, each in costs.items()}

    @property
    def spent(self) -> float | None:
        return _sum(list(self.dollars.values()))

    def count_runs(self, folders: Sequence[Path]) -> None:
        paid = kind_of(self._request.start.model).paid
        for folder in folders:
            with Record(folder) as record:
                self._runs[folder] = record.usage().cost if paid else 0.0
                replies = record.events(ReplyEvent) if self._limit else ()
                costs = [event.reply.usage.cost or 0.0 for event in replies]
            self._dearest_of_player = max([self._dearest_of_player, *costs])

    def admit_plays(self, count: int) -> None:
        """Raise unless this many new runs fit."""
        self.admit_time()
        if not self.testing and (ending := self._journal.ending):
            raise SearchEnded(ending.why)
        if self.plays + count + self._held_plays() > self._request.max_plays:
            raise SearchEnded(PLAYS)
        if not self.testing and self._dollars_left() + _ROUNDING < count * self._mean_cost():
            raise SearchEnded(DOLLARS)

    def admit_sweep(self, folders: Collection[Path], at_once: int) -> float | None:
        """The `max_total_cost` of a sweep of these runs. Raises if it may not begin."""
        self.admit_plays(sum(folder not in self._runs for folder in folders))
        if self._limit is None:
            return None
        room = self._dollars_left() + _ROUNDING - at_once * self._dearest_of_player
        if room <= 0:
            raise SearchEnded(DOLLARS)
        return room + sum(self._runs.get(folder) or 0.0 for folder in folders)

    def admit_request(self, role: str) -> None:
        self.admit_time()
        costs = [usage.cost or 0.0 for usage in self._journal.usage.get(role, ())]
        left = self._dollars_left()
        if left <= _ROUNDING or left + _ROUNDING < max(costs, default=0.0):
            raise SearchEnded(DOLLARS)

    def admit_time(self, wait: float = 0) -> None:
        if time.time() + wait >= (self._request.deadline or math.inf):
            raise DeadlineReached

    def count_usage(self, role: str, usage: Usage) -> None:
        self._journal.usage.setdefault(role, []).append(usage)
        self._journal.save(self._request.out)

    def _held_plays(self) -> int:
        if self.testing:
            return 0
        of_start = self._request.out / TEST / START
        return 2 * self._request.plays_of(TEST) - sum(of_start in run.parents for run in self._runs)

    def _mean_cost(self) -> float:
        return statistics.fmean([cost or 0.0 for cost in self._runs.values()] or [0.0])

    def _dollars_left(self) -> float:
        if self._limit is None:
            return math.inf
        if unknown := [role for role, cost in self.dollars.items() if cost is None]:
            raise FramekeepError(
                f"A reply of the {unknown[0]} came with no known cost, so max_total_cost cannot "
                "be kept. Go on without it."
            )
        return self._limit - (self.spent or 0.0) - self._held_plays() * self._mean_cost()


@dataclass(frozen=True)
class AdviserThrottle:
    """The `Throttle` of the proposer's or the critic's requests."""

    limits: Limits
    role: str

    def admit_request(self) -> None:
        self.limits.admit_request(self.role)

    def admit_retry(self, fault: ModelFault, wait: float) -> None:
        self.limits.admit_time(wait)

    def count_usage(self, usage: Usage) -> None:
        self.limits.count_usage(self.role, usage)


def _sum(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else math.fsum(cost or 0.0 for cost in costs)
