"""Finds which pieces went where, trying the simplest accounts first."""

import math

from framekeep.inspect_tools.changes.backdrop import with_crossing_tiles
from framekeep.inspect_tools.changes.contest import Contest
from framekeep.inspect_tools.changes.doubts import without_doubtful
from framekeep.inspect_tools.changes.evidence import (
    explains,
    is_possible,
    is_uncovered_ground,
    is_usual,
    lookalike_at,
    unexplained,
)
from framekeep.inspect_tools.changes.hidden import find_partly_hidden
from framekeep.inspect_tools.changes.matching import SPECK, Match, Matcher, Motion, usual_steps
from framekeep.inspect_tools.changes.pieces import Scene, union
from framekeep.inspect_tools.changes.trails import Trails
from framekeep.inspect_tools.changes.turns import find_turns

MAX_LINKS = 12
"""The longest row of lookalikes that is taken to have stepped along together."""


def choose_matches(scene: Scene, trails: Trails) -> list[Match]:
    """Matches that share no pixel, the likeliest first.

    The simplest accounts are tried first: known things' usual steps, then any shifts, and only
    where those leave doubt, turns and partly hidden moves. Shifts that explain everything stand
    unless those others do too.
    """
    steps = [match for match in usual_steps(scene) if is_possible(scene, match)]
    if _are_all_moves(scene, steps):
        return steps
    return with_crossing_tiles(scene, _searched(scene, trails))


def _searched(scene: Scene, trails: Trails) -> list[Match]:
    matcher = Matcher(scene)
    every_shift = matcher.shifts()
    shifts = [possible for match in every_shift if (possible := _possible_part(scene, match))]
    shifts = _without_reshuffles(shifts)
    shifts += [row for m in shifts if (row := _as_row(scene, m) or _as_row(scene, m.core))]
    shifts = [m for m in shifts if not is_uncovered_ground(scene, m, shifts)]
    chosen = _settled(scene, trails, shifts)
    sure = [match for match in chosen if _is_sure(scene, match, alone=len(chosen) == 1)]
    if not (doubt := unexplained(scene, sure)):
        return chosen
    turns = find_turns(scene, matcher.spins(doubt), every_shift, chosen)
    hidden = find_partly_hidden(scene, trails, sure)
    if not turns and not hidden:
        return chosen
    every = shifts + hidden + turns
    whole = [m for m in every if not any(m is not turn and m.within(turn) for turn in turns)]
    again = _settled(scene, trails, whole)
    return chosen if unexplained(scene, again) and not unexplained(scene, chosen) else again


def _without_reshuffles(shifts: list[Match]) -> list[Match]:
    """Without those that only pair like parts of a known thing that is found again as one."""
    wholes = [match for match in shifts if match.things and len(match.pairs) > 1]
    return [m for m in shifts if not any(m.size < each.size and m.within(each) for each in wholes)]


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
    return without_doubtful(scene, trails, Contest(scene, trails, matches).winners())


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
