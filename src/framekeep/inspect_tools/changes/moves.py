"""Chooses among matches. Where two accounts fit about as well, it takes neither."""

import math
from collections import Counter

from framekeep.inspect_tools.changes.hidden import find_partly_hidden
from framekeep.inspect_tools.changes.matching import SPECK, Match, Matcher, Motion, usual_steps
from framekeep.inspect_tools.changes.pieces import Offset, Piece, Scene, union
from framekeep.inspect_tools.changes.pixels import Pixels
from framekeep.inspect_tools.changes.trails import Trails

GROUND_RATIO = 3
"""A colour this many times as common as another is taken to lie behind it."""
STRIDE = 2
"""A move of more than this many times an object's length is a jump."""
LARGE = 36
"""Pixels."""
CROWD = 8
"""This many changed regions."""
MAX_LINKS = 12
"""The longest row of lookalikes that is taken to have stepped along together."""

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


def choose_matches(scene: Scene, trails: Trails) -> list[Match]:
    """Matches that share no pixel, the likeliest first.

    The simplest accounts are tried first: known things' usual steps, then any shifts, and only
    where those leave doubt, turns and partly hidden moves.
    """
    steps = [match for match in usual_steps(scene) if _is_possible(scene, match)]
    if _are_all_moves(scene, steps):
        return steps
    matcher = Matcher(scene)
    every_shift = matcher.shifts()
    shifts = [possible for match in every_shift if (possible := _possible_part(scene, match))]
    shifts += [row for m in shifts if (row := _as_row(scene, m) or _as_row(scene, m.core))]
    chosen = _settled(scene, trails, shifts)
    sure = [match for match in chosen if _is_sure(scene, match, alone=len(chosen) == 1)]
    if not (doubt := scene.changed & ~union(explains(scene, match) for match in sure)):
        return chosen
    turns = _turns(scene, every_shift, matcher.spins(doubt))
    turns = [turn for turn in turns if turn.things or not _breaks_company(turn, chosen)]
    hidden = find_partly_hidden(scene, trails, sure)
    if not turns and not hidden:
        return chosen
    others = [m for m in shifts + hidden if not any(m.within(turn) for turn in turns)]
    return _settled(scene, trails, others + turns)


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
    chosen = _Contest(scene, trails, matches).winners()
    while doubtful := [match for match in chosen if _is_a_scrap(scene, match, chosen)]:
        chosen = [match for match in chosen if match not in doubtful]
    return chosen


def _is_sure(scene: Scene, match: Match, alone: bool) -> bool:
    if alone and explains(scene, match) == scene.changed:
        return True
    whole = all(not thing.pixels & ~match.source for thing in match.things)
    return whole and _is_usual(scene, match)


def _possible_part(scene: Scene, match: Match) -> Match | None:
    """The match, or else those of its pieces that could have moved so on their own."""
    if _is_possible(scene, match):
        return match
    pairs = {
        piece: there
        for piece, there in match.pairs.items()
        if len(match.pairs) > 1 and _is_possible(scene, Match(match.motion, {piece: there}))
    }
    return Match(match.motion, pairs, match.loose) if pairs else None


def explains(scene: Scene, match: Match) -> Pixels:
    return scene.changed & (match.source | match.target)


def _is_possible(scene: Scene, match: Match) -> bool:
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


def _is_usual(scene: Scene, match: Match) -> bool:
    """Whether things here, or this one, are known to move so."""
    return match.offset in scene.usual_offsets or any(t.last == match.offset for t in match.things)


def _turns(scene: Scene, shifts: list[Match], spins: list[Match]) -> list[Match]:
    """The spins that plain steps do not explain. Of those that look the same, the first."""
    turns: dict[tuple[Pixels, Pixels], Match] = {}
    for spin in spins:
        ends = spin.source, spin.target
        if ends not in turns and _is_a_turn(scene, spin, shifts) and _is_possible(scene, spin):
            turns[ends] = spin
    return list(turns.values())


def _breaks_company(turn: Match, chosen: list[Match]) -> bool:
    """Whether a part of it is seen to go the same way as something else."""
    inside = {match.offset for match in chosen if match.within(turn) and match.size > SPECK}
    return any(match.offset in inside and not match.conflicts(turn) for match in chosen)


def _is_a_turn(scene: Scene, spin: Match, shifts: list[Match]) -> bool:
    if (spin.size <= SPECK and not spin.things) or len(spin.things) > 1:
        return False
    own = union(thing.pixels for thing in spin.things)
    if own and (own ^ spin.source).bit_count() * 4 > spin.size:
        return False
    if _looks_unturned(scene, spin, own) or _is_a_train(scene, spin):
        return False
    wanted = explains(scene, spin)
    steps = [match for match in shifts if match.source & spin.source]
    if any(not wanted & ~explains(scene, match) for match in steps):
        return False
    if own and spin.motion.box(spin.box) == spin.box:
        return True
    # Each piece may have taken a step of its own: a usual one, or one as long as itself.
    steps = [
        match
        for match in steps
        if _is_usual(scene, match)
        or (match.size > SPECK and sorted(map(abs, match.offset)) == [0, max(match.box[2:])])
    ]
    unexplained = wanted & ~union(explains(scene, match) for match in steps)
    return bool(unexplained) if own else unexplained.bit_count() * 2 > wanted.bit_count()


