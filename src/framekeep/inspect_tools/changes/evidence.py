"""What the pixels and the level's past say for or against one match."""

from itertools import islice

from framekeep.inspect_tools.changes.matching import Match, Motion
from framekeep.inspect_tools.changes.pieces import Offset, Scene, union
from framekeep.inspect_tools.changes.pixels import Pixels

GROUND_RATIO = 3
"""A colour this many times as common as another is taken to lie behind it."""
PAVING_SHARE, PAVING_COPIES = 1 / 20, 8
"""Each colour of a tiled floor has this share of the frame, and a tile has so many lookalikes."""


def explains(scene: Scene, match: Match) -> Pixels:
    """The changed pixels that the match accounts for."""
    return scene.changed & (match.source | match.target)


def unexplained(scene: Scene, matches: list[Match]) -> Pixels:
    return scene.changed & ~union(match.source | match.target for match in matches)


def is_possible(scene: Scene, match: Match) -> bool:
    """Whether it left its place and came to another, and is not the ground that something left."""
    vacated, entered = match.source & ~match.target, match.target & ~match.source
    for end in (vacated, entered):
        differing = (end & scene.changed).bit_count()
        if end and differing * (4 if match.things else 2) < end.bit_count():
            return False
    if not explains(scene, match):
        return False
    if match.largest.thing:
        return True
    own = {piece.colour for piece in match.pairs}
    if all(_is_common(scene, colour) for colour in own) and _is_paving(scene, match):
        return False
    rarest = min(map(scene.amount, own))
    others = {*scene.after.colours(vacated)[:2], *scene.before.colours(entered)[:2]} - own
    return not others or rarest <= GROUND_RATIO * max(map(scene.amount, others))


def is_uncovered_ground(scene: Scene, match: Match, others: list[Match]) -> bool:
    """Whether it is of a common colour, and changed only where a rarer figure came and went."""
    if match.things or not _is_common(scene, match.largest.colour):
        return False
    rare = scene.amount(match.largest.colour) / GROUND_RATIO
    gone, come = match.source & scene.changed, match.target & scene.changed
    return any(
        not gone & ~scene.canvas.filled(other.motion.box(other.box))
        and not come & ~scene.canvas.filled(other.box)
        for other in others
        if other.target & gone and any(scene.amount(piece.colour) < rare for piece in other.pairs)
    )


def _is_common(scene: Scene, colour: int) -> bool:
    return scene.amount(colour) > PAVING_SHARE * scene.step.before.size


def _is_paving(scene: Scene, match: Match) -> bool:
    """Whether it is one of a floor's many tiles, or of the lines between them."""
    before, main = scene.before, match.largest.pixels
    rim = scene.canvas.grown(main) & ~main
    around = before.colours(rim)[:1]
    if sum(map(scene.amount, around)) > GROUND_RATIO * scene.amount(match.largest.colour):
        return False  # It is one of a crowd on plain ground.
    ground = before.among(around) & match.target | scene.after.among(around) & match.source
    if not explains(scene, match) & ~ground:
        return False  # It left the ground that is around it, and came on to more.
    outlined = main | rim & before.among(around)
    copies = before.copies(before.parts(outlined), scene.canvas.box(outlined))
    return next(islice(copies, PAVING_COPIES - 1, None), None) is not None


def is_usual(scene: Scene, match: Match) -> bool:
    """Whether things here, or this one, are known to move so."""
    return match.offset in scene.usual_offsets or any(t.last == match.offset for t in match.things)


def lookalike_at(scene: Scene, match: Match, offset: Offset) -> bool:
    """Whether both frames show the match's pieces at this offset from where they were."""
    for piece in match.pairs:
        there = Motion(*offset).pixels(scene.canvas, piece.pixels, piece.box)
        if not there or there & ~(scene.before[piece.colour] & scene.after[piece.colour]):
            return False
    return True
