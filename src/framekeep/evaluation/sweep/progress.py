"""Where each run stands, read from its database."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from framekeep.memory.database import DATABASE, LOG
from framekeep.memory.record import Record, UsageSum
from framekeep.memory.schema import Event, ReplyEvent, RetryEvent
from framekeep.shared.errors import FramekeepError
from framekeep.shared.messages import Usage


@dataclass(frozen=True)
class Progress:
    actions: int
    levels_completed: int
    levels: int | None
    context_tokens: int
    usage: Usage
    retries: int
    last_event: Event | None

    def just[E: Event](self, type: type[E]) -> E | None:
        """The newest event, if it is of this type."""
        return self.last_event if isinstance(self.last_event, type) else None


class Watcher:
    """Reads a run again only if it may have changed, and then only its newer model calls."""

    def __init__(self) -> None:
        self._known: dict[Path, Progress] = {}
        self._closed: dict[Path, tuple[int, int]] = {}
        self._sums: dict[Path, tuple[str, UsageSum]] = {}

    def read(self, folder: Path) -> Progress | None:
        """None for a run that has not begun."""
        try:
            open_now = (folder / LOG).exists()
            stat = (folder / DATABASE).stat()
            version = stat.st_mtime_ns, stat.st_size
            if open_now or self._closed.get(folder) != version:
                with Record(folder) as record:
                    self._known[folder] = _progress(record, self._usage(record))
                if not open_now:
                    self._closed[folder] = version
        except (OSError, sqlite3.Error, FramekeepError):
            pass  # It is being made or closed just now. If it is damaged, its own worker says so.
        return self._known.get(folder)

    def _usage(self, record: Record) -> Usage:
        run_id, earlier = self._sums.get(record.folder, ("", UsageSum()))
        # A run that failed before its first reply begins again, under another id.
        summed = record.usage_sum(earlier if run_id == record.header.id else UsageSum())
        self._sums[record.folder] = record.header.id, summed
        return summed.usage


def _progress(record: Record, usage: Usage) -> Progress:
    latest = record.latest
    reply = record.last_event(ReplyEvent)
    return Progress(
        actions=latest.number,
        levels_completed=latest.levels_completed,
        levels=record.header.spec.levels,
        context_tokens=reply.reply.usage.input_tokens if reply else 0,
        usage=usage,
        retries=record.count(RetryEvent),
        last_event=record.newest_event,
    )
