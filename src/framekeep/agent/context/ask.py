"""Asking a model until it answers: bounded retries with backoff."""

import itertools
import math
import random
import time
from collections.abc import Callable

from framekeep.memory.record import Record
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import Reply
from framekeep.shared.model import Fault, ModelFault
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


def with_retries(
    ask: Callable[[], Reply],
    settings: Settings,
    on_retry: Callable[[ModelFault, float], None] = lambda fault, wait: None,
) -> Reply:
    """Call `ask` until it returns. `on_retry` hears of each failure and the pause that follows.

    Raises RunStopped when asking again cannot help, and ModelFault when the request must change.
    """
    for failures in itertools.count():
        try:
            return ask()
        except ModelFault as fault:
            if fault.fault in _NEEDS_NEW_CONTEXT:
                raise
            wait = _pause(fault, failures, settings)
            on_retry(fault, wait)
            time.sleep(wait)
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


class Budget:
    """Counts over the whole run, however often it was resumed."""

    def __init__(self, record: Record, settings: Settings) -> None:
        self._record = record
        self._settings = settings
        self.deadline = time.monotonic() - record.seconds() + (settings.max_seconds or math.inf)

    def check(self, after: float = 0) -> None:
        """Raise RunStopped if a limit is reached, or will be in `after` seconds."""
        settings = self._settings
        if time.monotonic() + after >= self.deadline:
            raise RunStopped(EndReason.MAX_TIME, f"max_seconds={settings.max_seconds:g}")
        if not settings.max_tokens and not settings.max_cost:
            return
        usage = self._record.usage()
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
