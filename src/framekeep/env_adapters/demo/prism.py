"""Prism: turn mirrors until every gem is lit in its own colour, and keep the light off the bombs.

On a map, `>` is the lamp, `#` a wall and `!` a bomb. `/` and `\\` are mirrors; `(` and `)` are the
same on a shared shaft. `+` is a prism, `g` and `m` are green and magenta filters, and `Y`, `G` and
`M` are yellow, green and magenta gems.
"""

from typing import NamedTuple

import numpy as np

from framekeep.env_adapters.demo import board
from framekeep.env_adapters.demo.board import Cell, art
from framekeep.shared.game import Action, Frame, State

_COLOURS = {"y": "yellow", "g": "green", "m": "magenta"}
_FILTERS, _GEMS, _MIRRORS, _GEARED = "gm", "YGM", "/\\()", "()"

_FLOOR = art("....... ....... ....... ...c... ....... ....... .......", c="charcoal")
_FILTER = "ccccccc c.c.c.c cc...cc c.....c cc...cc c.c.c.c ccccccc"
_FIXTURES = {
    ">": art(
        "sss.... sooow.. sooyyw. sooyyyy sooyyw. sooow.. sss....",
        s="slate",
        o="orange",
        y="yellow",
        w="white",
    ),
    "#": art("sssssss scccccc scccccc scccccc scccccc scccccc scccccc", s="slate", c="charcoal"),
    "!": art(
        "....so. ...s... .rrrrm. rwrrrmm rrrrrmm rrrrmmm .mmmmm.",
        s="silver",
        o="orange",
        r="red",
        m="maroon",
        w="white",
    ),
    "+": art("...w... ..wsw.. .wsssw. wsswssw .wsssw. ..wsw.. ...w...", w="white", s="sky"),
} | {symbol: art(_FILTER, c=_COLOURS[symbol]) for symbol in _FILTERS}
_MIRROR = ".bbbbb. bbbbbwb bbbbwbb bbbwbbb bbwbbbb bwbbbbb .bbbbb."
_PLAIN_MIRROR = art(_MIRROR, b="blue", w="white")
_GEARED_MIRROR = art(_MIRROR, b="purple", w="white")
_DARK_GEM = "....... ..ccc.. .ckkkc. .ckkkc. .ckkkc. ..ccc.. ......."
_LIT_GEM = "c..c..c ..ccc.. .cwwcc. ccwcccc .ccccc. ..ccc.. c..c..c"
_BLAST = art(
    "r..o..r .royor. .oywyo. oywwwyo .oywyo. .royor. r..o..r",
    r="red",
    o="orange",
    y="yellow",
    w="white",
)
# From the middle of a cell to the edge that lies in each direction.
_HALF_BEAMS = {
    (0, -1): "...c... ...c... ...c... ...c... ....... ....... .......",
    (0, 1): "....... ....... ....... ...c... ...c... ...c... ...c...",
    (-1, 0): "....... ....... ....... cccc... ....... ....... .......",
    (1, 0): "....... ....... ....... ...cccc ....... ....... .......",
}
_BEAMS = {
    (side, colour): art(rows, c=colour)
    for side, rows in _HALF_BEAMS.items()
    for colour in _COLOURS.values()
}

type Turned = frozenset[Cell]
"""The mirrors that stand the other way from how the map shows them."""


class Ray(NamedTuple):
    """Light that leaves a cell."""

    cell: Cell
    step: Cell
    colour: str

    @property
    def target(self) -> Cell:
        return board.beside(self.cell, self.step)


