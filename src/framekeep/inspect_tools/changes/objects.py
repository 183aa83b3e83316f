"""The objects that have been seen to move, followed from turn to turn."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from framekeep.inspect_tools.changes.bodies import Body, bodies, completed
from framekeep.inspect_tools.changes.evidence import GROUND_RATIO
from framekeep.inspect_tools.changes.facts import Colours, Move, Patch, Spin, Step, direction, hull
from framekeep.inspect_tools.changes.hidden import gone_under
from framekeep.inspect_tools.changes.matching import SPECK, Match, Motion
from framekeep.inspect_tools.changes.moves import choose_matches
from framekeep.inspect_tools.changes.patches import find_patches
from framekeep.inspect_tools.changes.pieces import Offset, Scene, Thing, union
from framekeep.inspect_tools.changes.pixels import Canvas, Parts, Pixels, Planes, planes_of
from framekeep.inspect_tools.changes.trails import Trails
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

MAX_THINGS = 64
MAX_STRIDES = 3
RARE = 6
"""A length of move is not usual if another is this many times as common."""
MAX_OBEDIENCE = 3


@dataclass(frozen=True)
class Objects:
    """What is remembered of a level's objects between one turn and the next."""

    next_id: int = 1
    things: tuple[Thing, ...] = ()
    """The latest to move come first."""
    lengths: Mapping[int, int] = field(default_factory=dict)
    """On how many turns something made a straight move of each length."""
    canvas: Canvas | None = None
    opening: Planes | None = None
    """The picture with which the level began, until the view scrolls."""

    @cached_property
    def strides(self) -> tuple[int, ...]:
        """The usual lengths of a move, the commonest first."""
        counts = self.lengths
        common = sorted(counts, key=counts.__getitem__, reverse=True)[:MAX_STRIDES]
        return tuple(length for length in common if counts[length] * RARE > counts[common[0]])

    def shifted(self, dx: int, dy: int) -> "Objects":
        """After the whole scene has shifted."""
        if (canvas := self.canvas) is None:
            return replace(self, opening=None)
        things = (
            replace(thing, parts={c: canvas.shifted(p, dx, dy) for c, p in thing.parts.items()})
            for thing in self.things
            if thing.under is None
        )
        return replace(self, things=tuple(t for t in things if all(t.parts.values())), opening=None)

    def unmoved(self, step: Step) -> Colours:
        """The colours of the thing that answers to the player, if this action has moved it before
        and now left all of it in sight where it was, with no lookalike that it could be."""
        thing = max(self.things, key=lambda each: each.obedience, default=None)
        if thing is None or thing.obedience < 0 or thing.under or step.point or not step.action:
            return ()
        if step.action not in thing.responses:
            return ()
        after = planes_of(step.after)
        box = after.canvas.box(thing.pixels)
        in_place = after.shows(thing.parts) and not any(after.copies(thing.parts, box))
        return tuple(thing.parts) if in_place else ()

    def cleared(self, opening: Grid | None = None) -> "Objects":
        """With no thing known, but still the lengths of their moves."""
        return replace(self, things=(), opening=None if opening is None else Planes(opening))


def follow(step: Step, objects: Objects) -> tuple[list[Move], tuple[Patch, ...], Objects]:
    """Moves and patches that hold all of the step's changed pixels, and the objects after it."""
    scene = Scene(step, objects.things, objects.strides, objects.opening)
    trails = Trails(scene)
    matches = completed(scene, choose_matches(scene, trails))
    ledger = _Ledger(scene, objects, matches)
    moves = [ledger.move(body) for body in bodies(scene, matches)]
    if len(moves) == 1 and not moves[0].answers:
        moves = [replace(moves[0], answers=True)]
    rest = scene.changed & ~(ledger.left | ledger.reached)
    patches = tuple(ledger.patch(patch, trails) for patch in find_patches(scene, rest))
    return moves, patches, ledger.close(moves, rest)


