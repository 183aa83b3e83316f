"""Glacier: a penguin slides over ice to gather every fish and get home.

On a map, `.` is ice, `#` a rock, `~` water, `*` snow, `x` thin ice, `f` a fish, `H` the igloo and
`P` the penguin.
"""

from functools import cached_property
from typing import NamedTuple

from framekeep.env_adapters.demo import board
from framekeep.env_adapters.demo.board import Cell, art
from framekeep.shared.game import Action, Frame, State

_TILES = {
    ".": art("....... ....... ....... ....... ....... ....... ......w", w="white"),
    "#": art(
        "..www.. .wwwww. .gwgws. ggggsss gggssss ggssssc .ccccc.",
        w="white",
        g="grey",
        s="slate",
        c="charcoal",
    ),
    "~": art(".bbbbb. bbbbbbb bssbbbb bbbbbbb bbbbssb bbbbbbb .bbbbb.", b="blue", s="sky"),
    "*": art(".wwwww. wwwwwww wwswwww wwwwwww wwwwsww wwwwwww .wwwww.", w="white", s="silver"),
    "x": art(".b..... ..b..b. ..bbb.. .b..b.. b...b.. ...b.bb ...b...", b="blue"),
}
_FISH = art(
    "....... ..oo... .oooo.r okooorr .oooo.r ..oo... .......", o="orange", r="red", k="black"
)
_IGLOO = "..mmm.. .mpppm. mpppppm mppdppm mpdddpm mpdddpm mmdddmm"
_SHUT = art(_IGLOO, m="magenta", p="pink", d="maroon")
_OPEN = art(_IGLOO, m="magenta", p="pink", d="yellow")
_PENGUIN = art(
    "..kkk.. .kwkwk. .kkokk. kkwwwkk kkwwwkk .kwwwk. .oo.oo.", k="black", w="white", o="orange"
)
_SPLASH = art("w..w..w .w...w. ..kkk.. wkwkwkw ..www.. .w...w. .......", k="black", w="white")


class LakeState(NamedTuple):
    penguin: Cell
    fish: frozenset[Cell]
    holes: frozenset[Cell]


class Lake:
    """A level. The penguin slides until a rock, the shore, snow or the open igloo stops it.

    Thin ice becomes water behind it, and water ends the attempt.
    """

    moves = board.KEY_MOVES

    def __init__(self, text: str) -> None:
        self._tiles = board.read_map(text)
        [penguin] = board.find(self._tiles, "P")
        [self._igloo] = board.find(self._tiles, "H")
        fish, holes = (frozenset(board.find(self._tiles, symbol)) for symbol in "f~")
        self.start = LakeState(penguin, fish, holes)

    def play(self, state: LakeState, action: Action) -> list[LakeState]:
        step = board.KEYS[action.name]
        slide = []
        while self._is_free(ahead := board.beside(state.penguin, step), state):
            broken = {state.penguin} if self._tiles[state.penguin] == "x" else set()
            state = LakeState(ahead, state.fish - {ahead}, state.holes | broken)
            slide.append(state)
            if self._tiles[ahead] == "*" or self.outcome(state) is not State.PLAYING:
                break
        return slide or [state]

    def outcome(self, state: LakeState) -> State:
        if state.penguin in state.holes:
            return State.GAME_OVER
        return State.WIN if state.penguin == self._igloo else State.PLAYING

    def draw(self, state: LakeState) -> Frame:
        frame = self._scenery.copy()
        for cell in state.holes - self.start.holes:
            board.stamp(frame, cell, _TILES["~"])
        for cell in state.fish:
            board.stamp(frame, cell, _FISH)
        board.stamp(frame, self._igloo, _SHUT if state.fish else _OPEN)
        board.stamp(frame, state.penguin, _SPLASH if state.penguin in state.holes else _PENGUIN)
        return frame

    @cached_property
    def _scenery(self) -> Frame:
        frame = board.empty_board("sky", rim="white")
        for cell, symbol in self._tiles.items():
            board.stamp(frame, cell, _TILES.get(symbol, _TILES["."]))
        return frame

    def _is_free(self, cell: Cell, state: LakeState) -> bool:
        if cell == self._igloo:
            return not state.fish
        return self._tiles.get(cell, "#") != "#"


LEVELS = (
    Lake("""
        .#......
        ..H.....
        .P.....f
        ~.......
        ##.#....
        #.......
        #.......
        .....#..
    """),
    Lake("""
        .#..~f..
        .#..#.#P
        #.......
        ........
        #..#...f
        ........
        #.~.H...
        ......~#
    """),
    Lake("""
        #.~~...*
        ........
        P.##....
        .~.##.#.
        ........
        ...f..f.
        .H.#..##
        .*......
    """),
    Lake("""
        ....f#..
        .#..H.*.
        ..#.~#.#
        ...x....
        ~.#..##.
        ...##...
        .xfP....
        ........
    """),
    Lake("""
        xx......
        .....#P.
        f..~##..
        .##~#...
        ..#.#...
        f.#..*.H
        .......#
        ....~...
    """),
)
