"""Finds the chosen matches that another account fits as well, so that they go unstated."""

import math

from framekeep.inspect_tools.changes.contest import JUMP
from framekeep.inspect_tools.changes.evidence import is_usual, unexplained
from framekeep.inspect_tools.changes.hidden import LEAST_SEEN
from framekeep.inspect_tools.changes.matching import SPECK, Match
from framekeep.inspect_tools.changes.pieces import Scene, union
from framekeep.inspect_tools.changes.pixels import Pixels, Planes
from framekeep.inspect_tools.changes.trails import Trails

FIGURE_SHARE = 1 / 4
"""A colour with more than this share of a place's pixels makes a figure there."""


def without_doubtful(scene: Scene, trails: Trails, chosen: list[Match]) -> list[Match]:
    """Each match that is dropped leaves more unexplained, so the rest are then judged again."""
    while doubtful := [
        match
        for match in chosen
        if _may_be_a_phase(scene, trails, match, chosen)
        or (_is_a_scrap(scene, match, chosen) and not _is_unmistakable(scene, match))
        or _may_be_redrawn(scene, trails, match, chosen)
    ]:
        chosen = [match for match in chosen if match not in doubtful]
    return chosen


def _is_unmistakable(scene: Scene, match: Match) -> bool:
    """Whether a figure of several colours, too intricate to recur by chance, went straight."""
    main = match.largest
    if match.motion.spin or 0 not in match.offset or match.size < LEAST_SEEN:
        return False
    colours = {piece.colour for piece in match.pairs}
    return len(colours) > 1 and main.size < main.box.area and not scene.is_floor(main)


def _may_be_a_phase(scene: Scene, trails: Trails, match: Match, chosen: list[Match]) -> bool:
    """Whether it may be a look that fixed figures, such as lamps or timers, take in turn.

    It seems to go from one figure to another of the same colour, in these frames or in the level's
    first, and either it jumps or that colour is also being redrawn elsewhere.
    """
    if any(thing.obedience > 0 for thing in match.things):
        return False
    left, reached = union(each.source for each in chosen), union(each.target for each in chosen)
    rest = scene.changed & ~(left | reached)
    if _began_at_both_ends(scene, match, rest):
        return not trails.of(match.largest).stops
    if scene.step.points_at(match.box):
        return False
    figures = _figure_colours(scene.after, match.source & ~reached)
    figures &= _figure_colours(scene.before, match.target & ~left)
    if not figures:
        return False
    redrawn = any(rest & scene.before[colour] and rest & scene.after[colour] for colour in figures)
    jump = math.hypot(*match.offset) >= JUMP * min(match.box[2:])
    jump = jump and match.offset not in scene.usual_offsets
    return (redrawn or jump) and not trails.of(match.largest).stops


def _began_at_both_ends(scene: Scene, match: Match, rest: Pixels) -> bool:
    """Whether the level began with figures of its colours at both ends of the move, and a third
    such figure is being redrawn among the pixels of `rest`."""
    if scene.opening is None or not rest:
        return False
    source, target = map(scene.canvas.filled, (match.box, match.motion.box(match.box)))
    own = tuple(set(scene.before.colours(source)).difference(scene.floor))
    figures = scene.opening.among(own)
    for end in source & ~target, target & ~source:
        if (end & figures).bit_count() <= max(FIGURE_SHARE * end.bit_count(), SPECK):
            return False
    elsewhere = rest & ~scene.canvas.grown(source | target)
    redrawn = elsewhere & (scene.before.among(own) | scene.after.among(own))
    return bool(scene.canvas.grown(redrawn) & figures)


def _may_be_redrawn(scene: Scene, trails: Trails, match: Match, chosen: list[Match]) -> bool:
    """Whether a stranger's look may only have been drawn at a second place, as a pickup's is.

    Either the ground around that place changed too, or it jumps from or to a place that another
    object takes or leaves, without changing places with it or being shoved by it.
    """
    if match.things or match.hidden:
        return False
    others = [each for each in chosen if each.motion != match.motion]
    rest = unexplained(scene, chosen)
    rim = scene.canvas.grown(match.target) & ~match.target & ~match.source
    dx, dy = match.offset
    astray = rim & rest & ~scene.canvas.shifted(rest, dx, dy)  # An outline changes at both ends.
    jump = math.hypot(dx, dy) > JUMP * max(match.box[2:])
    stepped = not jump and _is_unmistakable(scene, match)
    redrawn = astray.bit_count() * 2 > rim.bit_count() and not stepped
    taken = jump and any(
        dx * each.offset[1] != dy * each.offset[0]
        and (each.target & match.source or each.source & match.target)
        for each in others
    )
    return (redrawn or taken) and not trails.of(match.largest).stops


def _figure_colours(planes: Planes, pixels: Pixels) -> set[int]:
    """The colours, other than the floor's, that fill a good part of these pixels but not all."""
    least = max(FIGURE_SHARE * pixels.bit_count(), SPECK)
    colours = set(planes.colours(pixels)).difference(planes.floor)
    return {c for c in colours if least < (pixels & planes[c]).bit_count() < pixels.bit_count()}


def _is_a_scrap(scene: Scene, match: Match, chosen: list[Match]) -> bool:
    """Whether so much around it is unexplained that it may be a part of something else."""
    colour, canvas = match.largest.colour, scene.canvas
    rest = unexplained(scene, chosen)
    lost = scene.changed & scene.before[colour] & ~union(each.source for each in chosen)
    gained = scene.changed & scene.after[colour] & ~union(each.target for each in chosen)
    if not (rest or lost or gained):
        return False
    around_source, around_target = canvas.grown(match.source), canvas.grown(match.target)
    usual = is_usual(scene, match)
    if match.loose and not match.hidden:
        beside = bool(lost & around_source), bool(gained & around_target)
        if all(beside) or (any(beside) and not (match.things and usual)):
            return True
    near = canvas.grown(around_source | around_target)
    if match.size <= SPECK:
        return bool((lost | gained | rest) & near)
    whole = union(thing.pixels for thing in match.things)
    if not match.hidden and (whole & lost & rest).bit_count() > match.size:
        return True
    if match.things and (usual or match.source == whole):
        return False
    if not usual and 0 not in match.offset and scene.strides and (lost | gained) & near:
        return True
    return min((lost & near).bit_count(), (gained & near).bit_count()) * 2 >= match.size
