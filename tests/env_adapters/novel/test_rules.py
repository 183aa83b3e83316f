"""Rules on small maps, against what their words say."""

import pytest

from framekeep.env_adapters.novel.board import (
    DOWN,
    EMPTY,
    LEFT,
    PIT,
    RIGHT,
    STRIDE,
    UP,
    WALL,
    Board,
    cell_at,
)
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.mechanics import (
    clicks,
    goals,
    movement,
    movers,
    objects,
    seals,
    states,
)
from framekeep.env_adapters.novel.rules import CLICK, KEY, Referee, make_rules
from framekeep.env_adapters.novel.screen import ScreenLayout, Viewport
from framekeep.shared.game import State


class Table:
    """One mechanic on a map, where `@` is the hero, `#` a wall, `~` a pit and `.` floor."""

    def __init__(self, kind, moves=movement.Walk, seal=seals.Snares):
        self.rules = make_rules(Dice("test"), moves, [kind], goals.Reach, seal)
        [self.mechanic] = self.rules.others
        self.referee = Referee(
            self.rules, self.rules.others, Viewport(ScreenLayout(5, True, (0, 0)), (9, 9))
        )

    def lay(self, rows, ground=None, things=None, held=()):
        ground, things = {"#": WALL, "~": PIT, **(ground or {})}, things or {}
        floor, standing = bytearray([WALL] * STRIDE * 8), bytearray(STRIDE * 8)
        for row, line in enumerate(rows.split(), 1):
            for column, symbol in enumerate(line, 1):
                cell = cell_at(column, row)
                floor[cell], standing[cell] = ground.get(symbol, EMPTY), things.get(symbol, EMPTY)
                if symbol == "@":
                    hero = cell
        self.start = Board(
            bytes(floor), bytes(standing), bytes(held), hero, self.rules.movement.facing
        )

    def after(self, *moves):
        board = self.start
        for move in moves:
            click = isinstance(move, tuple)
            board = self.referee.play(board, (CLICK, cell_at(*move)) if click else (KEY, move))
        return board


@pytest.mark.parametrize(
    ("moves", "keys", "place"),
    [
        (movement.Walk, [RIGHT], (2, 1)),
        (movement.Slide, [RIGHT], (4, 1)),
        (movement.Steer, [RIGHT, UP, RIGHT, DOWN], (3, 1)),
        (movement.Fling, [(1, 2)], (1, 3)),
        (movement.King, [(2, 2)], (2, 2)),
    ],
)
def test_where_a_movement_ends(moves, keys, place):
    table = Table(objects.Magnet, moves)
    table.lay("@... .... ....")
    assert table.after(*keys).hero == cell_at(*place)


def test_a_pit_loses_until_a_crate_fills_it():
    table = Table(objects.Crates)
    table.lay("@c~. ~###", things={"c": table.mechanic.crate})
    assert table.after(DOWN).outcome is State.GAME_OVER
    board = table.after(RIGHT, RIGHT, RIGHT)
    assert (board.hero, board.outcome) == (cell_at(4, 1), State.PLAYING)


def test_a_door_shuts_when_its_plate_is_left():
    table = Table(objects.Weights)
    weights = table.mechanic
    table.lay("@p.d", ground={"p": weights.plate, "d": weights.door})
    assert weights.doorway in table.after(RIGHT).ground
    assert table.after(RIGHT, RIGHT, RIGHT).hero == cell_at(3, 1)


def test_a_lock_takes_only_its_own_key():
    table = Table(objects.Keys)
    (own, other), lock = table.mechanic.keys, table.mechanic.locks[0]
    table.lay("a@bl", ground={"a": own, "b": other, "l": lock}, held=[EMPTY])
    assert table.after(RIGHT, RIGHT).hero == cell_at(3, 1)
    table.lay("b@al", ground={"a": own, "b": other, "l": lock}, held=[EMPTY])
    assert table.after(LEFT, RIGHT, RIGHT, RIGHT).hero == cell_at(4, 1)


