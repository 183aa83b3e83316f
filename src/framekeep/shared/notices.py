"""Telling the user something once, however many of a sweep's runs come upon it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

told: set[str] = set()
relays: list[Callable[[str], None]] = []
"""A sweep's worker adds one, which passes notices on to the process that the user watches."""


@dataclass(frozen=True)
class Notice:
    """A notice on its way from a worker."""

    words: str


def tell(notice: str) -> None:
    """Warn the user, unless this process has given the same notice before."""
    if notice in told:
        return
    told.add(notice)
    for relay in relays:
        relay(notice)
    if not relays:
        logging.getLogger(__name__).warning("warning: %s", notice)
