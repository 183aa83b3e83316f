"""What one action changed. The costly parts are worked out when first read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from framekeep.inspect_tools.changes.arcade import frames_with_news, notice, without_faint
from framekeep.inspect_tools.changes.camera import Camera, Pan, lined_up
from framekeep.inspect_tools.changes.counter import Counter, changed_but_for
from framekeep.inspect_tools.changes.diff import explain, shortened
from framekeep.inspect_tools.changes.facts import Colours, Diff, Mask, Move, Scroll, Step, Transient
from framekeep.inspect_tools.changes.habits import Amounts, Habits
from framekeep.inspect_tools.changes.objects import Objects
from framekeep.inspect_tools.changes.shades import is_rgb, is_shaded
from framekeep.inspect_tools.changes.transient import find_transient
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.shared.game import Frame

RECENT_FRAMES = 12


@dataclass(frozen=True)
class Memory:
    """What earlier turns have taught."""

    objects: Objects = field(default_factory=Objects)
    habits: Habits = field(default_factory=Habits)
    camera: Camera = field(default_factory=Camera)
    recent: tuple[Grid, ...] = ()
    """The latest frames of a shaded game with animations, by which pulsing is told."""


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
    arcade: bool = False
    """Whether RGB frames are read by what an eye would notice, and not by their exact pixels."""
    changed: Mask | None = None
    """Where the two pictures differ, counters aside, if that has been worked out already."""

    @cached_property
    def effective(self) -> bool:
        """False only if no frame, the animation included, did more than advance a counter."""
        if self.before is None or self._step.changed.any() or self.refilled:
            return True
        return any(
            grid.shape != self.after.shape or changed_but_for(self.counters, grid, self.after).any()
            for grid in map(as_grid, self.animation)
        )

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
    def back_at_start(self) -> tuple[Move, ...]:
        """The moves by which something jumped back to where it began the level."""
        return tuple(move for move in self.moves if move.back_at_start)

    @property
    def scroll(self) -> Scroll | None:
        return self.account.scroll

    @property
    def level_scrolls(self) -> bool:
        """Whether the scene has shifted in this level, as far back as the memory goes."""
        return bool(self.scroll or self.memory.camera.usual)

    @property
    def departs(self) -> bool:
        """Whether nothing went the way that this action sent it on its last two uses."""
        if self.before is None or self.restarted:
            return False
        return self.memory.habits.departs(self._step, self._explained[0])

    @property
    def stayed(self) -> Colours:
        """The colours of the player's piece, if this action used to move it and moved nothing
        that answers to the player."""
        if self.before is None or self.restarted or self.scroll:
            return ()
        if any(move.answers for move in self.moves):
            return ()
        return self.memory.objects.unmoved(self._step)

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
        return tuple(c for c in self.counters if c.ticked(before, self.after, self._step.changed))

    @cached_property
    def refilled(self) -> tuple[Counter, ...]:
        """The counters that went backwards."""
        if (before := self.before) is None:
            return ()
        return tuple(c for c in self.ticked if c.refilled(before, self.after))

    @cached_property
    def transient(self) -> Transient | None:
        """The animation frame that shows most beyond the reported changes being under way.

        What this action's animations always show does not count.
        """
        return None if self.eventful_frames else self._animated[0]

    @cached_property
    def eventful_frames(self) -> tuple[int, ...]:
        """In an arcade game, the animation's frames that each hold news, in place of a guess at
        the one that matters."""
        if self.before is None or not self._by_eye:
            return ()
        if not self._shaded and self._animated[0] is None:
            return ()
        frames = frames_with_news(self.before, list(map(as_grid, self.animation)), self.after)
        return frames if self._shaded or len(frames) > 1 else ()

    def learnt(self) -> Memory:
        """The memory for the next turn."""
        if self.before is None:
            return self.memory
        diff, objects = self._explained
        if self.restarted:
            return Memory(objects.cleared(self.after), self.memory.habits, self.memory.camera)
        return Memory(
            objects,
            self.memory.habits.after(self._step, diff, self._animated[1]),
            self.memory.camera.after(self.action, self._pan),
            (*self._earlier, self.after)[-RECENT_FRAMES:] if self._earlier else (),
        )

    @cached_property
    def _explained(self) -> tuple[Diff, Objects]:
        objects, habits = self.memory.objects, self.memory.habits
        if self.before is None or (self.restarted and self.same_as is not None):
            return Diff(), objects
        scroll = self._pan.scroll
        if self._shaded:
            return notice(self._step, scroll, self._earlier, habits), objects.cleared()
        step = without_faint(self._step) if self._by_eye and not scroll else self._step
        diff, objects = explain(step, objects, habits, scroll)
        return diff if step is self._step else replace(diff, faint=True), objects

    @cached_property
    def _pan(self) -> Pan:
        assert self.before is not None
        return self.memory.camera.follow(self.before, self.animation, self.after, self.action)

    @property
    def _by_eye(self) -> bool:
        return self.arcade and is_rgb(self.after)

    @cached_property
    def _shaded(self) -> bool:
        assert self.before is not None
        return self._by_eye and (is_shaded(self.after) or is_shaded(self.before))

    @cached_property
    def _earlier(self) -> list[Grid]:
        if not self._shaded or not self.animation:
            return []
        frames = [as_grid(frame) for frame in self.animation]
        if any(grid.shape != self.after.shape for grid in frames):
            return []
        return lined_up(frames, self.memory.recent, self.after, self._pan)

    @cached_property
    def _animated(self) -> tuple[Transient | None, Amounts]:
        if self.before is None or not self.animation or self._shaded:
            return None, {}
        return find_transient(self._step, self.counters, self._explained[0], self.memory.habits)

    @cached_property
    def _step(self) -> Step:
        assert self.before is not None
        if (changed := self.changed) is None:
            changed = changed_but_for(self.counters, self.before, self.after)
        return Step(self.before, self.after, changed, self.animation, self.action, self.point)
