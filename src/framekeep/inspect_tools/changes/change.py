"""What one action changed. The costly parts are worked out when first read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from framekeep.inspect_tools.changes.counter import Counter, without_counters
from framekeep.inspect_tools.changes.diff import explain, shortened
from framekeep.inspect_tools.changes.facts import Colours, Diff, Move, Scroll, Step, Transient
from framekeep.inspect_tools.changes.habits import Amounts, Habits
from framekeep.inspect_tools.changes.objects import Objects
from framekeep.inspect_tools.changes.transient import find_transient
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.shared.game import Frame


@dataclass(frozen=True)
class Memory:
    """What earlier turns have taught."""

    objects: Objects = field(default_factory=Objects)
    habits: Habits = field(default_factory=Habits)


@dataclass(frozen=True, eq=False)
class Change:
    """A turn set against the one before it."""

    before: Grid | None
    """None where there is nothing to compare with: a new level, or a frame of another size."""
    after: Grid
    animation: Sequence[Frame] = ()
    """The turn's frames but the last."""
    counters: tuple[Counter, ...] = ()
    """Those recognised so far in this level."""
    newly: tuple[Counter, ...] = ()
    """Those recognised on this turn."""
    same_as: int | None = None
    """The first turn of this level that ended on this picture, counters aside."""
    exactly: bool = False
    """The counters too are as they were at `same_as`."""
    resized: bool = False
    restarted: bool = False
    action: str = ""
    point: tuple[int, int] | None = None
    memory: Memory = field(default_factory=Memory)
    """As it was before this turn."""

    @cached_property
    def effective(self) -> bool:
        """False only if no frame, the animation included, did more than advance a counter."""
        if self.before is None or self._step.changed.any() or self.refilled:
            return True
        still = without_counters(self.after, self.counters)
        frames = (without_counters(as_grid(frame), self.counters) for frame in self.animation)
        return not all(np.array_equal(frame, still) for frame in frames)

    @cached_property
    def account(self) -> Diff:
        """What differs in the last frame, counters aside. Empty if a restart led to `same_as`."""
        return shortened(self._explained[0])

    @property
    def moves(self) -> tuple[Move, ...]:
        """The moves that the full report states, in its order."""
        groups = (fact for fact in self.account.facts if isinstance(fact, tuple))
        return tuple(move for group in groups for move in group)

    @property
    def scroll(self) -> Scroll | None:
        return self.account.scroll

    @property
    def departs(self) -> bool:
        """Whether nothing went the way that this action sent it on its last two uses."""
        if self.before is None or self.restarted:
            return False
        return self.memory.habits.departs(self._step, self._explained[0])

    @property
    def new_colours(self) -> Colours:
        """The colours that a patch brings and that the level had not shown."""
        named = dict.fromkeys(colour for patch in self.account.patches for colour in patch.new)
        return self.memory.habits.unseen(tuple(named), self._step) if named else ()

    @cached_property
    def ticked(self) -> tuple[Counter, ...]:
        """The counters that advanced or were refilled."""
        if (before := self.before) is None:
            return ()
        advanced = (before != self.after) & ~self._step.changed
        return tuple(c for c in self.counters if advanced[c.box.slices].any())

    @cached_property
    def refilled(self) -> tuple[Counter, ...]:
        """The counters that went backwards."""
        if (before := self.before) is None:
            return ()
        return tuple(c for c in self.counters if c.refilled(before, self.after))

    @cached_property
    def transient(self) -> Transient | None:
        """The animation frame that shows most beyond the reported changes being under way.

        What this action's animations always show does not count.
        """
        return self._animated[0]

    def learnt(self) -> Memory:
        """The memory for the next turn."""
        if self.before is None:
            return self.memory
        diff, objects = self._explained
        if self.restarted:
            return Memory(objects.cleared(), self.memory.habits)
        return Memory(objects, self.memory.habits.after(self._step, diff, self._animated[1]))

    @cached_property
    def _explained(self) -> tuple[Diff, Objects]:
        if self.before is None or (self.restarted and self.same_as is not None):
            return Diff(), self.memory.objects
        return explain(self._step, self.memory.objects, self.memory.habits)

    @cached_property
    def _animated(self) -> tuple[Transient | None, Amounts]:
        if self.before is None or not self.animation:
            return None, {}
        return find_transient(self._step, self.counters, self._explained[0], self.memory.habits)

    @cached_property
    def _step(self) -> Step:
        assert self.before is not None
        before, after = (without_counters(g, self.counters) for g in (self.before, self.after))
        changed = before != after
        return Step(self.before, self.after, changed, self.animation, self.action, self.point)
