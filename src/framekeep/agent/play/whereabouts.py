"""Where the things that moved during a plan are at its end."""

from dataclasses import dataclass, replace

import numpy as np

from framekeep.inspect_tools.changes import Change, Move, Wording
from framekeep.inspect_tools.changes.text import Writer
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.grouping import group_by

MAX_THINGS = 8
STILL_THERE = 0.75
"""The share of a thing's pixels that other things passing over it must leave in sight."""


@dataclass(frozen=True, eq=False)
class _Sighting:
    move: Move
    box: Box
    """Where its last move left it, shifted with the scene since."""
    pixels: Grid
    """Those under the move's target when it arrived."""
    altered: bool = False
    """Its box has since changed by something other than a move, so it may have left unseen."""


class Whereabouts:
    def __init__(self) -> None:
        self._sightings: list[_Sighting] = []

    def add(self, change: Change) -> None:
        """Take the plan's next step."""
        if change.before is None or change.restarted:
            self._sightings = []
            return
        if scroll := change.scroll:
            self._sightings = [
                replace(each, box=each.box.shifted(scroll.dx, scroll.dy))
                for each in self._sightings
            ]
        moves, account = change.moves, change.account
        patched = [*account.left_out, *(box for patch in account.patches for box in patch.boxes)]
        self._sightings = [
            replace(each, altered=True) if any(map(each.box.overlaps, patched)) else each
            for each in self._sightings
            if not any(each.box.overlaps(move.source) and _alike(each.move, move) for move in moves)
        ]
        self._sightings += [
            _Sighting(move, move.target, change.after[move.target.slices].copy()) for move in moves
        ]

    def describe(self, last: Change, wording: Wording) -> str:
        """Those that the last frame still shows where they were left, the player's own first."""
        there = [each for each in reversed(self._sightings) if _is_there(each, last.after)]
        there = list({each.box: each for each in there}.values())
        there.sort(key=lambda each: not each.move.answers)
        writer = Writer(wording, brief=True)
        looks = group_by(there[:MAX_THINGS], lambda each: writer.names(each.move.colours))
        phrases = [
            f"{names} at {writer.corners([each.box for each in alike])}"
            for names, alike in looks.items()
        ]
        more = [f"{len(there) - MAX_THINGS} more that moved"] if len(there) > MAX_THINGS else []
        return "; ".join([*phrases, *more])


def _alike(earlier: Move, later: Move) -> bool:
    return not set(earlier.colours).isdisjoint(later.colours)


def _is_there(sighting: _Sighting, frame: Grid) -> bool:
    box, pixels = sighting.box, sighting.pixels
    if min(box.x, box.y) < 0 or (now := frame[box.slices]).shape != pixels.shape:
        return False
    if sighting.altered:
        return np.array_equal(now, pixels)
    own = np.isin(pixels, sighting.move.colours)
    return bool(own.any() and (now == pixels)[own].mean() >= STILL_THERE)