def _looks_unturned(scene: Scene, spin: Match, own: Pixels) -> bool:
    """Whether a plain shift fits the known thing as well, or a large stranger nearly as well."""
    astray = union(
        scene.canvas.shifted(piece.pixels, *spin.offset) & ~scene.after[piece.colour]
        for piece in spin.pairs
        if piece.thing or not own
    )
    if own or spin.size < LARGE or spin.offset == (0, 0):
        return not astray
    return astray.bit_count() * 5 < spin.size


def _is_a_train(scene: Scene, spin: Match) -> bool:
    """Whether a plain shape only lost a cell at one end and gained one at another."""
    if len(spin.pairs) > 1 or not spin.source & spin.target:
        return False
    lost, gained = spin.source & ~spin.target, spin.target & ~spin.source
    if not (lost and gained):
        return False
    cell = scene.canvas.box(lost)
    return lost.bit_count() == cell.area and cell[2:] == scene.canvas.box(gained)[2:]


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
        if all(_lookalike_at(scene, match, place) for place in places):
            shifted = scene.canvas.shifted
            pieces = list(match.pairs) + [
                scene.piece(piece.colour, shifted(piece.pixels, *place))
                for place in places
                for piece in match.pairs
            ]
            pairs = {piece: shifted(piece.pixels, *step) for piece in pieces}
            return Match(Motion(*step), pairs, match.loose, links)
    return None


def _lookalike_at(scene: Scene, match: Match, offset: Offset) -> bool:
    """Whether both frames show the match's pieces at this offset from where they were."""
    for piece in match.pairs:
        there = Motion(*offset).pixels(scene.canvas, piece.pixels, piece.box)
        if not there or there & ~(scene.before[piece.colour] & scene.after[piece.colour]):
            return False
    return True


def _is_a_scrap(scene: Scene, match: Match, chosen: list[Match]) -> bool:
    """Whether so much around it is unexplained that it may be a part of something else."""
    colour, canvas = match.largest.colour, scene.canvas
    rest = scene.changed & ~union(explains(scene, each) for each in chosen)
    lost = scene.changed & scene.before[colour] & ~union(each.source for each in chosen)
    gained = scene.changed & scene.after[colour] & ~union(each.target for each in chosen)
    if not (rest or lost or gained):
        return False
    around_source, around_target = canvas.grown(match.source), canvas.grown(match.target)
    usual = _is_usual(scene, match)
    if match.loose and not match.hidden:
        beside = bool(lost & around_source), bool(gained & around_target)
        if all(beside) or (any(beside) and not (match.things and usual)):
            return True
    near = canvas.grown(around_source | around_target)
    if match.size <= SPECK:
        return bool((lost | gained | rest) & near)
    if match.things and (usual or match.source == union(thing.pixels for thing in match.things)):
        return False
    if not usual and 0 not in match.offset and scene.strides and (lost | gained) & near:
        return True
    return min((lost & near).bit_count(), (gained & near).bit_count()) * 2 >= match.size


class _Contest:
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
            if self._is_believable(best):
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
        if not _is_possible(self._scene, rest):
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
        score += USUAL_STRIDE * _is_usual(self._scene, match) + STRAIGHT * (0 in match.offset)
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
        if self._is_shadow(match) or self._has_a_stand_in(match):
            return False
        if match.hidden and math.hypot(*match.offset) > max(match.box[2:]) and not match.things:
            return self._witness(match) > 0
        usual = _is_usual(scene, match)
        jump = math.hypot(*match.offset) > STRIDE * max(match.largest.box[2:] + match.box[2:])
        exchange = _is_exchange(scene, match)
        if exchange and not (match.things and usual):
            left = scene.after.colours(match.source)[0]
            if jump or scene.amount(left) < GROUND_RATIO * scene.amount(match.largest.colour):
                return self._witness(match) > 0
        dx, dy = match.offset
        corner = dx and dy and any(_lookalike_at(scene, match, at) for at in ((dx, 0), (0, dy)))
        if usual or not (jump or corner or match.motion.spin):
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

    def _has_a_stand_in(self, match: Match) -> bool:
        """Whether, in a crowd, it may as well have stepped into the place of a lookalike."""
        scene, step = (
            self._scene,
            min(self._scene.strides, default=0) or max(map(abs, match.offset)),
        )
        if len(scene.old) < CROWD or match.links > 1 or not self._is_contested(match):
            return False
        places = (step, 0), (-step, 0), (0, step), (0, -step)
        return any(_lookalike_at(scene, match, at) for at in places) and self._witness(match) <= 0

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
        dx, dy = match.offset
        against = any(dx * each.offset[0] + dy * each.offset[1] < 0 for each in hiders)
        return against or match.loose or match.size * 2 <= max(each.size for each in hiders)


def _is_exchange(scene: Scene, match: Match) -> bool:
    """Whether two plain shapes that stand apart may only have exchanged colours."""
    if len(match.pairs) > 1 or match.source & match.target:
        return False
    left = scene.after.colours(match.source)
    if len(left) > 1 or left != scene.before.colours(match.target):
        return False
    rim = scene.canvas.grown(match.source) & ~match.source & ~match.target
    return (rim & scene.after[left[0]]).bit_count() * 4 < rim.bit_count()
