import hashlib
import itertools
from functools import cache

import numpy as np
import pytest

from framekeep.env_adapters.demo.board import CLEAR, COLOURS
from framekeep.env_adapters.demo.puzzle import BreadthFirstSearch
from framekeep.env_adapters.novel import VERSION, art, generate
from framekeep.env_adapters.novel.board import PIT, WALL, cell_at, find_all
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.layout import Terrain
from framekeep.env_adapters.novel.level import Level
from framekeep.env_adapters.novel.look import Look
from framekeep.env_adapters.novel.mechanics import GOALS, MOVEMENTS, OTHERS
from framekeep.env_adapters.novel.mechanics.clicks import Code, Swap
from framekeep.env_adapters.novel.mechanics.goals import Reach
from framekeep.env_adapters.novel.mechanics.movement import Rook, Stride
from framekeep.env_adapters.novel.mechanics.movers import Spikes
from framekeep.env_adapters.novel.mechanics.objects import Bombs, Keys, Portals, Switch, Weights
from framekeep.env_adapters.novel.mechanics.seals import Combination, Snares
from framekeep.env_adapters.novel.mechanics.states import Badge, Chimes, Ford, Tiles, Toll
from framekeep.env_adapters.novel.rules import Referee, draw_rules, make_rules
from framekeep.env_adapters.novel.screen import ScreenLayout, Viewport
from framekeep.shared.game import Action, State

SCREEN = ScreenLayout(7, True, (50, 50))
CASES = [
    *((movement, (Keys,), Reach) for movement in MOVEMENTS),
    *((Stride, (other,), Reach) for other in OTHERS),
    *((Stride, (Portals,), goal) for goal in GOALS[1:]),
    (Stride, (Portals,), Reach, Combination),
]
each_case = pytest.mark.parametrize(
    "case", CASES, ids=lambda case: "-".join(k.name() for k in [case[0], *case[1], *case[2:]])
)


@cache
def level_of(movement, others, goal, seal=Snares, scrolls=False):
    """The first level that passes the proofs, and its rules."""
    dice = Dice("test")
    rules = make_rules(dice, movement, others, goal, seal)
    designer = generate.Designer(dice, rules, SCREEN, Terrain("box", "rocks", False), scrolls)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generate, "CHOICE_WORK", 0)
        design = designer.level(rules.others)
    return Level(design, rules, Look(dice, rules.pieces.sprites, SCREEN.tile)), rules


def states_along(level, actions):
    return list(
        itertools.accumulate(actions, lambda s, a: level.play(s, a)[-1], initial=level.start)
    )


def same_picture(level, one, other):
    return np.array_equal(*(level.draw(level.start._replace(board=b)) for b in (one, other)))


@each_case
def test_a_mechanic_makes_a_level_that_needs_it(case):
    level, rules = level_of(*case)
    design, [mechanic] = level.design, rules.others
    assert level.outcome(states_along(level, level.solution)[-1]) is State.WIN
    if not mechanic.hinders:
        search = BreadthFirstSearch(design.start, Referee(rules, [], design.view).steps)
        assert all(board.outcome is not State.WIN for _, board in search.states())


@each_case
def test_every_effect_shows(case):
    level, rules = level_of(*case)
    referee = Referee(rules, rules.others, level.design.view)
    for state in states_along(level, level.solution)[:-1:2]:
        for move, after in referee.steps(state.board):
            film = level.play(state, level.action(state.board, move))
            assert film[-1].board == after
            assert after == state.board or not same_picture(level, state.board, after)


def test_no_mechanic_changes_within_a_version():
    digest = hashlib.sha256()
    for case in CASES:
        level, _ = level_of(*case)
        for state in states_along(level, level.solution):
            digest.update(level.draw(state).tobytes())
    assert digest.hexdigest()[:16] == {"2.40": "b75e38fd8e45da22"}[VERSION]


