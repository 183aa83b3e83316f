"""Fireflies: cross a dark marsh on stones that show only while fireflies hover over them.

The fireflies are gone again by the last frame of the action that wakes them. The later levels
return to earlier marshes, by other ways and with no fireflies left to wake.

On a map, `.` is water, `o` a hidden stone, `x` water over which a red wisp hovers, `=` an island,
`#` reeds and `L` an island with the jar of fireflies. A digit is an island that a level may start
or end on.
"""

from functools import cached_property
from typing import NamedTuple

from framekeep.env_adapters.demo import board
from framekeep.env_adapters.demo.board import Cell, art
from framekeep.shared.game import Action, Frame, State

_WATER = art("....... .cc.... ....... ....... ....cc. ....... .......", c="charcoal")
_REEDS = art(
    ".o...o. .o.o.o. .g.o.g. .g.g.g. .g.g.g. ..ggg.. ccgggcc", o="orange", g="green", c="charcoal"
)
_ISLAND = ".ccccc. ccccccc ccccccc ccccccc ccccccc ccccccc .sssss."
_JAR = art(
    "..sss.. .kkkkk. .kykkk. .kkkyk. .kykkk. .kkkkk. .......", s="silver", k="black", y="yellow"
)
_HOUSE = art(
    "...r... ..rrr.. .rrrrr. rrrrrrr .wwwww. .wykyw. .wwkww.",
    r="red",
    w="white",
    y="yellow",
    k="black",
)
_WALKER = art(
    "..bbb.. .bbbbb. ..kwk.. ..www.. .sssss. ..sss.. ..w.w..",
    b="blue",
    w="white",
    s="sky",
    k="charcoal",
)
_SPLASH = art("s..s..s .s...s. ..bbb.. sbbbbbs .sssss. ....... .......", b="blue", s="sky")
_LIGHTS = {
    "o": art(
        ".y...y. ...y... .ggggg. gsssssg gsssssg .ggggg. .......", y="yellow", s="silver", g="grey"
    ),
    "x": art("....... ...r... ..rr... ..ror.. .roorr. ..rrr.. .......", r="red", o="orange"),
}
# How many cells from the jar the swarm has spread, in each frame of its flight.
_FLIGHT = (1, 2, 3, 4, 5, 6, 7, 4, 2, 0)


class Marsh(NamedTuple):
    """A place. Its colour and its islands are the same on every visit."""

    colour: str
    text: str


class MarshState(NamedTuple):
    walker: Cell
    swarm: int = 0


class Crossing:
    """A level: the way from one numbered island of a marsh to another. Water ends the attempt."""

    moves = board.KEY_MOVES

    def __init__(self, marsh: Marsh, start: str, home: str, *, jar: bool) -> None:
        self._tiles = board.read_map(marsh.text if jar else marsh.text.replace("L", "="))
        self._colour = marsh.colour
        [walker] = board.find(self._tiles, start)
        [self._home] = board.find(self._tiles, home)
        self.start = MarshState(walker)

    def play(self, state: MarshState, action: Action) -> list[MarshState]:
        ahead = board.beside(state.walker, board.KEYS[action.name])
        symbol = self._tiles.get(ahead, "#")
        if symbol == "#":
            return [state]
        if symbol == "L":
            return [MarshState(ahead, swarm) for swarm in _FLIGHT]
        return [MarshState(ahead)]

    def outcome(self, state: MarshState) -> State:
        if self._tiles[state.walker] in ".x":
            return State.GAME_OVER
        return State.WIN if state.walker == self._home else State.PLAYING

    def draw(self, state: MarshState) -> Frame:
        frame = self._scenery.copy()
        for cell in board.find(self._tiles, "ox"):
            if state.swarm and _distance(cell, state.walker) <= state.swarm:
                board.stamp(frame, cell, _LIGHTS[self._tiles[cell]])
        sunk = self.outcome(state) is State.GAME_OVER
        board.stamp(frame, state.walker, _SPLASH if sunk else _WALKER)
        return frame

    @cached_property
    def _scenery(self) -> Frame:
        frame = board.empty_board("black", rim=self._colour)
        island = art(_ISLAND, c=self._colour, s="slate")
        tiles = {"#": _REEDS} | dict.fromkeys(".ox", _WATER)
        for cell, symbol in self._tiles.items():
            board.stamp(frame, cell, tiles.get(symbol, island))
        for cell in board.find(self._tiles, "L"):
            board.stamp(frame, cell, _JAR)
        board.stamp(frame, self._home, _HOUSE)
        return frame


def _distance(a: Cell, b: Cell) -> int:
    return max(abs(a[0] - b[0]), abs(a[1] - b[1]))


GREEN = Marsh(
    "green",
    """
    3oo.#oo4
    ..o..o.#
    #.oooo..
    ........
    #..ooo.#
    #.oo.o..
    1Lo..oo2
    ##...#.#
""",
)
PURPLE = Marsh(
    "purple",
    """
    1#.xoo=3
    Lo#xo#x#
    #o.#oo..
    xoo#xo4#
    .#ox#.x.
    #xo=o#.o
    .o#xo2#x
    #=o.x#.#
""",
)
MAROON = Marsh(
    "maroon",
    """
    #o.x.#L1
    .ox#ooo#
    xo.xo#x.
    .=#oo.o.
    #xxo#x=x
    .2oo.#oo
    x#x.oxxo
    #.oo.#.=
""",
)

LEVELS = (
    Crossing(GREEN, "1", "2", jar=True),
    Crossing(PURPLE, "1", "2", jar=True),
    Crossing(MAROON, "1", "2", jar=True),
    Crossing(GREEN, "3", "4", jar=False),
    Crossing(PURPLE, "3", "4", jar=False),
)