class _Ledger:
    """Turns one step's findings into facts, and keeps the things up to date as it does."""

    def __init__(self, scene: Scene, objects: Objects, matches: list[Match]) -> None:
        self._scene, self._objects, self._matches = scene, objects, matches
        self._next_id = objects.next_id
        self._updated: dict[int, Thing] = {}
        self.left = union(match.source for match in matches)
        self.reached = union(match.target for match in matches)

    def move(self, body: Body) -> Move:
        motion, parts, thing, count = body
        scene, canvas = self._scene, self._scene.canvas
        pixels = union(parts.values())
        source = canvas.box(pixels)
        target = motion.box(source)
        placed = {colour: motion.pixels(canvas, own, source) for colour, own in parts.items()}
        hidden = not (scene.before.shows(parts) and scene.after.shows(placed))
        there = union(placed.values())
        met = scene.before.colours(there & ~self.left & ~pixels)
        shown = scene.after.colours(pixels & ~self.reached & ~there)
        # Ground that is seen through a hole is not the object's colour.
        colours = tuple(c for c in parts if c not in met[:1] or c not in shown[:1]) or tuple(parts)
        covers, uncovers = ((), ()) if hidden else self._news(met, shown, colours)
        if thing is None or thing.id in self._updated:
            thing, self._next_id = Thing(self._next_id, {}, start=source), self._next_id + 1
        offset = target.x - source.x, target.y - source.y
        back = self._is_at_start(thing, placed, target) and self._is_a_jump(thing, source, offset)
        if back or offset == (0, 0):
            thing = replace(thing, parts=placed)
        else:
            led = _heads_for(scene.step, source, offset)
            thing = _moved(thing, placed, offset, scene.step.action, led)
        self._updated[thing.id] = replace(thing, turns=True) if motion.spin else thing
        pointed = scene.step.points_at(source) or scene.step.points_at(target)
        return Move(
            source,
            target,
            canvas.unpack(pixels, source),
            colours,
            _spin_shown(canvas, parts, source, motion.spin),
            covers,
            uncovers,
            hidden,
            count,
            thing.id,
            answers=pointed or thing.obedience >= 0,
            back_at_start=back,
        )

    def _is_at_start(self, thing: Thing, parts: Parts, box: Box) -> bool:
        """Whether the level's first picture shows it in this box, and not a lookalike."""
        opening = self._scene.opening
        if opening is None or not opening.shows(parts):
            return False
        return thing.start == box or not any(opening.copies(parts, box))

    def _is_a_jump(self, thing: Thing, source: Box, offset: Offset) -> bool:
        """Whether the move is neither a usual step nor one in the way that the player sent it."""
        step = self._scene.step
        if offset == (0, 0) or _heads_for(step, source, offset):
            return False
        if step.point is None and (sent := thing.responses.get(step.action)):
            if direction(*sent) == direction(*offset):
                return False
            if thing.obedience > 0:
                return True
        retraced = (-offset[0], -offset[1]) == thing.last
        return not retraced and offset not in self._scene.usual_offsets

    def _news(self, met: Colours, shown: Colours, own: Colours) -> tuple[Colours, Colours]:
        """What an object covered and uncovered, where those differ and are not just the floor."""
        if not met or not shown or set(met) == set(shown):
            return (), ()
        plain = own + self._scene.floor
        covers = tuple(colour for colour in met if colour not in shown + plain)
        return covers, tuple(colour for colour in shown if colour not in met + plain)

    def patch(self, patch: Patch, trails: Trails) -> Patch:
        """The patch, with what is known of the thing that it befell."""
        scene = self._scene
        thing = None
        if scene.things and patch.old:
            area = union(map(scene.canvas.filled, patch.boxes)) & scene.changed
            stayed = (each for each in scene.things if each.id not in self._updated)
            area &= scene.before.among(patch.old) & ~self.reached
            thing = next((each for each in stayed if each.pixels & area), None)
        if len(patch.boxes) == 1 and patch.kind == "vanished":
            if hidden := gone_under(scene, trails, patch, thing, self._matches):
                patch = hidden
                self._lose(thing, patch)
        elif len(patch.boxes) == 1 and patch.kind == "appeared":
            patch, thing = self._emerged(patch)
        answers = any(map(scene.step.points_at, patch.boxes)) or (thing and thing.obedience >= 0)
        return replace(patch, answers=True) if answers else patch

    def _parts(self, planes: Planes, box: Box, colours: Colours) -> Parts:
        """The changed pixels within the box that have these colours in that frame."""
        area = self._scene.canvas.filled(box) & self._scene.changed
        return {colour: planes[colour] & area for colour in colours}

    def _lose(self, thing: Thing | None, patch: Patch) -> None:
        """Remembers what went under the patch's cover."""
        if thing is None:
            parts = self._parts(self._scene.before, patch.boxes[0], patch.old)
            thing, self._next_id = Thing(self._next_id, parts), self._next_id + 1
        self._updated[thing.id] = replace(thing, under=patch.other)

    def _emerged(self, patch: Patch) -> tuple[Patch, Thing | None]:
        """The patch as "emerged", if a thing that looks so went under a cover nearby."""
        scene, box = self._scene, patch.boxes[0]
        for thing in self._objects.things:
            if thing.under is None or thing.id in self._updated:
                continue
            alike = set(thing.parts) == set(patch.new)
            alike = alike and scene.canvas.box(thing.pixels)[2:] == box[2:]
            if alike and box.grown(max(*box[2:], *scene.strides)).touches(thing.under):
                parts = self._parts(scene.after, box, patch.new)
                self._updated[thing.id] = replace(thing, parts=parts, under=None)
                top = scene.canvas.filled(thing.under._replace(height=1))
                if not (cover := scene.before.colours(top & ~scene.before[patch.old[0]])[:1]):
                    return patch, thing
                return replace(patch, kind="emerged", other=thing.under, cover=cover), thing
        return patch, None

    def close(self, moves: list[Move], rest: Pixels) -> Objects:
        """The objects after the step. `rest` is the changed pixels that no move explains."""
        things = list(self._updated.values())
        for thing in self._objects.things:
            if thing.id not in self._updated and (kept := self._stayed(thing, rest)):
                things.append(kept)
        lengths = dict(self._objects.lengths)
        straight = (m for m in moves if 0 in m.offset and not (m.spin or m.back_at_start))
        for length in sorted({abs(move.dx + move.dy) for move in straight if move.size > SPECK}):
            lengths[length] = lengths.get(length, 0) + 1
        canvas, opening = self._scene.canvas, self._scene.opening
        return Objects(self._next_id, tuple(things[:MAX_THINGS]), lengths, canvas, opening)

    def _stayed(self, thing: Thing, rest: Pixels) -> Thing | None:
        """A thing that was not seen to move: as it was, perhaps covered; recoloured; or gone."""
        scene = self._scene
        if thing.under or not thing.pixels & scene.changed:
            return thing
        showing = union(pixels & scene.before[colour] for colour, pixels in thing.parts.items())
        if showing & self.left:
            return None
        if not showing & rest:
            after = union(pixels & scene.after[colour] for colour, pixels in thing.parts.items())
            return None if thing.pixels & scene.changed & ~after & ~self.reached else thing
        colours = scene.after.colours(thing.pixels)
        commonest = max(map(scene.amount, thing.parts))
        ground = any(scene.amount(colour) > GROUND_RATIO * commonest for colour in colours)
        if ground or len(colours) > len(thing.parts) + 1:
            return None
        return replace(thing, parts={c: scene.after[c] & thing.pixels for c in colours})


