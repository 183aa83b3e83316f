"""Tells an object that turned from pieces that only took steps of their own."""

from framekeep.inspect_tools.changes.evidence import explains, is_possible, is_usual
from framekeep.inspect_tools.changes.matching import SPECK, Match
from framekeep.inspect_tools.changes.pieces import Scene, union
from framekeep.inspect_tools.changes.pixels import Pixels

LARGE = 36
"""Among this many pixels, a few that differ are no proof of a turn."""


def find_turns(
    scene: Scene, spins: list[Match], shifts: list[Match], chosen: list[Match]
) -> list[Match]:
    """The spins that the shifts do not explain. Of those that look the same, the first.

    `chosen` are the shifts that would be believed if nothing had turned.
    """
    turns: dict[tuple[Pixels, Pixels], Match] = {}
    for spin in spins:
        ends = spin.source, spin.target
        if ends not in turns and _is_a_turn(scene, spin, shifts) and is_possible(scene, spin):
            turns[ends] = spin
    return [turn for turn in turns.values() if turn.things or not _breaks_company(turn, chosen)]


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
        if is_usual(scene, match)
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
