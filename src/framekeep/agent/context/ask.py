"""Asking a model: the one place where a request is sent, within limits and with retries."""

import math
import random
import time
from collections import Counter
from dataclasses import replace
from typing import Protocol

from framekeep.agent.context.notices import notify
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import RetryEvent
from framekeep.models.pricing import CAUTIOUS_PRICE, at_price, charged, known_cost
from framekeep.models.text_calls import with_calls_from_text
from framekeep.models.usage import characters_in, completed_usage
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import Reply, Usage, total_usage
from framekeep.shared.model import Fault, Model, ModelFault, Request
from framekeep.shared.settings import Settings

MAX_BACKOFF = 120.0
MAX_WAIT = 900.0
"""A provider that asks for a longer pause has as good as spent its quota."""

_STOPS = {
    Fault.AUTH: EndReason.AUTH,
    Fault.QUOTA: EndReason.QUOTA,
    Fault.REJECTED: EndReason.MODEL_ERROR,
    Fault.FORBIDDEN: EndReason.MODEL_ERROR,
    Fault.UNREADABLE: EndReason.MODEL_ERROR,
}
_MAX_TRIES = {Fault.BLOCKED: 2, Fault.STALLED: 5, Fault.ADAPTED: 16}
"""However many `retries` allows. A stalled request is paid for, and each is given longer."""


class Throttle(Protocol):
    """The limits that several runs share. Its `admit` methods may wait, or raise RunStopped."""

    def admit_request(self) -> None: ...

    def admit_retry(self, fault: ModelFault, wait: float) -> None:
        """A request has failed, and would be sent again in `wait` seconds."""

    def count_usage(self, usage: Usage) -> None:
        """Called for each request that was billed, a tool's own included, as soon as it is."""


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
        if settings.max_tokens and usage.total_tokens >= settings.max_tokens:
            raise RunStopped(EndReason.MAX_TOKENS, f"max_tokens={settings.max_tokens}")
        cost = known_cost(usage, settings.price)
        if settings.max_cost and cost is None:
            message = (
                "A reply has no known cost, so max_cost cannot be kept. Give its model a price, "
                "or go on without the limit."
            )
            raise RunStopped(EndReason.MODEL_ERROR, message)
        if settings.max_cost and (cost or 0) >= settings.max_cost:
            raise RunStopped(EndReason.MAX_COST, f"max_cost={settings.max_cost:g}")

    def admit_request(self) -> None:
        """Return when a request may be sent, or raise RunStopped."""
        self.check()
        if self._throttle:
            self._throttle.admit_request()

    def admit_retry(self, fault: ModelFault, wait: float) -> None:
        """Raise RunStopped unless a failed request may be sent again in `wait` seconds."""
        self.check(after=wait)
        if self._throttle:
            self._throttle.admit_retry(fault, wait)

    def share_usage(self, usage: Usage) -> None:
        """Count it against the limits that several runs share."""
        if self._throttle:
            self._throttle.count_usage(usage)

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
        if fault.fault is Fault.ADAPTED:
            change = str(fault).rpartition(". ")[2]  # The server's words before it may vary.
            notify(self._recorder, change, str(fault))


def ask(model: Model, request: Request, budget: Budget) -> Reply:
    """Ask until a whole reply comes. Every try is checked against the budget and counted in it.

    Raises RunStopped at a limit or when asking again cannot help, and ModelFault when the request
    must change.
    """
    request = replace(request, deadline=budget.deadline)
    faults: Counter[Fault] = Counter()
    while True:
        budget.admit_request()
        began = time.monotonic()
        try:
            reply = model.reply(request)
        except ModelFault as fault:
            if fault.usage:
                used = _with_cost(fault.usage, budget)
                budget.count_usage(used, time.monotonic() - began)
                budget.share_usage(used)
            if _needs_another_context(fault, request):
                raise
            if fault.fault is Fault.STALLED:
                budget.check()
            faults[fault.fault] += 1
            wait = _pause(fault, faults, budget.settings)
            budget.admit_retry(fault, wait)
            budget.count_retry(fault, wait)
            time.sleep(wait)
        except KeyboardInterrupt:
            if usage := model.interrupted_usage:
                model.interrupted_usage = None
                budget.count_usage(_with_cost(usage, budget), time.monotonic() - began)
            raise
        else:
            seconds = time.monotonic() - began
            reply = _with_usage(reply, request, budget, seconds)
            if model.calls_in_text:
                reply = with_calls_from_text(reply, request)
            budget.count_reply(reply, seconds, model.request_bytes)
            budget.share_usage(reply.usage)
            return reply


def _needs_another_context(fault: ModelFault, request: Request) -> bool:
    if fault.fault is Fault.REJECTED and fault.unexplained:
        return any(isinstance(message, Reply) for message in request.messages)
    return fault.fault.too_large or fault.fault is Fault.BAD_HISTORY


def _with_usage(reply: Reply, request: Request, budget: Budget, seconds: float) -> Reply:
    """Estimate what a model does not report, if a limit or its earlier replies call for that.

    The providers make their own estimates. A scripted player has no tokens to count.
    """
    usage, settings = reply.usage, budget.settings
    if usage.cost is None and not usage.input_tokens:
        limited = settings.max_tokens or settings.max_cost
        if not (limited or settings.price or budget.usage().input_tokens):
            return reply
        usage = completed_usage(usage, request, characters_in(reply), seconds, whole=True)
    return replace(reply, usage=_with_cost(usage, budget))


def _with_cost(usage: Usage, budget: Budget) -> Usage:
    """One unknown cost would leave the whole run's unknown, and no dollar limit could be kept."""
    if usage.cost is not None:
        return usage
    if price := budget.settings.price:
        return charged(usage, at_price(usage, price))
    if budget.settings.max_cost or budget.usage().cost:
        return charged(replace(usage, estimated_requests=1), at_price(usage, CAUTIOUS_PRICE))
    return usage


def _pause(fault: ModelFault, faults: Counter[Fault], settings: Settings) -> float:
    """The seconds before the next try. `faults` counts this request's, the newest included."""
    if fault.fault in _STOPS:
        raise RunStopped(_STOPS[fault.fault], str(fault)) from fault
    if (fault.retry_after or 0) > MAX_WAIT:
        message = f"The provider asks for a pause of {fault.retry_after:.0f} s: {fault}"
        raise RunStopped(EndReason.QUOTA, message) from fault
    failures = faults.total() - faults[Fault.ADAPTED]
    if failures > settings.retries or faults[fault.fault] >= _MAX_TRIES.get(fault.fault, math.inf):
        message = f"No reply after {faults.total()} tries: {fault}"
        raise RunStopped(EndReason.MODEL_ERROR, message) from fault
    if fault.fault is Fault.ADAPTED:
        return 0
    backoff = min(settings.retry_seconds * 2.0 ** min(failures - 1, 32), MAX_BACKOFF)
    # A generator of its own: a game in this process may depend on the global one.
    return max(fault.retry_after or 0, backoff * random.SystemRandom().uniform(0.75, 1))
