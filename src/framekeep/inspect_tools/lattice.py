"""Finds the pitch and offset of a board made of tiles."""

from dataclasses import dataclass

from framekeep.shared.game import Frame


@dataclass(frozen=True)
class Lattice:
    """Tile (column, row) has its top left corner at offset + (column, row) * pitch."""

    pitch: tuple[int, int]
    offset: tuple[int, int]
    columns: int
    rows: int


def find_lattice(frame: Frame) -> Lattice | None:
    """The lattice in frame pixels, or None where there is no clear one."""
    return None