class Optics:
    """A level. A click turns a mirror, and all the mirrors on the shared shaft turn together.

    A prism sends light out to both sides, and a filter gives it its own colour.
    """

    start: Turned = frozenset()

    def __init__(self, text: str) -> None:
        self._tiles = board.read_map(text)
        self._mirrors = board.find(self._tiles, _MIRRORS)
        self._geared = frozenset(board.find(self._tiles, _GEARED))
        self._gems = board.find(self._tiles, _GEMS)
        [self._lamp] = board.find(self._tiles, ">")
        self.moves = [board.click_on(cell) for cell in self._mirrors]

    def play(self, state: Turned, action: Action) -> list[Turned]:
        cell = board.clicked_cell(action)
        if cell in self._geared:
            return [state ^ self._geared]
        return [state ^ {cell} if cell in self._mirrors else state]

    def outcome(self, state: Turned) -> State:
        rays = self._rays(state)
        if self._blasts(rays):
            return State.GAME_OVER
        return State.WIN if all(self._is_lit(gem, rays) for gem in self._gems) else State.PLAYING

    def draw(self, state: Turned) -> Frame:
        frame = board.empty_board("black", rim="slate")
        for cell in board.find(self._tiles, "."):
            board.stamp(frame, cell, _FLOOR)
        rays = self._rays(state)
        for ray in rays:
            board.stamp(frame, ray.cell, _BEAMS[ray.step, ray.colour])
            if ray.target in self._tiles:
                board.stamp(frame, ray.target, _BEAMS[(-ray.step[0], -ray.step[1]), ray.colour])
        for cell, symbol in self._tiles.items():
            if symbol != ".":
                board.stamp(frame, cell, self._piece(cell, state, rays))
        for cell in self._blasts(rays):
            board.stamp(frame, cell, _BLAST)
        return frame

    def _piece(self, cell: Cell, state: Turned, rays: list[Ray]) -> Frame:
        symbol = self._tiles[cell]
        if symbol in _MIRRORS:
            mirror = _GEARED_MIRROR if symbol in _GEARED else _PLAIN_MIRROR
            return mirror if self._rises(cell, state) else np.fliplr(mirror)
        if symbol in _GEMS:
            rows = _LIT_GEM if self._is_lit(cell, rays) else _DARK_GEM
            return art(rows, c=_COLOURS[symbol.lower()], w="white", k="black")
        return _FIXTURES[symbol]

    def _rays(self, state: Turned) -> list[Ray]:
        rays = [Ray(self._lamp, (1, 0), "yellow")]
        for ray in rays:  # The list grows as the light spreads.
            rays += [onward for onward in self._onward(ray, state) if onward not in rays]
        return rays

    def _onward(self, ray: Ray, state: Turned) -> list[Ray]:
        """What becomes of a ray in the cell that it enters."""
        cell, (dx, dy) = ray.target, ray.step
        symbol = self._tiles.get(cell, "#")
        if symbol == ".":
            return [Ray(cell, ray.step, ray.colour)]
        if symbol in _FILTERS:
            return [Ray(cell, ray.step, _COLOURS[symbol])]
        if symbol in _MIRRORS:
            return [Ray(cell, (-dy, -dx) if self._rises(cell, state) else (dy, dx), ray.colour)]
        if symbol == "+":
            return [Ray(cell, (dy, dx), ray.colour), Ray(cell, (-dy, -dx), ray.colour)]
        return []

    def _rises(self, mirror: Cell, state: Turned) -> bool:
        """Whether a mirror stands like `/`."""
        return (self._tiles[mirror] in "/(") != (mirror in state)

    def _is_lit(self, gem: Cell, rays: list[Ray]) -> bool:
        colour = _COLOURS[self._tiles[gem].lower()]
        return any(ray.target == gem and ray.colour == colour for ray in rays)

    def _blasts(self, rays: list[Ray]) -> list[Cell]:
        return [ray.target for ray in rays if self._tiles.get(ray.target) == "!"]


LEVELS = (
    Optics(r"""
        ........
        ...#..Y.
        ........
        >../....
        ........
        .../..\.
        ........
        #.....!.
    """),
    Optics(r"""
        ..#.....
        .....#..
        >./..\.G
        ........
        !./g.\..
        ........
        ..#..!..
        ........
    """),
    Optics(r"""
        .Y../..#
        ........
        .\..+...
        ......!.
        >/../m/.
        ........
        .!..#.M.
        ........
    """),
    Optics(r"""
        #..#!...
        >..(../.
        ........
        !..(.g(.
        ........
        ./..\.\.
        ........
        .#..G..#
    """),
    Optics(r"""
        .\.m.M.#
        ........
        .(..+./.
        ........
        >.(..#g.
        ........
        !./.)./G
        ..#...!.
    """),
)
