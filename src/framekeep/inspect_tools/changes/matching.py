"""Pairs the objects of one frame with those of the next.

A piece is a connected region of one colour. An object is a group of touching pieces that are all
found again after the same shift and spin.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framekeep.inspect_tools.changes.facts import Mask, Move, Spin, hull
from framekeep.inspect_tools.changes.regions import colours_of, split_frame
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

MAX_PIECES = 160
"""With more changed pieces than this, no simple account will fit."""
NEAREST = 3
"""How many of a piece's lookalikes are tried as the place it went to."""
SPECK = 3
"""So few pixels are a detail, and amid other changes may be found again by chance."""

SPINS: dict[Spin, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "": lambda pixels: pixels,
    "rotated cw": lambda pixels: pixels.T[:, ::-1],
    "rotated ccw": lambda pixels: pixels.T[::-1],
    "rotated 180": lambda pixels: pixels[::-1, ::-1],
    "mirrored": lambda pixels: pixels[:, ::-1],
    "flipped": lambda pixels: pixels[::-1],
}

type Look = tuple[int, int, bytes]
"""A piece's colour, width and pixels."""
type Places = dict[tuple[int, int], Piece]
"""Pieces by their top left corner."""


@dataclass(eq=False)
class Piece:
    box: Box
    colour: int
    mask: Mask
    size: int
    changed: int
    """How many of its pixels differ between the two frames."""
    neighbours: list["Piece"] = field(default_factory=list)
    """Those whose boxes touch this one's, itself included."""

    def look(self, spin: Spin = "") -> Look:
        mask = SPINS[spin](self.mask)
        return self.colour, mask.shape[1], mask.tobytes()


@dataclass
class Match:
    """Pieces of the earlier frame, each with the piece of the later frame that it became."""

    pairs: dict[Piece, Piece]
    spin: Spin

    @cached_property
    def boxes(self) -> tuple[Box, Box]:
        return hull(old.box for old in self.pairs), hull(new.box for new in self.pairs.values())

    def rank(self) -> tuple[int, int, bool]:
        """Sorts the likeliest first: large, not gone far, and unspun."""
        source, target = self.boxes
        across = abs(target.x + target.right - source.x - source.right)
        down = abs(target.y + target.bottom - source.y - source.bottom)
        return -sum(piece.size for piece in self.pairs), across + down, bool(self.spin)


def match_objects(before: Grid, after: Grid, changed: Mask) -> list[Move]:
    """The objects with a changed pixel that are found again elsewhere, largest first."""
    old = find_pieces(before, changed)
    new = find_pieces(after, changed) if old else []
    taken: set[Piece] = set()
    moves = []
    for match in sorted(_matches(old, new), key=Match.rank):
        pieces = {*match.pairs, *match.pairs.values()}
        if taken.isdisjoint(pieces):
            taken |= pieces
            moves.append(_as_move(match, before))
    return moves


def find_pieces(grid: Grid, changed: Mask) -> list[Piece]:
    """The pieces with a changed pixel, or none if there are too many."""
    regions = split_frame(grid)
    if regions is None or len(labels := regions.under(changed)) > MAX_PIECES:
        return []
    pieces = []
    for label in labels:
        box = regions.box(label)
        if box.area * 2 <= grid.size or min(box.x, box.y) > 0:  # Not the backdrop.
            mask = regions.labels[box.slices] == label
            colour = int(grid[box.y, box.x + mask[0].argmax()])
            size, differing = np.count_nonzero(mask), np.count_nonzero(mask & changed[box.slices])
            pieces.append(Piece(box, colour, mask, int(size), int(differing)))
    return pieces


def _matches(old: list[Piece], new: list[Piece]) -> list[Match]:
    """Every pairing worth considering. They may lay claim to the same pieces."""
    kinds = {(piece.colour, piece.size) for piece in new}
    old = [piece for piece in old if (piece.colour, piece.size) in kinds]
    for piece in old:
        piece.neighbours = [other for other in old if piece.box.touches(other.box)]
    lookalikes: dict[Look, Places] = defaultdict(dict)
    for piece in new:
        lookalikes[piece.look()][piece.box.x, piece.box.y] = piece
    shifted = list(_matches_after("", old, lookalikes))
    if any(len(match.pairs) == len(old) for match in shifted):
        return shifted
    plain = {match.boxes for match in shifted}
    spun = (match for spin in SPINS if spin for match in _matches_after(spin, old, lookalikes))
    return shifted + [
        match for match in spun if match.boxes not in plain and not _is_a_step(match, shifted)
    ]


def _has_stayed(match: Match) -> bool:
    """Whether its largest piece would have gone elsewhere, though most of it is still in place."""
    old, new = max(match.pairs.items(), key=lambda pair: pair[0].size)
    return old.changed * 2 < old.size and not old.box.touches(new.box)


def _is_a_step(spun: Match, shifted: list[Match]) -> bool:
    """Whether this is only something that crossed a tile, which leaves the tile looking spun."""
    if spun.boxes[0] != spun.boxes[1] or len(spun.pairs) < 2:
        return False
    riders = set(spun.pairs) - {max(spun.pairs, key=lambda piece: piece.size)}
    if sum(piece.size for piece in riders) <= SPECK:
        return False
    return any(set(match.pairs) == riders for match in shifted)


def _matches_after(spin: Spin, old: list[Piece], lookalikes: dict[Look, Places]) -> Iterator[Match]:
    """The objects that each old piece, spun in this way, and its nearest lookalikes suggest."""
    places = {piece: lookalikes.get(piece.look(spin), {}) for piece in old}
    tried: set[tuple[Piece, Piece]] = set()
    for piece in old:
        if spin and len(piece.neighbours) == 1 and piece.look() == piece.look(spin):
            continue
        x, y = piece.box[:2]
        near = sorted(places[piece], key=lambda at: abs(at[0] - x) + abs(at[1] - y))
        for twin in (places[piece][place] for place in near[:NEAREST]):
            if (piece, twin) not in tried:
                match = _grow(piece, twin, spin, places)
                tried.update(match.pairs.items())
                if not _has_stayed(match):
                    yield match


def _grow(seed: Piece, twin: Piece, spin: Spin, places: dict[Piece, Places]) -> Match:
    """The seed and all pieces joined to it that went the same way."""
    x, y = _spun_corner(seed.box, spin)
    dx, dy = twin.box.x - x, twin.box.y - y
    pairs, queue = {seed: twin}, [seed]
    while queue:
        for piece in queue.pop().neighbours:
            if piece not in pairs:
                x, y = _spun_corner(piece.box, spin)
                if found := places[piece].get((x + dx, y + dy)):
                    pairs[piece] = found
                    queue.append(piece)
    return Match(pairs, spin)


def _spun_corner(box: Box, spin: Spin) -> tuple[int, int]:
    """The top left corner of the box once the whole plane is spun about its origin."""
    x, y, width, height = box
    if spin == "rotated cw":
        return -y - height, x
    if spin == "rotated ccw":
        return y, -x - width
    return (
        -x - width if spin in ("mirrored", "rotated 180") else x,
        -y - height if spin in ("flipped", "rotated 180") else y,
    )


def _as_move(match: Match, before: Grid) -> Move:
    source, target = match.boxes
    whole = np.zeros(before.shape, bool)
    for piece in match.pairs:
        whole[piece.box.slices] |= piece.mask
    mask = whole[source.slices].copy()
    return Move(source, target, mask, colours_of(before[source.slices][mask]), match.spin)
