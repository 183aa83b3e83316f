"""Follows a run turn by turn, remembering its counters and the pictures it has shown."""

import hashlib
from collections import deque
from collections.abc import Sequence

import numpy as np

from framekeep.inspect_tools.changes.change import Change
from framekeep.inspect_tools.changes.counter import Counter, CounterFinder, without_counters
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.shared.game import Frame

MAX_STATES = 4096
"""How many of a level's pictures are remembered for "same as"."""
RECENT_PIXELS = 2_000_000
"""Frames up to this total are kept, to be known again once a counter is recognised."""
MAX_RECENT = 64


class Tracker:
    """Feed it every turn in order. The same turns always give the same changes."""

    def __init__(self) -> None:
        self._finder = CounterFinder()
        self._recent: deque[tuple[int, Grid]] = deque()
        self._states: dict[bytes, tuple[int, bytes]] = {}

    @property
    def counters(self) -> tuple[Counter, ...]:
        """The counters recognised so far."""
        return self._finder.counters

    def observe(
        self,
        turn: int,
        frames: Sequence[Frame],
        *,
        new_level: bool = False,
        restarted: bool = False,
    ) -> Change:
        """Takes a turn's frames, the last being the one the player is shown."""
        after = as_grid(frames[-1])
        before = self._recent[-1][1] if self._recent else None
        resized = before is not None and (before.shape, before.dtype) != (after.shape, after.dtype)
        if resized:
            self._finder = CounterFinder()
        if before is None or new_level or resized:
            self._begin(after)
            self._remember(turn, after)
            return Change(None, after, resized=resized and not new_level)
        newly = () if restarted else self._new_counters(before, after)
        same_as, exactly = self._remember(turn, after)
        if not restarted and self._same(before, after):
            same_as, exactly = None, False
        animation = tuple(frames[:-1])
        return Change(
            before, after, animation, self.counters, newly, same_as, exactly, restarted=restarted
        )

    def same_picture(self, first: Frame, second: Frame) -> bool:
        """Whether two frames are equal apart from the counters recognised so far."""
        return first.shape == second.shape and self._same(as_grid(first), as_grid(second))

    def _same(self, first: Grid, second: Grid) -> bool:
        counters = self.counters
        return np.array_equal(without_counters(first, counters), without_counters(second, counters))

    def _begin(self, grid: Grid) -> None:
        self._finder.new_level()
        self._recent = deque(maxlen=min(max(RECENT_PIXELS // grid.size, 1), MAX_RECENT))
        self._states.clear()

    def _new_counters(self, before: Grid, after: Grid) -> tuple[Counter, ...]:
        known = self.counters
        self._finder.watch(before, after)
        if self.counters != known:
            self._states.clear()
            for turn, grid in self._recent:
                self._look_up(turn, grid)
        return tuple(counter for counter in self.counters if counter not in known)

    def _remember(self, turn: int, grid: Grid) -> tuple[int | None, bool]:
        self._recent.append((turn, grid))
        return self._look_up(turn, grid)

    def _look_up(self, turn: int, grid: Grid) -> tuple[int | None, bool]:
        """The first turn with this picture, and whether its counters were the same too."""
        picture = _digest(without_counters(grid, self.counters).tobytes())
        strips = _digest(b"".join(grid[c.box.slices].tobytes() for c in self.counters))
        first, its_strips = self._states[picture] = self._states.pop(picture, (turn, strips))
        if len(self._states) > MAX_STATES:
            del self._states[next(iter(self._states))]
        return (None, False) if first == turn else (first, its_strips == strips)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
