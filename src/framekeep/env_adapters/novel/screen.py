"""Where a board lies on the 64x64 screen, and which cell a click means."""

from typing import NamedTuple

from framekeep.env_adapters.novel.board import STRIDE, cell_at, column_and_row

SIDE = 64
STATUS_HEIGHT = 7
"""The strip with the levels and the slots."""
BAR_HEIGHT = 2
"""The budget's bar, which one more row sets off from the view."""
VIEW_HEIGHT = SIDE - STATUS_HEIGHT - BAR_HEIGHT - 1
RIM = 3
"""How far a scrolling view goes past the playing area, in pixels."""


class ScreenLayout(NamedTuple):
    """A game's geometry. The board's view lies between the status strip and the budget's bar."""

    tile: int
    status_on_top: bool
    offset: tuple[int, int]
    """Where a board that fits lies, in percent of the room that there is to move it."""

    @property
    def top(self) -> int:
        return STATUS_HEIGHT if self.status_on_top else BAR_HEIGHT + 1

    @property
    def fitting(self) -> tuple[int, int]:
        """The most columns and rows that need no scrolling."""
        return (SIDE - 2 * RIM) // self.tile, (VIEW_HEIGHT - 2 * RIM + 2) // self.tile


class Viewport:
    """A board of one size on the screen. One that does not fit scrolls with the hero."""

    def __init__(self, screen: ScreenLayout, size: tuple[int, int]) -> None:
        self.screen = screen
        self.size = size
        self.scrolls = size[0] > screen.fitting[0] or size[1] > screen.fitting[1]

    def origin(self, hero: int) -> tuple[int, int]:
        """The screen's pixel at the top left of the grid, which may be off the screen."""
        column, row = column_and_row(hero)
        return self._shift(0, column, SIDE), self.screen.top + self._shift(1, row, VIEW_HEIGHT)

    def point(self, hero: int, cell: int) -> tuple[int, int] | None:
        """The middle of the part of a cell that is in view, if any is."""
        (x, y), (column, row), tile = self.origin(hero), column_and_row(cell), self.screen.tile
        left, right = max(x + column * tile, 0), min(x + (column + 1) * tile, SIDE)
        top = max(y + row * tile, self.screen.top)
        bottom = min(y + (row + 1) * tile, self.screen.top + VIEW_HEIGHT)
        return ((left + right) // 2, (top + bottom) // 2) if left < right and top < bottom else None

    def cell(self, hero: int, x: int, y: int) -> int | None:
        """The cell at a pixel, if there is one."""
        left, top = self.origin(hero)
        column, row = (x - left) // self.screen.tile, (y - top) // self.screen.tile
        in_view = 0 <= y - self.screen.top < VIEW_HEIGHT
        return cell_at(column, row) if in_view and 0 <= column < STRIDE and row >= 0 else None

    def _shift(self, axis: int, hero: int, extent: int) -> int:
        tile = self.screen.tile
        spare = extent - self.size[axis] * tile
        if self.size[axis] <= self.screen.fitting[axis]:
            return spare * self.screen.offset[axis] // 100 - tile
        centred = extent // 2 - hero * tile - tile // 2
        return min(max(centred, spare - RIM - tile), RIM - tile)
