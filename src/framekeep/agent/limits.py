"""The limits on what a run may spend besides actions: tokens, dollars and time."""

import math
import time

from framekeep.memory.record import Record
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.settings import Settings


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
