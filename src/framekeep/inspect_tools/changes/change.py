"""What one action changed. The costly parts are worked out when first read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from framekeep.inspect_tools.changes.counter import Counter, without_counters
from framekeep.inspect_tools.changes.diff import explain
from framekeep.inspect_tools.changes.facts import Diff, Mask, Transient
from framekeep.inspect_tools.changes.transient import find_transient
from framekeep.inspect_tools.render.colours import Grid
from framekeep.shared.game import Frame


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

    @cached_property
    def effective(self) -> bool:
        """False only if no frame, the animation included, did more than advance a counter."""
        if self.before is None or self._changed.any() or self.refilled:
            return True
        return self.transient is not None or any(
            frame.shape[:2] != self.after.shape for frame in self.animation
        )

    @cached_property
    def account(self) -> Diff:
        """What differs in the last frame, counters aside. Empty if a restart led to `same_as`."""
        if self.before is None or (self.restarted and self.same_as is not None):
            return Diff()
        return explain(self.before, self.after, self._changed)

    @cached_property
    def ticked(self) -> tuple[Counter, ...]:
        """The counters that advanced or were refilled."""
        if (before := self.before) is None:
            return ()
        advanced = (before != self.after) & ~self._changed
        return tuple(c for c in self.counters if advanced[c.box.slices].any())

    @cached_property
    def refilled(self) -> tuple[Counter, ...]:
        """The counters that went backwards."""
        if (before := self.before) is None:
            return ()
        return tuple(c for c in self.counters if c.refilled(before, self.after))

    @cached_property
    def transient(self) -> Transient | None:
        """The animation frame that shows most beyond the reported changes being under way."""
        if self.before is None or not self.animation:
            return None
        return find_transient(self.before, self.after, self.animation, self.counters, self.account)

    @cached_property
    def _changed(self) -> Mask:
        assert self.before is not None
        before, after = (without_counters(g, self.counters) for g in (self.before, self.after))
        changed: Mask = before != after
        return changed
