"""Settles rival matches. Where two fit about as well, it takes neither."""

import math
from collections import Counter

from framekeep.inspect_tools.changes.evidence import (
    GROUND_RATIO,
    explains,
    is_possible,
    is_usual,
    lookalike_at,
)
from framekeep.inspect_tools.changes.matching import SPECK, Match
from framekeep.inspect_tools.changes.pieces import Offset, Piece, Scene, union
from framekeep.inspect_tools.changes.pixels import Pixels
from framekeep.inspect_tools.changes.trails import Trails

JUMP = 2
"""A move of more than this many times an object's length is a jump."""
CROWD = 8
"""This many changed regions."""

# A match's score is in doublings of its likelihood. It gains for each doubling of its size:
SIZE = 2.0
# And for each doubling of all that went the same way:
COMPANY = 0.7
# It loses for each doubling of its distance:
DISTANCE = 1.0
# It gains or loses once for each of these:
USUAL_STRIDE = 1.5
KNOWN = 1.0
STRAIGHT = 0.5
SEEN_ON_THE_WAY = 2.0
TURNED = 0.7
LOOSE = 1.0
MARGIN = 1.0
"""A match is believed only if it beats by this much every other that wants its pixels."""


class Contest:
    """Settles matches' claims to the same pixels."""

    def __init__(self, scene: Scene, trails: Trails, matches: list[Match]) -> None:
        self._scene, self._trails = scene, trails
        self._company: Counter[Offset] = Counter()
        self._wanted_twice = [0, 0]
        sources = targets = 0
        for match in matches:
            self._company[match.offset] += match.size // match.links
            self._wanted_twice[0] |= sources & match.source
            self._wanted_twice[1] |= targets & match.target
            sources, targets = sources | match.source, targets | match.target
        self._scores = {m: self._score(m) for m in sorted(matches, key=lambda m: -m.size)}
        self._chosen: list[Match] = []

    def winners(self) -> list[Match]:
        waiting = list(self._scores)
        while True:
            waiting.sort(key=lambda match: -self._scores[match])
            best = next((match for match in waiting if self._is_clear(match, waiting)), None)
            if best is None:
                return self._chosen
            waiting.remove(best)
            if self._is_shadow(best):
                continue
            if self._is_lost_in_a_crowd(best):  # Its rivals are no likelier for that.
                waiting = [match for match in waiting if not match.conflicts(best)]
            elif self._is_believable(best):
                self._chosen.append(best)
                waiting = [rest for match in waiting if (rest := self._without(match, best))]

    def _is_clear(self, match: Match, waiting: list[Match]) -> bool:
        least = self._scores[match] - MARGIN
        for other in waiting:
            if self._scores[other] <= least:
                break
            if other.motion != match.motion and other.conflicts(match):
                return False
        return True

    def _without(self, match: Match, winner: Match) -> Match | None:
        """What is left of a match once the winner has taken its pixels."""
        if not match.conflicts(winner):
            return match
        pairs: dict[Piece, Pixels] = {
            piece: there
            for piece, there in match.pairs.items()
            if not (piece.pixels & winner.source or there & winner.target)
        }
        if not pairs or match.motion.spin or match.links > 1 or match.hidden:
            return None
        rest = Match(match.motion, pairs, loose=True)
        if not is_possible(self._scene, rest):
            return None
        self._scores[rest] = self._score(rest)
        return rest

    def _is_contested(self, match: Match) -> bool:
        twice = match.source & self._wanted_twice[0], match.target & self._wanted_twice[1]
        return max(pixels.bit_count() for pixels in twice) * 2 > match.size // match.links

    def _score(self, match: Match) -> float:
        size = match.size // match.links
        distance = math.hypot(*match.offset) * match.links
        witness = self._witness(match) if self._is_contested(match) else 0
        if witness > 0:
            # It is then judged, and more sharply, by how near to its start it was first seen.
            distance = self._trails.of(match.largest).first_hop ** 2 / max(match.box[2:])
        score = SIZE * math.log2(size) - DISTANCE * math.log2(max(distance, min(match.box[2:]) / 4))
        score += COMPANY * math.log2(max(self._company[match.offset] / size, 1))
        score += USUAL_STRIDE * is_usual(self._scene, match) + STRAIGHT * (0 in match.offset)
        score += KNOWN * bool(match.things) - TURNED * bool(match.motion.spin) - LOOSE * match.loose
        return score + SEEN_ON_THE_WAY * witness

    def _witness(self, match: Match) -> float:
        """From 1 to 3 if the animation shows it on this way, -1 if on another, and else 0."""
        if match.largest.size <= SPECK:
            return 0
        trail = self._trails.of(match.largest)
        if not trail.stops:
            return 0
        old, new = match.largest.box, match.motion.box(match.largest.box)
        astray = math.dist(trail.offset, (new.x - old.x, new.y - old.y))
        return min(1 + (trail.stops - 1) / 3, 3) if astray <= max(old[2:]) / 2 else -1

    def _is_believable(self, match: Match) -> bool:
        scene = self._scene
        if match.hidden and math.hypot(*match.offset) > max(match.box[2:]) and not match.things:
            return self._witness(match) > 0
        usual = is_usual(scene, match)
        jump = math.hypot(*match.offset) > JUMP * max(match.largest.box[2:] + match.box[2:])
        exchange = _is_exchange(scene, match)
        if exchange and not (match.things and usual):
            left = scene.after.colours(match.source & scene.changed)[0]
            if jump or scene.amount(left) < GROUND_RATIO * scene.amount(match.largest.colour):
                return self._witness(match) > 0
        dx, dy = match.offset
        corner = dx and dy and any(lookalike_at(scene, match, at) for at in ((dx, 0), (0, dy)))
        if usual or not (jump or corner or match.motion.spin) or self._keeps_company(match):
            return True
        if self._witness(match) > 0:
            return True
        if match.motion.spin:
            return math.hypot(*match.offset) <= max(match.box[2:]) and (
                bool(match.things) or 0 in match.offset or len(match.pairs) == 1
            )
        small = match.size <= SPECK and explains(scene, match) != scene.changed
        return not (
            corner or small or self._is_contested(match) or (match.loose and not match.things)
        )

    def _keeps_company(self, match: Match) -> bool:
        """Whether it goes the way of something chosen that is within one such move of it."""
        if match.size <= SPECK or match.motion.spin or match.loose:
            return False
        reach = match.box.grown(max(map(abs, match.offset)))
        return any(each.motion == match.motion and each.box.touches(reach) for each in self._chosen)

    def _is_lost_in_a_crowd(self, match: Match) -> bool:
        """Whether it is contested, and either takes no plain step or has a lookalike at hand.

        What steps into a lookalike's place leaves no trace, so the others are easily mispaired.
        """
        scene = self._scene
        if len(scene.old) < CROWD or not self._is_contested(match) or self._witness(match) > 0:
            return False
        step, length = min(scene.strides, default=0), max(map(abs, match.offset))
        if 0 not in match.offset or (length > step > 0 and length > JUMP * max(match.box[2:])):
            return not any(thing.last == match.offset for thing in match.things)
        step = step or length
        places = (step, 0), (-step, 0), (0, step), (0, -step)
        return match.links == 1 and any(lookalike_at(scene, match, at) for at in places)

    def _is_shadow(self, match: Match) -> bool:
        """Whether it only seems to move, as chosen objects hide it and uncover its like."""
        scene, chosen = self._scene, self._chosen
        gone, come = match.source & scene.changed, match.target & scene.changed
        hiders = [each for each in chosen if each.target & gone]
        if not hiders or gone & ~union(each.target for each in hiders):
            return False
        if come & ~union(each.source for each in chosen):
            return False
        if match.things and match.source == union(thing.pixels for thing in match.things):
            return False
        if any(_is_swap(scene, match, each) for each in hiders):
            return False
        dx, dy = match.offset
        against = any(dx * each.offset[0] + dy * each.offset[1] < 0 for each in hiders)
        return against or match.loose or match.size * 2 <= max(each.size for each in hiders)


def _is_swap(scene: Scene, match: Match, other: Match) -> bool:
    """Whether two figures that stand apart took each other's places.

    A figure that the level's first picture shows at its new place, or that has lookalikes, may
    only have been uncovered there.
    """
    dx, dy = match.offset
    if other.offset != (-dx, -dy) or match.loose or match.size <= SPECK or scene.opening is None:
        return False
    if math.hypot(dx, dy) <= JUMP * max(match.box[2:]):
        return False
    parts, box = scene.after.parts(match.target), match.motion.box(match.box)
    return not scene.opening.shows(parts) and not any(scene.after.copies(parts, box))


def _is_exchange(scene: Scene, match: Match) -> bool:
    """Whether two plain shapes that stand apart may only have exchanged colours."""
    if len({piece.colour for piece in match.pairs}) > 1 or match.source & match.target:
        return False
    left = scene.after.colours(match.source & scene.changed)
    if len(left) != 1 or left != scene.before.colours(match.target & scene.changed):
        return False
    rim = scene.canvas.grown(match.source) & ~match.source & ~match.target
    return (rim & scene.after[left[0]]).bit_count() * 4 < rim.bit_count()
