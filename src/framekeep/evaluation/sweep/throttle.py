"""What a sweep's runs share: a dollar limit, a deadline, a provider's pauses, and a bad key.

The command keeps the one SweepThrottle. Each run has a RunThrottle, wherever it is played, which
sends the command a RunReport around each request and obeys the Permit that comes back.
"""

import math
import os
import random
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from framekeep.evaluation.sweep.folders import MANIFEST
from framekeep.evaluation.sweep.plan import Job, SweepPlan
from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from framekeep.models.kinds import kind_of
from framekeep.models.pricing import known_cost
from framekeep.shared.errors import EndReason, FramekeepError, RunStopped, UsageError
from framekeep.shared.messages import Usage
from framekeep.shared.model import Fault, ModelFault
from framekeep.shared.secrets import without_secrets

_STOPS_ALL = (EndReason.AUTH, EndReason.QUOTA)
_PAUSES_ALL = (Fault.RATE_LIMIT, Fault.OVERLOADED)
_SPREAD_SECONDS = 0.5
_UNPAID_SECONDS = 0.25
"""How often a player that asks no provider looks whether the sweep goes on."""
_DEADLINE = "The sweep's deadline is reached."


class SweepLost(FramekeepError):
    """The sweep's folder, or a run's record of its spending, is no longer where it was."""


@dataclass(frozen=True)
class RunFailure:
    """Why a run did not end by its game or its own limits."""

    reason: EndReason | None
    """None where the run was refused, and its record left as it was."""
    message: str
    wrong_call: bool = False

    @classmethod
    def refusing(cls, error: FramekeepError) -> Self:
        return cls(None, without_secrets(str(error)), isinstance(error, UsageError))


@dataclass(frozen=True)
class RunReport:
    """What a run has to tell since its last report."""

    cost: float | None = 0.0
    """Dollars spent, or None for a reply of unknown cost."""
    pause: float = 0.0
    """The seconds for which its provider wants no request."""


@dataclass(frozen=True)
class Permit:
    """When a run may send its next request. In seconds from now, as machines' clocks differ."""

    wait: float = 0.0
    seconds_left: float = math.inf
    refusal: RunFailure | None = None


type AskPermit = Callable[[RunReport], Permit]


class RunThrottle:
    """A run's side of the sweep's limits: the `Throttle` of its requests."""

    def __init__(self, job: Job, ask: AskPermit) -> None:
        self._paid = kind_of(job.settings.model).paid
        self._ask = ask
        self._asked_at = -math.inf

    def admit_request(self) -> None:
        if not self._paid and time.monotonic() - self._asked_at < _UNPAID_SECONDS:
            return
        self._asked_at = time.monotonic()
        while (wait := self._permit(RunReport()).wait) > 0:
            # A generator of its own: a game in this process may depend on the global one.
            time.sleep(wait + random.SystemRandom().uniform(0, _SPREAD_SECONDS))

    def count_usage(self, usage: Usage) -> None:
        if self._paid:
            self._ask(RunReport(cost=usage.cost))

    def admit_retry(self, fault: ModelFault, wait: float) -> None:
        pause = wait if fault.fault in _PAUSES_ALL else 0.0
        if wait >= self._permit(RunReport(pause=pause)).seconds_left:
            raise RunStopped(EndReason.DEADLINE, _DEADLINE)

    def _permit(self, report: RunReport) -> Permit:
        permit = self._ask(report)
        if refusal := permit.refusal:
            raise RunStopped(refusal.reason or EndReason.INTERRUPTED, refusal.message)
        return permit


type _Endpoint = tuple[str, str | None]
"""A model and its `base_url`."""