def test_a_bomb_clears_rubble_and_catches_a_hero_who_stays():
    table = Table(objects.Bombs)
    bombs = table.mechanic
    table.lay("@b.r", ground={"r": bombs.rubble}, things={"b": bombs.bomb})
    fuse = len(bombs.lit) - 1
    assert bombs.rubble in table.after(RIGHT, *[LEFT] * (fuse - 1)).ground
    fled = table.after(RIGHT, *[LEFT] * fuse)
    assert (bombs.rubble in fled.ground, fled.outcome) == (False, State.PLAYING)
    assert table.after(RIGHT, *[UP] * fuse).outcome is State.GAME_OVER


def test_the_ferry_carries_the_hero_and_turns_at_the_end():
    table = Table(movers.Ferry)
    table.lay("@## f~~ ##.", ground={"f": table.mechanic.ferries[RIGHT]})
    board = table.after(DOWN, UP, UP, DOWN)
    assert (board.hero, board.outcome) == (cell_at(3, 3), State.PLAYING)
    assert board.ground[cell_at(2, 2)] == table.mechanic.ferries[LEFT]


def test_a_guard_cannot_be_passed_in_a_corridor():
    table = Table(movers.Patrols)
    for rows in ("@g.", "@.g"):
        table.lay(rows, things={"g": table.mechanic.guards[LEFT]})
        assert table.after(RIGHT).outcome is State.GAME_OVER


def test_the_toll_is_exact():
    table = Table(states.Toll)
    toll = table.mechanic
    ground = {"1": toll.coins[1], "2": toll.coins[2], "g": toll.gates[2]}
    table.lay("1@2g", ground=ground, held=[toll.coins[0]])
    assert table.after(RIGHT, RIGHT).hero == cell_at(4, 1)
    assert table.after(LEFT, RIGHT, RIGHT, RIGHT).hero == cell_at(3, 1)


def test_the_code_opens_in_the_order_of_its_signs_and_in_no_other():
    table = Table(clicks.Code)
    code = table.mechanic
    table.lay("abcd @x..", ground={**dict(zip("abcd", code.buttons, strict=True)), "x": code.door})
    a, b, c, d = ((column, 1) for column in range(1, 5))
    assert code.doorway in table.after(a, b, c).ground
    assert table.after(a, c) == table.after(a, b, d) == table.start
    sprites = table.rules.pieces.sprites
    shown = [sprites[sign]._replace(boxed=True) for sign in code.signs]
    assert shown == [sprites[button] for button in code.buttons[:3]]


def sealed(seal, rows):
    """A map where `a` to `c` are a level's first pads, `z` the sleeping exit and `h` the start."""
    table = Table(objects.Magnet, seal=seal)
    ground = dict(zip("abc", table.rules.seal.pads[0], strict=False))
    ground["z"] = table.rules.pieces.names.index("sleeping goal")
    table.lay(rows, ground={**ground, "h": getattr(table.rules.seal, "home", EMPTY)})
    return table


def test_the_right_pad_wakes_the_goal_and_a_snare_sends_the_hero_back():
    table = sealed(seals.Snares, "a@z hb#")
    assert table.after(RIGHT).outcome is State.PLAYING
    assert table.after(DOWN) == table.start._replace(hero=cell_at(1, 2))
    assert table.after(LEFT, RIGHT, RIGHT).outcome is State.WIN


def test_a_combination_takes_its_two_pads_in_order_and_a_wrong_one_undoes_it():
    table = sealed(seals.Combination, "a@b cz#")
    assert table.after(LEFT, RIGHT, RIGHT, LEFT, DOWN).outcome is State.WIN
    assert table.after(RIGHT, LEFT, LEFT, RIGHT, DOWN).outcome is State.PLAYING
    assert table.after(LEFT).ground != table.start.ground == table.after(LEFT, DOWN).ground
