"""The objects that have been seen to move, followed from turn to turn."""

from dataclasses import dataclass, replace

from framekeep.inspect_tools.changes.facts import Move, Patch, Step
from framekeep.inspect_tools.changes.moves import find_moves
from framekeep.inspect_tools.changes.patches import find_patches
from framekeep.inspect_tools.render.geometry import Box


@dataclass(frozen=True)
class Objects:
    next_id: int = 1
    places: tuple[tuple[int, Box], ...] = ()

    def shifted(self, dx: int, dy: int) -> "Objects":
        return replace(self, places=tuple((id, box.shifted(dx, dy)) for id, box in self.places))

    def cleared(self) -> "Objects":
        return replace(self, places=())


def follow(step: Step, objects: Objects) -> tuple[list[Move], tuple[Patch, ...], Objects]:
    """The step's moves and patches, and the objects as they are after it."""
    found, rest = find_moves(step.before, step.after, step.changed)
    ids, next_id, moves = {box: id for id, box in objects.places}, objects.next_id, []
    for move in found:
        id = ids.pop(move.source, next_id)
        next_id += id == next_id
        moves.append(replace(move, id=id, answers=len(found) == 1 or step.points_at(move.span)))
    ids |= {move.target: move.id for move in moves}
    places = tuple((id, box) for box, id in ids.items())
    return moves, find_patches(step.before, step.after, rest), Objects(next_id, places)