def test_the_ford_shows_only_in_the_animation():
    level, rules = level_of(Stride, (Ford,), Reach)
    [ford] = rules.others
    states = states_along(level, level.solution)
    turn = next(n for n, state in enumerate(states) if ford.ford in state.board.ground)
    board = states[turn].board
    pits_alone = board._replace(ground=board.ground.replace(bytes([ford.ford]), bytes([PIT])))
    assert same_picture(level, board, pits_alone)
    film = level.play(states[turn - 1], level.solution[turn - 1])
    assert any(frame.board.things[board.ground.index(ford.ford)] for frame in film)


def test_chimes_flash_in_the_order_in_which_they_must_be_rung():
    level, rules = level_of(Stride, (Chimes,), Reach)
    [chimes] = rules.others
    frames = [
        frame.board
        for state, action in zip(states_along(level, level.solution), level.solution, strict=False)
        for frame in level.play(state, action)
    ]
    flashed = dict.fromkeys(c for board in frames for c in find_all(board.things, chimes.rung[0]))
    assert list(flashed) == [frames[-1].ground.index(rung) for rung in chimes.rung]


def test_the_code_is_shown_only_by_the_level_that_teaches_it():
    for others, shown in [((Code,), 3), ((Code, Portals), 0)]:
        level, rules = level_of(Stride, others, Reach)
        assert len(find_all(level.design.start.ground, *rules.others[0].signs)) == shown


def test_the_cells_that_move_the_hero_are_marked_only_after_a_click_that_missed():
    level, _ = level_of(Rook, (Keys,), Reach)
    [missed] = level.play(level.start, Action("ACTION6", {"x": 0, "y": 0}))
    assert not np.array_equal(level.draw(missed), level.draw(missed._replace(missed=False)))
    assert not any(state.missed for state in [level.start, *level.play(missed, level.solution[0])])


def test_clicks_follow_a_board_that_scrolls():
    level, _ = level_of(Rook, (Swap, Keys), Reach, scrolls=True)
    states = states_along(level, level.solution)
    assert len({level.design.view.origin(state.board.hero) for state in states}) > 1
    assert level.outcome(states[-1]) is State.WIN


@pytest.mark.parametrize("tile", [5, 6, 7, 8])
def test_a_cell_can_be_clicked_exactly_if_it_is_in_view(tile):
    view = Viewport(ScreenLayout(tile, tile % 2 == 0, (40, 60)), (14, 8))
    cells = [cell_at(column, row) for column in range(1, 15) for row in range(1, 9)]
    for hero in cells[::37]:
        seen = {view.cell(hero, x, y) for x in range(64) for y in range(64)}
        assert hero in seen
        for cell in cells:
            point = view.point(hero, cell)
            assert view.cell(hero, *point) == cell if point else cell not in seen


@pytest.mark.parametrize(
    "others", [None, (Toll, Spikes, Bombs, Badge), (Switch, Weights, Tiles, Code)]
)
def test_pieces_look_alike_only_where_their_sprites_are_equal(others):
    schemes = set()
    for number in range(200):
        dice = Dice(f"{number}")
        rules = make_rules(dice, Stride, others, Reach) if others else draw_rules(dice)
        sprites = list(dict.fromkeys(rules.pieces.sprites[WALL + 1 :]))
        look = Look(Dice(f"{number} look"), sprites, 5 + number % 4)
        floor = COLOURS[look.scheme.floor]
        pictures = [np.where(p == CLEAR, floor, p) for p in map(look.picture, sprites)]
        lookalikes = {}
        for sprite, picture in zip(sprites, pictures, strict=True):
            assert (picture != floor).any()
            assert lookalikes.setdefault(picture.tobytes(), sprite) == sprite
        schemes.add(look.scheme)
    assert schemes == set(art.SCHEMES)


def test_no_wall_has_the_colour_of_the_floor():
    assert [s for s in art.SCHEMES if s.floor in (s.wall, s.backdrop, s.backdrop_mark)] == []


def test_drawings_all_differ_and_textures_fill_their_tiles():
    drawings = [*art.ICONS.values(), *art.TEXTURES.values()]
    assert len(set(drawings)) == len(drawings)
    assert "." not in "".join(art.TEXTURES.values())
