"""What the pixels and the level's past say for or against one match."""

from framekeep.inspect_tools.changes.matching import Match, Motion
from framekeep.inspect_tools.changes.pieces import Offset, Scene
from framekeep.inspect_tools.changes.pixels import Pixels

GROUND_RATIO = 3
"""A colour this many times as common as another is taken to lie behind it."""


def explains(scene: Scene, match: Match) -> Pixels:
    """The changed pixels that the match accounts for."""
    return scene.changed & (match.source | match.target)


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
    rarest = min(map(scene.amount, own))
    others = {*scene.after.colours(vacated)[:2], *scene.before.colours(entered)[:2]} - own
    return not others or rarest <= GROUND_RATIO * max(map(scene.amount, others))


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