class SweepThrottle:
    """The command's side. Any thread may call it, and no call's time depends on the sweep's size.

    It is made once the sweep's folder has its manifest, and reads what each run has spent so far.
    """

    def __init__(self, plan: SweepPlan) -> None:
        self._out, self._out_stat = plan.out.absolute(), plan.out.stat()
        self._limit = plan.options.max_total_cost
        self._deadline = plan.deadline or math.inf
        self._lock = threading.Lock()
        self._costs: defaultdict[str, float] = defaultdict(float)
        self._total = 0.0
        self._unpriced: str | None = None
        """The name of a run whose cost is unknown."""
        self._paused_until: defaultdict[_Endpoint, float] = defaultdict(float)
        self._stopped: dict[_Endpoint, RunFailure] = {}
        self._lost: str | None = None
        for job in plan.jobs:
            self._read_cost(job)

    @property
    def spent(self) -> float | None:
        """The dollars of all runs, or None if some are unknown."""
        return None if self._unpriced else self._total

    def permit(self, job: Job, report: RunReport) -> Permit:
        """Take the report of a run that is being played, and answer it."""
        endpoint, now = _endpoint(job), time.time()
        with self._lock:
            self._add_cost(job, report.cost)
            until = max(self._paused_until[endpoint], now + report.pause)
            if report.pause:
                self._paused_until[endpoint] = until
        if self._costs[job.name] and not (job.folder / DATABASE).exists():
            self._cannot_read(job.folder, "it is gone")
        return Permit(until - now, self._deadline - now, self.refusal(job, at=until))

    def refusal(self, job: Job, at: float | None = None) -> RunFailure | None:
        """Why the run may not begin or go on, now or at a later time."""
        if lost := self._why_lost():
            return RunFailure(EndReason.INTERRUPTED, lost)
        if self._limit is not None and kind_of(job.settings.model).paid:
            if self._unpriced:
                return RunFailure(
                    EndReason.MODEL_ERROR,
                    f"{self._unpriced} has a reply with no known cost, so max_total_cost cannot "
                    "be kept. Give its model a price, or go on without the limit.",
                )
            if self._total >= self._limit:
                return RunFailure(EndReason.MAX_TOTAL_COST, f"max_total_cost={self._limit:g}")
        if (at or time.time()) >= self._deadline:
            return RunFailure(EndReason.DEADLINE, _DEADLINE)
        return self._stopped.get(_endpoint(job))

    def run_ended(self, job: Job, failure: RunFailure | None) -> None:
        """Take note of an end. The record is read too, as a killed process reports nothing."""
        self._read_cost(job)
        if failure and failure.reason in _STOPS_ALL and kind_of(job.settings.model).paid:
            self._stopped.setdefault(_endpoint(job), failure)

    def raise_if_lost(self) -> None:
        if lost := self._why_lost():
            raise SweepLost(lost)

    def _add_cost(self, job: Job, cost: float | None) -> None:
        if cost is None:
            self._unpriced = self._unpriced or job.name
        else:
            self._costs[job.name] += cost
            self._total += cost

    def _read_cost(self, job: Job) -> None:
        if not (job.folder / DATABASE).exists() and not self._costs[job.name]:
            return
        try:
            with Record(job.folder) as record:
                cost = known_cost(record.usage(), job.settings.price)
        except (sqlite3.Error, FramekeepError) as error:
            self._cannot_read(job.folder, str(error))
            return
        with self._lock:
            # What was reported stands: a reply that a lost worker took with it was paid for.
            self._add_cost(job, None if cost is None else max(0, cost - self._costs[job.name]))

    def _cannot_read(self, folder: Path, cause: str) -> None:
        if self._limit is not None and not self._why_lost():
            self._lost = (
                f"What {folder} has spent cannot be read ({cause}), so max_total_cost cannot be "
                "kept and the sweep was stopped. Put that run back, and give the command again."
            )

    def _why_lost(self) -> str | None:
        if not self._lost and not self._out_in_place():
            self._lost = (
                f"{self._out} was moved or deleted while its runs were played, so the sweep was "
                "stopped. To go on, give the command again with the folder's new name as --out."
            )
        return self._lost

    def _out_in_place(self) -> bool:
        """A new folder of the old name is another folder."""
        try:
            same = os.path.samestat(self._out.stat(), self._out_stat)
            return same and (self._out / MANIFEST).exists()
        except OSError:
            return False


def _endpoint(job: Job) -> _Endpoint:
    return job.settings.model, job.settings.base_url
