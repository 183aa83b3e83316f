"""The board that all bundled games are played on: 8x8 cells of 7x7 pixels."""

import numpy as np

from framekeep.env_adapters.arc.responses import CLICK, GRID
from framekeep.env_adapters.arc.rules import PALETTE
from framekeep.shared.game import Action, Frame

type Cell = tuple[int, int]
"""A column and a row of the board, or a step between two cells."""

CELLS = 8
TILE = 7
LEFT, TOP = 4, 6
KEYS = {"ACTION1": (0, -1), "ACTION2": (0, 1), "ACTION3": (-1, 0), "ACTION4": (1, 0)}
KEY_MOVES = tuple(Action(name) for name in KEYS)

CLEAR = 255
"""Stands for a transparent pixel."""
COLOURS = {colour.name: index for index, colour in enumerate(PALETTE)}


def read_map(text: str) -> dict[Cell, str]:
    """The symbol in each cell of a map whose rows are separated by white space."""
    return {(x, y): symbol for y, row in enumerate(text.split()) for x, symbol in enumerate(row)}


def find(tiles: dict[Cell, str], symbols: str) -> list[Cell]:
    """The cells that hold any of these symbols, in reading order."""
    return [cell for cell, symbol in tiles.items() if symbol in symbols]


def beside(cell: Cell, step: Cell) -> Cell:
    return cell[0] + step[0], cell[1] + step[1]


def click_on(cell: Cell) -> Action:
    """A click on the middle of a cell."""
    x, y = _corner(cell)
    return Action(CLICK, {"x": x + TILE // 2, "y": y + TILE // 2})


def clicked_cell(click: Action) -> Cell:
    """The cell under a click, which may lie off the board."""
    return (click.args["x"] - LEFT) // TILE, (click.args["y"] - TOP) // TILE


def art(rows: str, **colours: str) -> Frame:
    """A tile from rows of letters, each standing for a palette colour. A dot is transparent."""
    index = {".": CLEAR} | {letter: COLOURS[name] for letter, name in colours.items()}
    return np.array([[index[letter] for letter in row] for row in rows.split()], dtype=np.uint8)


def empty_board(floor: str, rim: str) -> Frame:
    """A frame that shows the bare board."""
    frame = np.full((GRID, GRID), COLOURS["black"], dtype=np.uint8)
    side = CELLS * TILE
    frame[TOP - 1 : TOP + side + 1, LEFT - 1 : LEFT + side + 1] = COLOURS[rim]
    frame[TOP : TOP + side, LEFT : LEFT + side] = COLOURS[floor]
    return frame


def stamp(frame: Frame, cell: Cell, tile: Frame) -> None:
    """Draw a tile over a cell."""
    draw_at(frame, *_corner(cell), tile)


def draw_at(canvas: Frame, x: int, y: int, picture: Frame) -> None:
    """Draw a picture that lies wholly on the canvas, but for its CLEAR pixels."""
    height, width = picture.shape
    np.copyto(canvas[y : y + height, x : x + width], picture, where=picture != CLEAR)


def draw_progress(frame: Frame, level: int, levels: int) -> None:
    """Draw a mark for each level above the board: done, being played, or still to come."""
    for index in range(levels):
        colour = "green" if index < level else "white" if index == level else "charcoal"
        x = LEFT - 1 + 5 * index
        frame[2:4, x : x + 4] = COLOURS[colour]


def _corner(cell: Cell) -> tuple[int, int]:
    return LEFT + cell[0] * TILE, TOP + cell[1] * TILE