def _spin_shown(canvas: Canvas, parts: Parts, box: Box, spin: Spin) -> Spin:
    """The spin, less its direction if a quarter turn either way gives the same look."""
    if spin not in ("rotated cw", "rotated ccw"):
        return spin
    half_turn = Motion(box.x + box.right, box.y + box.bottom, "rotated 180")
    alike = all(half_turn.pixels(canvas, pixels, box) == pixels for pixels in parts.values())
    return "rotated 90" if alike else spin


def _moved(thing: Thing, parts: Parts, offset: Offset, action: str, led: bool) -> Thing:
    """The thing after a move. `led` says that it went towards the point of a click."""
    ways = {name: direction(*way) for name, way in thing.responses.items()}
    way = direction(*offset)
    obeyed = ways[action] == way if action in ways else way not in ways.values()
    obedience = thing.obedience + (1 if obeyed or led else -2) if ways else 0
    obedience = max(-MAX_OBEDIENCE, min(obedience, MAX_OBEDIENCE))
    responses = {**thing.responses, action: offset}
    return Thing(thing.id, parts, offset, responses, obedience, thing.turns, start=thing.start)


def _heads_for(step: Step, source: Box, offset: Offset) -> bool:
    """Whether the action pointed at where a move ends, or at the way of a straight one."""
    target = source.shifted(*offset)
    return step.points_at(hull((source, target)) if 0 in offset else target)
