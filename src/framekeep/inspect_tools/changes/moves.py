"""Finds which pieces went where, trying the simplest accounts first."""

import math

from framekeep.inspect_tools.changes.backdrop import with_crossing_tiles
from framekeep.inspect_tools.changes.contest import STRIDE, Contest
from framekeep.inspect_tools.changes.evidence import (
    explains,
    is_possible,
    is_usual,
    lookalike_at,
)
from framekeep.inspect_tools.changes.hidden import find_partly_hidden
from framekeep.inspect_tools.changes.matching import SPECK, Match, Matcher, Motion, usual_steps
from framekeep.inspect_tools.changes.pieces import Scene, union
from framekeep.inspect_tools.changes.pixels import Pixels, Planes
from framekeep.inspect_tools.changes.trails import Trails
from framekeep.inspect_tools.changes.turns import find_turns

MAX_LINKS = 12
"""The longest row of lookalikes that is taken to have stepped along together."""
FIGURE_SHARE = 1 / 4


def choose_matches(scene: Scene, trails: Trails) -> list[Match]:
    """Matches that share no pixel, the likeliest first.

    The simplest accounts are tried first: known things' usual steps, then any shifts, and only
    where those leave doubt, turns and partly hidden moves.
    """
    steps = [match for match in usual_steps(scene) if is_possible(scene, match)]
    if _are_all_moves(scene, steps):
        return steps
    return with_crossing_tiles(scene, _searched(scene, trails))


def _searched(scene: Scene, trails: Trails) -> list[Match]:
    matcher = Matcher(scene)
    every_shift = matcher.shifts()
    shifts = [possible for match in every_shift if (possible := _possible_part(scene, match))]
    shifts += [row for m in shifts if (row := _as_row(scene, m) or _as_row(scene, m.core))]
    chosen = _settled(scene, trails, shifts)
    sure = [match for match in chosen if _is_sure(scene, match, alone=len(chosen) == 1)]
    if not (doubt := scene.changed & ~union(explains(scene, match) for match in sure)):
        return chosen
    turns = find_turns(scene, matcher.spins(doubt), every_shift, chosen)
    hidden = find_partly_hidden(scene, trails, sure)
    if not turns and not hidden:
        return chosen
    every = shifts + hidden + turns
    whole = [m for m in every if not any(m is not turn and m.within(turn) for turn in turns)]
    return _settled(scene, trails, whole)


def _are_all_moves(scene: Scene, matches: list[Match]) -> bool:
    """Whether no two matches touch one pixel, and no colour both came and went besides."""
    ends = [match.source | match.target for match in matches]
    whole = union(ends)
    if whole.bit_count() != sum(map(int.bit_count, ends)):
        return False
    if not (rest := scene.changed & ~whole):
        return True
    lost, gained = scene.before.colours(rest), scene.after.colours(rest)
    own = {piece.colour for match in matches for piece in match.pairs}
    covered = scene.before.colours(union(match.target for match in matches) & scene.changed)
    shown = scene.after.colours(union(match.source for match in matches) & scene.changed)
    beneath = {*covered, *shown}.difference(scene.floor)
    return set(lost).isdisjoint(gained) and (own | beneath).isdisjoint(lost + gained)


def _settled(scene: Scene, trails: Trails, matches: list[Match]) -> list[Match]:
    chosen = Contest(scene, trails, matches).winners()
    while doubtful := [
        match
        for match in chosen
        if _is_a_scrap(scene, match, chosen)
        or _may_be_a_phase(scene, trails, match, chosen)
        or _may_be_redrawn(scene, trails, match, chosen)
    ]:
        chosen = [match for match in chosen if match not in doubtful]
    return chosen


def _is_sure(scene: Scene, match: Match, alone: bool) -> bool:
    if alone and explains(scene, match) == scene.changed:
        return True
    whole = all(not thing.pixels & ~match.source for thing in match.things)
    return whole and is_usual(scene, match)


def _possible_part(scene: Scene, match: Match) -> Match | None:
    """The match, or else those of its pieces that could have moved so on their own."""
    if is_possible(scene, match):
        return match
    pairs = {
        piece: there
        for piece, there in match.pairs.items()
        if len(match.pairs) > 1 and is_possible(scene, Match(match.motion, {piece: there}))
    }
    return Match(match.motion, pairs, match.loose) if pairs else None


def _as_row(scene: Scene, match: Match) -> Match | None:
    """The account in which lookalikes that lie evenly along a move each took one step of it.

    Only the ends of such a row change, so it looks as if the last had jumped to the front.
    """
    dx, dy, spin = match.motion
    length = math.gcd(dx, dy)
    if spin or match.size <= SPECK:
        return None
    for links in range(min(length, MAX_LINKS), 1, -1):
        step = dx // links, dy // links
        if length % links or scene.canvas.shifted(match.source, *step) & match.source:
            continue
        places = [(step[0] * n, step[1] * n) for n in range(1, links)]
        if all(lookalike_at(scene, match, place) for place in places):
            shifted = scene.canvas.shifted
            pieces = list(match.pairs) + [
                scene.piece(piece.colour, shifted(piece.pixels, *place))
                for place in places
                for piece in match.pairs
            ]
            pairs = {piece: shifted(piece.pixels, *step) for piece in pieces}
            return Match(Motion(*step), pairs, match.loose, links)
    return None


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
    jump = math.hypot(*match.offset) >= STRIDE * min(match.box[2:])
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
    rest = scene.changed & ~union(each.source | each.target for each in chosen)
    rim = scene.canvas.grown(match.target) & ~match.target & ~match.source
    dx, dy = match.offset
    astray = rim & rest & ~scene.canvas.shifted(rest, dx, dy)  # An outline changes at both ends.
    redrawn = astray.bit_count() * 2 > rim.bit_count()
    taken = math.hypot(dx, dy) > STRIDE * max(match.box[2:]) and any(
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
    rest = scene.changed & ~union(explains(scene, each) for each in chosen)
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
