"""Virtual time inside a game's process: it passes only when the game waits."""

import asyncio
import heapq
import itertools
import subprocess
import threading
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import pygame

FRAME_MS = 16
"""What one turn of a loop takes where the game sets no pace."""
_SPINS_PER_FRAME = 1000
_EPOCH = 1_700_000_000


class Timeline:
    """Whole milliseconds of game time, and what is due when."""

    def __init__(self) -> None:
        self.now = 0
        self.ticks = 0
        """How often the game has called `Clock.tick`."""
        self._due: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._spins = 0

    def after(self, milliseconds: int, callback: Callable[[], None]) -> None:
        heapq.heappush(self._due, (self.now + milliseconds, next(self._order), callback))

    def wait(self, milliseconds: int) -> int:
        """Pass time. One of the callbacks on the way may block until the player's next action."""
        if milliseconds <= 0:
            self.spin()
            return 0
        if not _in_game_loop():
            threading.Event().wait(milliseconds / 1000)
            return milliseconds
        self._spins = 0
        end = self.now + milliseconds
        while self._due and self._due[0][0] <= end:
            self.now, _, callback = heapq.heappop(self._due)
            callback()
        self.now = end
        return milliseconds

    def spin(self, weight: int = 1) -> None:
        """Count a call that takes no time, so that a busy loop too sees time pass."""
        if _in_game_loop():
            self._spins += weight
            if self._spins >= _SPINS_PER_FRAME:
                self.wait(FRAME_MS)

    def read(self) -> int:
        self.spin()
        return self.now


def _in_game_loop() -> bool:
    return threading.current_thread() is threading.main_thread()


def install(timeline: Timeline, post: Callable[[pygame.event.Event], None]) -> None:
    """Make the clocks and timers of pygame and of Python follow the timeline."""
    clock = _clock_class(timeline)
    vars(pygame).update(Clock=clock)
    vars(pygame.time).update(
        Clock=clock,
        get_ticks=timeline.read,
        wait=lambda milliseconds: timeline.wait(int(milliseconds)),
        delay=lambda milliseconds: timeline.wait(int(milliseconds)),
        set_timer=_Timers(timeline, post).set,
    )
    # Waiting for another program, as SysFont does, takes real time and no game time.
    vars(subprocess).update(time=SimpleNamespace(**vars(time)))
    for name, start in (("time", _EPOCH), ("monotonic", 0), ("perf_counter", 0)):
        setattr(time, name, lambda start=start: start + timeline.read() / 1000)
        setattr(time, f"{name}_ns", lambda start=start: start * 10**9 + timeline.read() * 10**6)
    yield_to_tasks = asyncio.sleep

    def sleep(seconds: float) -> None:
        timeline.wait(max(1, round(seconds * 1000)) if seconds > 0 else 0)

    async def sleep_in_task(delay: float, result: Any = None) -> Any:
        sleep(delay)
        return await yield_to_tasks(0, result)

    vars(time).update(sleep=sleep)
    vars(asyncio).update(sleep=sleep_in_task)


def _clock_class(timeline: Timeline) -> type:
    class Clock:
        def __init__(self) -> None:
            self._last = timeline.now
            self._lap = 0

        def tick(self, framerate: float = 0) -> int:
            timeline.ticks += 1
            if framerate > 0:
                timeline.wait(self._last + max(1, int(1000 / framerate)) - timeline.now)
            elif self._last == timeline.now:
                timeline.wait(FRAME_MS)
            self._lap, self._last = timeline.now - self._last, timeline.now
            return self._lap

        def get_time(self) -> int:
            return self._lap

        def get_fps(self) -> float:
            return 1000 / self._lap if self._lap else 0.0

        tick_busy_loop = tick
        get_rawtime = get_time

    return Clock


class _Timers:
    """`pygame.time.set_timer`: one timer for each type of event."""

    def __init__(self, timeline: Timeline, post: Callable[[pygame.event.Event], None]) -> None:
        self._timeline = timeline
        self._post = post
        self._running: dict[int, Callable[[], None]] = {}

    def set(self, event: int | pygame.event.Event, millis: int, loops: int = 0) -> None:
        message = pygame.event.Event(event) if isinstance(event, int) else event
        fired = itertools.count(1)

        def fire() -> None:
            if self._running.get(message.type) is fire:
                self._post(message)
                if next(fired) != loops:
                    self._timeline.after(int(millis), fire)

        self._running[message.type] = fire
        if millis >= 1:
            self._timeline.after(int(millis), fire)
