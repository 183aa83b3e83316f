"""What a level's actions have done so far, by which the new is told from the usual."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from framekeep.inspect_tools.changes.facts import Colours, Diff, Move, Patch, Step

type Amounts = Mapping[int, int]
"""For each colour, the most pixels of it that one frame of an animation showed in passing."""

USES_KEPT = 12
USUAL_SHARE = 3 / 4
STREAK = 4
"""An action always shows what passed on that share of its uses, or on this many in a row."""
LATELY = 16
"""A patch is new again once this many turns have gone by without its like."""
USES_FOR_A_HABIT = 2
LEEWAY = 2
"""An animation repeats another if it shows at most this many times as much of each colour."""


@dataclass(frozen=True)
class Use:
    """What one use of an action did."""

    offsets: frozenset[tuple[int, int]]
    """The ways that the scene, and the objects that answer to the player, went."""
    passing: Amounts


@dataclass(frozen=True)
class Habits:
    steps: int = 0
    events: Mapping[Hashable, int] = field(default_factory=dict)
    """The step on which each kind of event last happened."""
    colours: frozenset[int] = frozenset()
    """Those that some patch has named."""
    passing: Amounts = field(default_factory=dict)
    """Over all animations."""
    uses: Mapping[str, tuple[Use, ...]] = field(default_factory=dict)
    """The latest of each action, oldest first."""

    def marked[F: (Move, Patch)](self, facts: Iterable[F]) -> tuple[F, ...]:
        """The facts, with `first` set on the foremost of each kind that is new."""
        marked, new = [], set()
        for fact in facts:
            last = self.events.get(event := _event(fact))
            known = last is not None and (isinstance(fact, Move) or self.steps - last <= LATELY)
            if known or event in new:
                marked.append(fact)
            else:
                marked.append(replace(fact, first=True))
                new.add(event)
        return tuple(marked)

    def unseen(self, colours: Colours, step: Step) -> Colours:
        """Those of these colours that the level had not shown before the step."""
        return tuple(c for c in colours if c not in self.colours and c not in step.before)

    def departs(self, step: Step, diff: Diff) -> bool:
        """Whether nothing went the way that something did on the action's last two uses."""
        uses = self.uses.get(step.action, ())[-USES_FOR_A_HABIT:]
        if len(uses) < USES_FOR_A_HABIT or step.point is not None:
            return False
        usual = frozenset.intersection(*(use.offsets for use in uses))
        return bool(usual) and usual.isdisjoint(_offsets(diff, all_moves=True))

    def always_shows(self, action: str, colour: int, amount: int, *, local: bool) -> bool:
        """Whether about this much of the colour has passed on nearly every use of the action.

        Half of the latest uses will do for what is `local` to the click or to reported changes,
        since that is mostly a ripple or a move under way.
        """
        shown = [amount <= LEEWAY * use.passing.get(colour, 0) for use in self.uses.get(action, ())]
        latest = shown[-STREAK:]
        if local:
            return any(latest) and 2 * sum(latest) >= len(latest)
        usual = all(latest) or sum(shown) >= USUAL_SHARE * len(shown)
        return usual and len(shown) >= USES_FOR_A_HABIT

    def has_shown(self, colour: int, amount: int) -> bool:
        return amount <= LEEWAY * self.passing.get(colour, 0)

    def after(self, step: Step, diff: Diff, passing: Amounts) -> "Habits":
        facts: list[Move | Patch] = [move for group in diff.moves for move in group]
        facts += diff.patches
        named = (colour for patch in diff.patches for colour in patch.old + patch.new)
        most = {colour: max(n, self.passing.get(colour, 0)) for colour, n in passing.items()}
        uses = (*self.uses.get(step.action, ()), Use(_offsets(diff, all_moves=False), passing))
        return Habits(
            self.steps + 1,
            {**self.events, **dict.fromkeys(map(_event, facts), self.steps)},
            self.colours.union(named),
            {**self.passing, **most},
            {**self.uses, step.action: uses[-USES_KEPT:]},
        )


def _event(fact: Move | Patch) -> Hashable:
    """What makes two facts the same kind of event."""
    if isinstance(fact, Move):
        return "moved", frozenset(fact.colours)
    if fact.kind in ("vanished", "hidden", "shrank"):
        return fact.kind, frozenset(fact.old)
    return fact.kind, frozenset(fact.new + fact.old if fact.kind == "changed" else fact.new)


def _offsets(diff: Diff, *, all_moves: bool) -> frozenset[tuple[int, int]]:
    """A scroll counts as a move of the camera, which goes against the scene."""
    offsets = {m.offset for group in diff.moves for m in group if all_moves or m.answers}
    if diff.scroll:
        offsets.add((-diff.scroll.dx, -diff.scroll.dy))
    return frozenset(offsets)
