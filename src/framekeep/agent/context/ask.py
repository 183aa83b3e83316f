"""Asking a model: the one place where a request is sent, within limits and with retries."""

import itertools
import math
import random
import time
from collections.abc import Callable
from dataclasses import replace

from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import RetryEvent
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import Reply, Usage, total_usage
from framekeep.shared.model import Fault, Model, ModelFault, Request
from framekeep.shared.settings import Settings

MAX_BACKOFF = 120.0
MAX_WAIT = 900.0
"""A provider that asks for a longer pause has as good as spent its quota."""

_NEEDS_NEW_CONTEXT = (Fault.CONTEXT_LIMIT, Fault.IMAGE_LIMIT, Fault.SIZE_LIMIT, Fault.BAD_HISTORY)
_STOPS = {
    Fault.AUTH: EndReason.AUTH,
    Fault.QUOTA: EndReason.QUOTA,
    Fault.REJECTED: EndReason.MODEL_ERROR,
}

type Throttle = Callable[[], None]
"""Called before each request, for limits that several runs share. It may wait or stop the run."""


class Budget:
    """The limits on tokens, dollars and time, and what has been spent against them.

    It counts what `record` holds, however often the run was resumed, and `unrecorded`. Work that
    belongs to no run, such as a judge's, has no record.
    """

    def __init__(
        self, record: Record | None, settings: Settings, throttle: Throttle | None = None
    ) -> None:
        self.settings = settings
        self.unrecorded: list[tuple[Usage, float]] = []
        """The usage and seconds of each request that is not in the record."""
        self._record = record
        self._throttle = throttle
        began = time.monotonic() - (record.seconds() if record else 0)
        self.deadline = began + (settings.max_seconds or math.inf)

    def usage(self) -> Usage:
        recorded = [self._record.usage()] if self._record else []
        return total_usage([*recorded, *(usage for usage, _ in self.unrecorded)])

    def check(self, after: float = 0) -> None:
        """Raise RunStopped if a limit is reached, or will be in `after` seconds."""
        settings = self.settings
        if time.monotonic() + after >= self.deadline:
            raise RunStopped(EndReason.MAX_TIME, f"max_seconds={settings.max_seconds:g}")
        if not settings.max_tokens and not settings.max_cost:
            return
        usage = self.usage()
        if settings.max_tokens and usage.input_tokens + usage.output_tokens >= settings.max_tokens:
            raise RunStopped(EndReason.MAX_TOKENS, f"max_tokens={settings.max_tokens}")
        if usage.cost is None and (settings.max_cost or not usage.input_tokens):
            limit = "max_cost" if settings.max_cost else "max_tokens"
            message = (
                f"A reply came without its usage, so {limit} cannot be kept. Go on without it."
            )
            raise RunStopped(EndReason.MODEL_ERROR, message)
        if settings.max_cost and (usage.cost or 0) >= settings.max_cost:
            raise RunStopped(EndReason.MAX_COST, f"max_cost={settings.max_cost:g}")

    def admit_request(self) -> None:
        """Return when a request may be sent, or raise RunStopped."""
        self.check()
        if self._throttle:
            self._throttle()

    def count_usage(self, usage: Usage, seconds: float) -> None:
        self.unrecorded.append((usage, seconds))

    def count_reply(self, reply: Reply, seconds: float, request_bytes: int) -> None:
        self.count_usage(reply.usage, seconds)

    def count_retry(self, fault: ModelFault, wait: float) -> None:
        """Only a run's own conversation keeps its retries."""


class RecordingBudget(Budget):
    """The budget of a run's own conversation, which records each reply before anyone sees it."""

    def __init__(self, recorder: Recorder, settings: Settings, throttle: Throttle | None) -> None:
        super().__init__(recorder, settings, throttle)
        self._recorder = recorder

    def count_usage(self, usage: Usage, seconds: float) -> None:
        self._recorder.add_usage(usage, seconds)

    def count_reply(self, reply: Reply, seconds: float, request_bytes: int) -> None:
        self._recorder.add_reply(reply, seconds, request_bytes)

    def count_retry(self, fault: ModelFault, wait: float) -> None:
        self._recorder.add_event(RetryEvent(fault.fault, str(fault), wait))


def ask(model: Model, request: Request, budget: Budget) -> Reply:
    """Ask until a whole reply comes. Every try is checked against the budget and counted in it.

    Raises RunStopped at a limit or when asking again cannot help, and ModelFault when the request
    must change.
    """
    request = replace(request, deadline=budget.deadline)
    for failures in itertools.count():
        budget.admit_request()
        began = time.monotonic()
        try:
            reply = model.reply(request)
        except ModelFault as fault:
            if fault.usage:
                budget.count_usage(fault.usage, time.monotonic() - began)
            if fault.fault in _NEEDS_NEW_CONTEXT:
                raise
            wait = _pause(fault, failures, budget.settings)
            budget.check(after=wait)
            budget.count_retry(fault, wait)
            time.sleep(wait)
        else:
            budget.count_reply(reply, time.monotonic() - began, model.request_bytes)
            return reply
    raise AssertionError("unreachable")


def _pause(fault: ModelFault, failures: int, settings: Settings) -> float:
    if fault.fault in _STOPS:
        raise RunStopped(_STOPS[fault.fault], str(fault)) from fault
    if (fault.retry_after or 0) > MAX_WAIT:
        message = f"The provider asks for a pause of {fault.retry_after:.0f} s: {fault}"
        raise RunStopped(EndReason.QUOTA, message) from fault
    if failures >= settings.retries:
        message = f"No reply after {failures + 1} tries: {fault}"
        raise RunStopped(EndReason.MODEL_ERROR, message) from fault
    backoff = min(settings.retry_seconds * 2.0 ** min(failures, 32), MAX_BACKOFF)
    # A generator of its own: a game in this process may depend on the global one.
    return max(fault.retry_after or 0, backoff * random.SystemRandom().uniform(0.75, 1))
