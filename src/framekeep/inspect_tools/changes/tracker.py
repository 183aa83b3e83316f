"""Follows a run turn by turn, remembering its objects, its counters and its pictures."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from framekeep.inspect_tools.changes.change import Change, Memory
from framekeep.inspect_tools.changes.counter import (
    Counter,
    CounterFinder,
    changed_but_for,
    without_counters,
)
from framekeep.inspect_tools.changes.objects import Objects
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.shared.game import Frame

MAX_STATES = 4096
"""How many of a level's pictures are remembered for "same as"."""
RECENT_PIXELS = 2_000_000
"""Frames up to this total are kept, to be known again once a counter is recognised."""
MAX_RECENT = 64
MEMORY_TURNS = 500
"""Objects and habits are forgotten at each level, and before each turn that this divides, so that
no report depends on following more turns than these."""
IDS_A_TURN = 1000
"""Objects' numbers start from this times the turn at which the memory began."""


class Tracker:
    """Feed it every turn in order. The same turns always give the same changes."""

    def __init__(self, *, arcade: bool = False) -> None:
        """With `arcade`, RGB frames are read by what an eye would notice."""
        self._arcade = arcade
        self._finder = CounterFinder()
        self._recent: deque[tuple[int, Grid]] = deque()
        self._states: dict[int, tuple[int, int]] = {}
        self._last: Change | None = None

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
        action: str = "",
        point: tuple[int, int] | None = None,
        forget: bool = False,
    ) -> Change:
        """Takes a turn's frames, the last being the one the player is shown.

        `action` names what was played, and `point` is the column and row that it pointed at. With
        `forget`, the earlier turns' objects and habits are not worked out, which is much quicker.
        """
        after = as_grid(frames[-1])
        before = self._recent[-1][1] if self._recent else None
        resized = before is not None and (before.shape, before.dtype) != (after.shape, after.dtype)
        if resized:
            self._finder = CounterFinder()
        if before is None or new_level or resized:
            self._begin(after)
            self._remember(turn, after)
            memory = Memory(_blank(turn).objects.cleared(after if new_level else None))
            self._last = Change(None, after, resized=resized and not new_level, memory=memory)
            return self._last
        known = self.counters
        if restarted:
            changed = changed_but_for(known, before, after)
        else:
            changed = self._finder.watch(before, after)
        if self.counters != known:
            self._states.clear()
            for earlier, grid in self._recent:
                self._look_up(earlier, grid)
        same_as, exactly = self._remember(turn, after)
        if not restarted and not np.count_nonzero(changed):
            same_as, exactly = None, False
        last = None if forget or turn % MEMORY_TURNS == 0 else self._last
        self._last = Change(
            before,
            after,
            tuple(frame.copy() for frame in frames[:-1]),
            self.counters,
            tuple(counter for counter in self.counters if counter not in known),
            same_as,
            exactly,
            restarted=restarted,
            action=action,
            point=point,
            memory=last.learnt() if last else _blank(turn),
            arcade=self._arcade,
            changed=changed,
        )
        return self._last

    def same_picture(self, first: Frame, second: Frame) -> bool:
        """Whether two frames are equal apart from the counters recognised so far."""
        if first.shape != second.shape:
            return False
        return not changed_but_for(self.counters, as_grid(first), as_grid(second)).any()

    def _begin(self, grid: Grid) -> None:
        self._finder.new_level()
        self._recent = deque(maxlen=min(max(RECENT_PIXELS // grid.size, 1), MAX_RECENT))
        self._states.clear()

    def _remember(self, turn: int, grid: Grid) -> tuple[int | None, bool]:
        self._recent.append((turn, grid))
        return self._look_up(turn, grid)

    def _look_up(self, turn: int, grid: Grid) -> tuple[int | None, bool]:
        """The first turn with this picture, and whether its counters were the same too."""
        picture = hash(without_counters(grid, self.counters).tobytes())
        strips = hash(b"".join(grid[c.box.slices].tobytes() for c in self.counters))
        first, its_strips = self._states[picture] = self._states.pop(picture, (turn, strips))
        if len(self._states) > MAX_STATES:
            del self._states[next(iter(self._states))]
        return (None, False) if first == turn else (first, its_strips == strips)


def _blank(turn: int) -> Memory:
    return Memory(Objects(next_id=turn * IDS_A_TURN + 1))
