"""Sorts the moves of a plan's steps by the thing that made them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from framekeep.inspect_tools.changes import Diff, Move
from framekeep.inspect_tools.changes.facts import answers, direction, hull
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.grouping import group_by

STEERED = 0.75
"""The share of a thing's moves that must answer to the player for it to be the player's."""
LEAST_ROAMING = 4
"""Steps."""
_OPPOSITES = ({(-1, 0), (1, 0)}, {(0, -1), (0, 1)})


@dataclass(frozen=True, eq=False)
class PlayedStep:
    """What is kept of a turn until the plan ends. It holds no frame."""

    turn: int
    action: str
    diff: Diff
    remarks: Sequence[str]
    """The report's phrases on other things than the diff: animations, counters, no change."""
    text: str
    """What the game said."""
    point: tuple[int, int] | None
    departs: bool

    @cached_property
    def unsteered_places(self) -> list[Box]:
        """All that changed, other than by a move that answers to the player."""
        moved = (move.span for group in self.diff.moves if not answers(group) for move in group)
        patched = (box for patch in self.diff.patches for box in patch.boxes)
        return [*moved, *patched, *self.diff.left_out]

    def disturbs(self, box: Box) -> bool:
        """Whether anything changed within a box."""
        moved = (move.span for group in self.diff.moves for move in group)
        return bool(self.diff.scroll) or any(map(box.overlaps, (*moved, *self.unsteered_places)))


type Moved = tuple[PlayedStep, tuple[Move, ...]]
type Track = list[Moved]
"""Moves that one line can tell, in the order of their turns."""


@dataclass(frozen=True, eq=False)
class _Lane:
    """Moves that may be of the parts of one thing."""

    box: Box
    colours: set[int]
    tracks: set[int]
    moves: Track

    def meets(self, other: "_Lane") -> bool:
        return self.box.overlaps(other.box) and not self.colours.isdisjoint(other.colours)

    def joined(self, other: "_Lane") -> "_Lane":
        box, colours = hull((self.box, other.box)), self.colours | other.colours
        return _Lane(box, colours, self.tracks | other.tracks, self.moves + other.moves)


def tracks_of(steps: Sequence[PlayedStep]) -> list[Track]:
    """The moves of each thing, known by its number or else by its colours and breadth.

    Groups of things share a track if they have a way or a colour in common.
    """
    tracks: list[Track] = []
    known: dict[Hashable, Track] = {}
    for step in steps:
        for group in step.diff.moves:
            move = group[0]
            look = frozenset(move.colours), min(move.target[2:])
            marks: list[Hashable] = [move.id or look, look]
            if len(group) > 1:
                marks = [move.offset, *(("colour", c) for each in group for c in each.colours)]
            track = next((known[mark] for mark in marks if mark in known), None)
            if track is None:
                tracks.append(track := [])
            track.append((step, group))
            known |= dict.fromkeys(marks, track)
    return tracks


def usual_moves(track: Track) -> Track:
    """A thing's moves by a distance that recurs.

    A return to its start is never usual, nor is a lone move that departs from a habit.
    """
    track = [pair for pair in track if not pair[1][0].back_at_start]
    ways = Counter(group[0].offset for _, group in track)
    usual = [pair for pair in track if ways[pair[1][0].offset] > 1 or not pair[0].departs]
    lengths = group_by(usual, lambda pair: tuple(sorted(map(abs, pair[1][0].offset))))
    recurring = [pair for alike in lengths.values() if len(steps_of(alike)) > 1 for pair in alike]
    return sorted(recurring, key=lambda pair: pair[0].turn)


def is_steered(track: Track) -> bool:
    """Whether the thing goes where the player sends it.

    It does if each of several actions has a way of its own, and does not if two share one.
    Where the plan shows neither, the reports decide.
    """
    ways = {
        (step.action, direction(*group[0].offset)) for step, group in track if step.point is None
    }
    actions, directions = ({pair[side] for pair in ways} for side in (0, 1))
    if len(directions) < len(actions):
        return False
    if 1 < len(ways) == len(actions) < len(track):
        return True
    return sum(answers(group) for _, group in track) >= STEERED * len(track)


def roaming(tracks: Sequence[Track]) -> list[Track]:
    """The moves of each unsteered thing that went to and fro on a line, seen in parts.

    A thing that turns round or crosses another is often matched part by part, each part with a
    track of its own. Parts are of one thing if they share a colour and their ways overlap.
    """
    lanes: list[_Lane] = []
    for number, track in enumerate(tracks):
        for step, group in () if is_steered(track) else track:
            for move in () if group[0].back_at_start else group:
                lane = _Lane(move.span, set(move.colours), {number}, [(step, (move,))])
                for other in list(filter(lane.meets, lanes)):
                    lanes.remove(other)
                    lane = other.joined(lane)
                lanes.append(lane)
    return [
        sorted(lane.moves, key=lambda pair: pair[0].turn)
        for lane in lanes
        if len(lane.tracks) > 1
        and len(steps_of(lane.moves)) >= LEAST_ROAMING
        and {direction(*group[0].offset) for _, group in lane.moves} - {(0, 0)} in _OPPOSITES
    ]


def blocked(
    tracks: Sequence[Track], steps: Sequence[PlayedStep]
) -> Iterator[tuple[PlayedStep, Move]]:
    """Each step that left the player's piece in place, though its action moves it in others.

    With the step comes a move of that piece.
    """
    pieces = [track for track in tracks if is_steered(track) and len(track[0][1]) == 1]
    active = {step for track in pieces for step, _ in track}
    for step in steps:
        if step.point or step in active or any(map(answers, step.diff.moves)):
            continue
        obeying = [track for track in pieces if any(s.action == step.action for s, _ in track)]
        piece = min(obeying, key=lambda track: _nearness(track, step), default=None)
        if piece and _stays(piece, step, steps):
            yield step, piece[0][1][0]


def _nearness(track: Track, step: PlayedStep) -> tuple[int, int]:
    """Least for the thing that moved nearest in time, and among those for the largest."""
    return min((abs(each.turn - step.turn), -group[0].size) for each, group in track)


def _stays(track: Track, step: PlayedStep, steps: Sequence[PlayedStep]) -> bool:
    """Whether the thing is known to be in one place before and after a step."""
    moves = {each.turn: group[0] for each, group in track}
    before, after = moves.get(step.turn - 1), moves.get(step.turn + 1)
    if before and after and not step.diff.scroll:
        return before.target == after.source
    if earlier := [turn for turn in moves if turn < step.turn]:
        box, since = moves[earlier[-1]].target, range(earlier[-1] + 1, step.turn + 1)
    else:
        box, since = moves[min(moves)].source, range(step.turn, min(moves))
    return not any(each.disturbs(box) for each in steps if each.turn in since)


def steps_of(pairs: Iterable[tuple[PlayedStep, object]]) -> tuple[PlayedStep, ...]:
    return tuple(sorted({step for step, _ in pairs}, key=lambda step: step.turn))
