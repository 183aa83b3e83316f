"""The limits on what a run may spend besides actions: tokens, dollars and time."""

import time

from framekeep.memory.record import Record
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.settings import Settings


class Budget:
    """Counts over the whole run, however often it was resumed."""

    def __init__(self, record: Record, settings: Settings) -> None:
        self._record = record
        self._settings = settings
        self._began = time.monotonic() - record.seconds()

    def check(self) -> None:
        """Raise RunStopped if a limit is reached. It is called before each request."""
        settings = self._settings
        if settings.max_seconds and time.monotonic() - self._began >= settings.max_seconds:
            raise RunStopped(EndReason.MAX_TIME, f"max_seconds={settings.max_seconds:g}")
        if not settings.max_tokens and not settings.max_cost:
            return
        usage = self._record.usage()
        if settings.max_tokens and usage.input_tokens + usage.output_tokens >= settings.max_tokens:
            raise RunStopped(EndReason.MAX_TOKENS, f"max_tokens={settings.max_tokens}")
        if settings.max_cost and usage.cost is None:
            raise RunStopped(
                EndReason.MODEL_ERROR,
                "A reply came with no known cost, so max_cost cannot be kept. Go on without it.",
            )
        if settings.max_cost and (usage.cost or 0) >= settings.max_cost:
            raise RunStopped(EndReason.MAX_COST, f"max_cost={settings.max_cost:g}")
