"""What a sweep's runs share: a dollar limit, a provider's pauses, and a key that stopped working.

Each run learns of the others from their databases, so no process has to be in charge.
"""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from framekeep.evaluation.sweep.progress import Watcher
from framekeep.memory.schema import EndEvent, Event, RetryEvent
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.model import Fault

_STOPS_ALL = (EndReason.AUTH, EndReason.QUOTA)
_PAUSES_ALL = (Fault.RATE_LIMIT, Fault.OVERLOADED)
_SPREAD_SECONDS = 0.5


@dataclass(frozen=True)
class SiblingRuns:
    began: float
    same_model: Sequence[Path]
    """The unfinished runs that ask the same model."""
    all_runs: Sequence[Path]
    max_total_cost: float | None


NO_SIBLINGS = SiblingRuns(0.0, (), (), None)


class SweepThrottle:
    def __init__(self, folder: Path, siblings: SiblingRuns, watcher: Watcher) -> None:
        self._siblings = siblings
        self._others = [other for other in siblings.same_model if other != folder]
        self._watcher = watcher

    def __call__(self) -> None:
        """Return when the next request may be sent, or raise RunStopped."""
        while (pause := self.check() - time.time()) > 0:
            # A generator of its own: a game in this process may depend on the global one.
            time.sleep(pause + random.SystemRandom().uniform(0, _SPREAD_SECONDS))

    def check(self) -> float:
        """Raise RunStopped if no request is to be sent. Returns the time until which to wait."""
        self._check_cost()
        until = 0.0
        for event in self._newest_events():
            if isinstance(event, EndEvent) and event.reason in _STOPS_ALL:
                raise RunStopped(event.reason, event.message)
            if isinstance(event, RetryEvent) and event.fault in _PAUSES_ALL:
                until = max(until, event.time + event.wait)
        return until

    def _newest_events(self) -> list[Event]:
        seen = filter(None, map(self._watcher.read, self._others))
        events = filter(None, (progress.last_event for progress in seen))
        return [event for event in events if event.time >= self._siblings.began]

    def _check_cost(self) -> None:
        if (limit := self._siblings.max_total_cost) is None:
            return
        seen = filter(None, map(self._watcher.read, self._siblings.all_runs))
        costs = [progress.usage.cost for progress in seen]
        if None in costs:
            raise RunStopped(
                EndReason.MODEL_ERROR,
                "A reply came with no known cost, so max_total_cost cannot be kept. "
                "Go on without it.",
            )
        if sum(filter(None, costs)) >= limit:
            raise RunStopped(EndReason.MAX_TOTAL_COST, f"max_total_cost={limit:g}")
