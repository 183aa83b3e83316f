"""Reports that are true of the pixels must not tell a false story of the game."""

import numpy as np
import pytest

from framekeep import ActionSpec, EnvSpec, Observation
from framekeep.inspect_tools.changes import describe
from tests.inspect_tools.report_check import WORDING, check_run
from tests.inspect_tools.test_change_properties import random_run
from tests.inspect_tools.test_changes import BLUE, GREEN, GREY, RED, WHITE, YELLOW, scene
from tests.inspect_tools.test_objects_that_last import block, play, report
from tests.players import playing
from tests.yard import Yard

INKS = {"r": RED, "b": BLUE, "g": GREEN, "y": YELLOW, "w": WHITE, "e": GREY}
FIRE = "brrrb rrrrr rrrrr rrrrr brrrb"
TIMERS = [FIRE, "..bbb b..bb bb.bb bb..b bbb..", ".bbb. bb.bb b...b bb.bb .bbb."]
TIMERS += [".bbb. bbbbb bb.bb bbbbb .bbb."]


def figure(rows, x, y):
    """Blocks for `scene`, from rows of letters that name colours."""
    return [
        (INKS[ink], x + across, y + down, 1, 1)
        for down, row in enumerate(rows.split())
        for across, ink in enumerate(row)
        if ink != "."
    ]


def test_a_blocked_step_is_told_though_something_else_changed():
    turns = [scene(block(RED, x)) for x in (10, 14)]
    turns.append(scene(block(RED, 14), block(GREEN, 40)))
    assert report(*turns, actions="RR") == "red did not move; green 4x4 at 40,10 appeared"
    assert report(*turns, actions="RX") == "green 4x4 at 40,10 appeared"


def test_a_thing_drawn_over_another_has_not_recoloured_it():
    fire = figure("brrrrrb rrrrrrr rrbbbrr rrrrrrr brrrrrb", 14, 10)
    before = scene(*fire, *figure("rrrr rbbr rrrr", 10, 11))
    after = scene(*fire, *figure("ee.ee .eee. ee.ee", 15, 11))
    assert set(report(before, after).split("; ")) == {
        "grey 5x3 at 15,11 appeared over red/blue",
        "red/blue 4x3 at 10,11 vanished",
    }


def test_two_unlike_things_of_one_colour_each_have_their_phrase():
    before, after = (scene(block(RED, x), (RED, x, 30, 6, 6)) for x in (10, 13))
    expected = "red 6x6 moved right 3 to 13,30; red 4x4 moved right 3 to 13,10"
    assert report(before, after) == expected


def test_timers_that_take_one_look_in_turn_have_not_moved():
    places = [(30, 22), (30, 16), (30, 10), (6, 4)]
    turns = [
        scene(*(b for n, at in enumerate(places) for b in figure(TIMERS[(turn - n) % 4], *at)))
        for turn in range(6)
    ]
    assert [move for change in play(*turns) for move in change.moves] == []


def test_a_change_of_main_colour_says_what_was_there_and_what_is():
    before = scene(*figure("yyyy rrrr yyyy yyyy", 10, 10))
    after = scene(*figure("wwww ywwy wwww wwww", 10, 10))
    assert report(before, after) == "yellow/red 4x4 at 10,10 changed to white/yellow"


def test_a_tile_that_loses_its_highlight_has_not_shrunk_its_neighbour():
    glyph = ".w.w. wwwww .www. ww.ww"
    before = scene((RED, 10, 10, 14, 7), *figure(glyph, 11, 11))
    after = scene((RED, 17, 10, 7, 7), *figure(glyph.replace("w", "e"), 11, 11))
    assert "shrank" not in report(before, after)


def note(y):
    """With a blue speck drawn over its stem."""
    return figure("..ggy ..g.g ..b.. ggg.. ggg..", 20, y)


def test_a_speck_over_a_thing_does_not_make_it_two():
    turns = (scene(*note(y), (BLUE, 40, 32, 1, 1), (BLUE, 22, 40 - y, 1, 1)) for y in (10, 14))
    greens = [move for move in play(*turns)[-1].moves if GREEN in move.colours]
    assert [(move.source, move.offset) for move in greens] == [((20, 10, 5, 5), (0, 4))]


def test_a_thing_that_is_pulled_along_has_not_vanished():
    hero = ".bbb. bwbwb bbbbb bbbbb b.b.b"
    text = report(*(scene(*figure(hero, 20, y), *note(y + 7)) for y in (17, 10)))
    assert "green/yellow 5x5 moved up 7 to 20,17" in text
    assert text.count("green") == 1


def flashes(*places):
    return [frame for x in places for frame in (scene(), scene(block(YELLOW, x)))] + [scene()]


def test_flashes_in_separate_places_are_told_in_order():
    told = "no lasting change; animation f1,3,5 showed yellow at 30,10 then 10,10 then 30,10"
    assert report(scene(), flashes(30, 10, 30)) == told
    assert "animation f1 showed" in report(scene(), flashes(30, 30, 30))
    assert "animation f1 showed" in report(scene(), flashes(30, 32, 34))


class Chimes:
    """Each flash alone is too small to be worth a picture."""

    spec = EnvSpec("Listen.", [ActionSpec("RING")], Yard.spec.palette)

    def reset(self, seed):
        return Observation([np.zeros((64, 64), np.uint8)])

    def step(self, action):
        return Observation([np.pad(frame, ((0, 16), (0, 0))) for frame in flashes(30, 10, 50)])


def test_a_new_sequence_of_flashes_comes_as_one_sheet(tmp_path):
    with playing(f"py:{__name__}:Chimes", tmp_path) as player:
        text = player.play(action="RING").text
    assert "Seen only during the animation:\n[t1 f1 to t1 f5]" in text


def test_no_new_kind_of_change_is_left_out():
    before = scene(*((colour, 8 * colour, 2, 2, 3) for colour in range(1, 7)))
    after = scene(*((colour, 8 * colour, 40, 5, 1) for colour in range(1, 7)))
    text = report(before, after, brief=True)
    assert (text.count("vanished"), text.count("appeared")) == (6, 6)


def test_faint_changes_beside_a_scroll_are_accounted_for():
    assert any(change.scroll for change in check_run(random_run(212, True)))


def test_a_bar_whose_rows_take_turns_is_one_counter():
    turns = [scene((YELLOW, 20, 0, 44, 2)) for _ in range(10)]
    for spent, frame in enumerate(turns):
        frame[1, 20 : 20 + (spent + 1) // 2] = frame[0, 20 : 20 + spent // 2] = GREY
    for change in play(*turns)[3:]:
        assert [counter.box for counter in change.counters] == [(20, 0, 44, 2)]
        assert not change.effective
    readings = [describe(change, WORDING) for change in play(*turns)[-2:]]
    assert readings == [f"no change except counter {left}/352" for left in (320, 316)]


def test_a_jump_to_where_the_level_began_is_told_as_one():
    walk = [scene(block(RED, x)) for x in (10, 14, 18, 22, 10, 14)]
    assert report(*walk[:5], actions="RRRR") == (
        "red 4x4 jumped left 12, back to its start at 10,10; same as t0"
    )
    changes = play(*walk, actions="RRRRR")
    assert [len(change.back_at_start) for change in changes[-3:]] == [0, 1, 0]
    assert changes[-1].moves[0].answers


def test_walking_or_sliding_back_to_the_start_is_no_jump():
    for places, actions in ((10, 14, 18, 14, 10), "RRLL"), ((10, 18, 30, 26, 10), "RRLL"):
        changes = play(*(scene(block(RED, x)) for x in places), actions=actions)
        assert changes[-1].moves and not changes[-1].back_at_start


def test_a_raft_moves_and_not_the_water_that_it_uncovers():
    water, raft = "rbrb brbr rbrb brbr", "ryyr yyyy yyyy ryyr"
    turns = [
        scene(*(b for y in range(10, 34, 4) for b in figure(raft if y == at else water, 20, y)))
        for at in (10, 14, 18, 22, 18, 14, 10)
    ]
    moves = [move for change in play(*turns) for move in change.moves]
    assert [move.target for move in moves] == [(20, y, 4, 4) for y in (14, 18, 22, 18, 14, 10)]
    assert all(move.colours[0] == YELLOW for move in moves)


def test_tiles_that_toggle_their_colour_have_not_moved():
    def column(inks):
        tiles = (figure("x..x xxxx xxxx xxxx".replace("x", ink), 20, 8 + 4 * n) for n, ink in inks)
        return scene(*(dot for tile in tiles for dot in tile))

    assert not play(column(enumerate("yryy")), column(enumerate("yyrr")))[-1].moves


def test_traps_in_a_row_that_cycle_have_not_moved():
    looks = ["rrrrr rbrbr rrrrr rbrbr rrrrr", ".rrr. rr.rr r...r rr.rr .rrr."]
    looks.append(".rrr. rrrrr rr.rr rrrrr .rrr.")
    places = [(30, 22), (30, 16), (30, 10), (6, 4)]
    turns = [
        scene(*(b for n, at in enumerate(places) for b in figure(looks[(turn - n) % 3], *at)))
        for turn in range(6)
    ]
    assert [move for change in play(*turns) for move in change.moves] == []


HERO, CUP = ".bbb. bwbwb bbbbb bbbbb b.b.b", "yyyyy .yyy. ..y.. ..y.. .yyy."


def test_a_pickup_that_shows_in_a_corner_has_not_moved_there():
    before = scene(*figure(HERO, 10, 10), *figure(CUP, 16, 10))
    for slot in [], [(GREEN, 49, 39, 7, 7)]:
        after = scene(*figure(HERO, 16, 10), *slot, *figure(CUP, 50, 40))
        assert [move.offset for move in play(before, after)[-1].moves] == [(6, 0)]


def test_two_things_that_swap_places_have_both_moved():
    before = scene((RED, 9, 9, 7, 7), *figure(CUP, 10, 10), *figure(HERO, 31, 24))
    after = scene((RED, 30, 23, 7, 7), *figure(CUP, 31, 24), *figure(HERO, 10, 10))
    assert {move.offset for move in play(before, after)[-1].moves} == {(21, 14), (-21, -14)}


def test_parts_that_go_together_within_one_step_are_one_thing():
    turns = (scene(block(RED, x), (BLUE, x, 15, 4, 1)) for x in (10, 17))
    assert report(*turns) == "red/blue 4x6 moved right 7 to 17,10"


def test_a_figure_within_a_frame_appears_as_one():
    framed = figure("wwwww w...w w.r.w w...w wwwww", 10, 10)
    assert report(scene(), scene(*framed)) == "white/red 5x5 at 10,10 appeared"


def test_a_quarter_turn_that_fits_either_way_has_no_direction():
    before, after = scene((RED, 10, 13, 8, 2)), scene((RED, 13, 10, 2, 8))
    assert "rotated 90" in report(before, after)


def test_a_flash_on_a_few_uses_of_an_action_is_always_told():
    flashing = [False, True, False, True, True, False, True]
    turns = [
        [scene(block(RED, 4 * n, 30), block(YELLOW, 50))] * flash + [scene(block(RED, 4 * n, 30))]
        for n, flash in enumerate(flashing)
    ]
    assert [bool(change.transient) for change in play(*turns, actions="R" * 6)] == flashing


def test_a_change_that_comes_seldom_is_not_left_out_behind_the_usual_ones():
    def turn(n):
        walkers = [(colour, 8 * colour + n % 2, 2, 2, colour + 1) for colour in range(1, 7)]
        return scene(
            *walkers, *([] if n >= 20 else [block(RED, 40, 30)]), (RED, 9, 30, 4 * (n < 1), 4)
        )

    assert "red 4x4 at 40,30 vanished" in report(*map(turn, range(21)), brief=True)


def test_a_thing_with_a_lookalike_is_not_said_to_have_stayed():
    turns = [scene(block(RED, x), block(RED, 30, 30)) for x in (10, 14)]
    turns.append(scene(block(RED, 14), block(RED, 30, 30), block(GREEN, 40)))
    assert "did not move" not in report(*turns, actions="RR")


def test_clusters_of_fragments_far_apart_each_have_a_box():
    specks = [(1 + n % 4, 2 * (n % 7) + 40 * (n // 7), 5 + 30 * (n // 7), 1, 1) for n in range(14)]
    boxes = [patch.boxes for patch in play(scene(), scene(*specks))[-1].account.patches]
    assert sorted(boxes) == [((0, 5, 13, 1),), ((40, 35, 13, 1),)]


def test_a_thing_that_comes_out_where_it_went_under_has_not_stayed():
    turns = (scene(block(BLUE, x), block(GREEN, 18)) for x in (14, 10, 14, 18, 14))
    assert report(*turns, actions="LRRL").startswith("blue 4x4 at 14,10 came out from under")


def test_large_frames_are_read_as_small_ones_are():
    frames = [scene(*figure(HERO, x, 10), *figure(CUP, 30, 30) * (x < 12)) for x in (10, 16)]
    large = [np.pad(frame, (0, 64)) for frame in frames]
    assert report(*large) == report(*frames)
    assert report(*frames) == "blue/white 5x5 moved right 6 to 16,10; yellow 5x5 at 30,30 vanished"


DUCK = ".rr.. wrr.. .rrrr .rrrr ..w.."
PAVING = [(GREY, 0, 0, 64, 48)]
PAVING += [(GREEN, x, y, 5, 5) for x in range(1, 60, 6) for y in range(1, 31, 6)]
PAVING += [(RED, 0, 33, 64, 8), (WHITE, 0, 41, 64, 7)]


@pytest.mark.parametrize("tiles", [1, 2, 5])
@pytest.mark.parametrize("row", [1, 13])
def test_the_tiles_of_a_floor_do_not_move_against_what_crosses_them(tiles, row):
    turns = (scene(*PAVING, *figure(DUCK, x, row)) for x in (1, 7, 7 + 6 * tiles))
    assert report(*turns) == f"red/white 5x5 moved right {6 * tiles} to {7 + 6 * tiles},{row}"


def test_a_floors_tile_does_not_move_when_a_figure_leaves_it_for_another_look():
    before = scene(*PAVING, *figure(DUCK, 13, 13))
    after = scene(*PAVING, *figure("wrwww rr..w wrrrw", 19, 13))
    assert play(before, after)[-1].moves == ()


def test_a_figure_whose_marker_changes_sides_and_hides_its_head_has_moved():
    before = scene(*figure(DUCK, 20, 30), (BLUE, 20, 35, 6, 1))
    rise = [scene(*figure(DUCK, 20, y), (BLUE, 20, y, 6, 1)) for y in (24, 18, 12)]
    assert [m.offset for m in play(before, rise)[-1].moves if RED in m.colours] == [(0, -18)]


def test_a_step_is_told_though_the_figures_marker_changed_sides_like_a_mirror():
    mask = "r.r.r r.r.r rrrrr rwrwr rrrrr"
    before = scene(*figure(mask, 11, 11), (BLUE, 10, 10, 1, 7))
    after = scene(*figure(mask, 18, 11), (BLUE, 23, 10, 1, 7))
    assert "red/white 5x5 moved right 7 to 18,11" in report(before, after)


def test_a_lone_floor_tile_that_a_figure_covers_and_uncovers_has_not_moved():
    ground = [(GREY, 0, 0, 64, 20), (GREEN, 0, 30, 64, 18), (BLUE, 0, 22, 64, 6)]
    ground += [(GREEN, x, 7, 5, 5) for x in (1, 7)]
    turns = (scene(*ground, *figure(DUCK.replace("r", "b"), x, 7)) for x in (1, 7))
    assert report(*turns) == "blue/white 5x5 moved right 6 to 7,7"


def test_a_figure_that_steps_on_to_a_tile_which_lights_up_has_moved():
    before = scene(*figure(DUCK, 10, 10), *figure("ggg g.g ggg", 18, 11))
    after = scene((YELLOW, 16, 9, 7, 7), *figure(DUCK, 17, 10))
    assert "red/white 5x5 moved right 7 to 17,10" in report(before, after)


def test_a_figure_with_like_parts_slides_as_one():
    moth = "rr.rr rrbrr ..b.. rrbrr r...r"
    start, first, *slide = (scene(*figure(moth, 5, y)) for y in (3, 10, 17, 24))
    assert report(start, first, slide, actions="DD") == "red/blue 5x5 moved down 14 to 5,24"


def test_a_thing_whose_colours_appear_elsewhere_is_not_said_to_be_hidden():
    turns = [scene(block(BLUE, x), block(GREEN, 18)) for x in (10, 14)]
    turns.append(scene(block(GREEN, 18), *figure("bbbbb bb.bb bbbbb bbbbb", 40, 30)))
    assert "blue 4x4 at 14,10 vanished" in report(*turns, actions="RR")


def test_an_eye_that_touches_nothing_goes_with_its_figure():
    moon = ".rrr. rr... rr..b rr... .rrr."
    before = scene(*figure("yyy yyy yyy", 12, 11), *figure(moon, 10, 10), (BLUE, 15, 12, 3, 1))
    after = scene(*figure("yyy yyy yyy", 12, 11), *figure(moon, 10, 17), (BLUE, 15, 12, 3, 1))
    assert report(before, after).startswith("red/blue 5x5 moved down 7 to 10,17")


@pytest.mark.parametrize(
    ("slot", "lit"), [([], []), ([(GREY, 20, 38, 9, 9)], [(WHITE, 20, 38, 9, 9)])]
)
def test_an_intricate_pickup_that_is_drawn_again_in_line_has_not_moved(slot, lit):
    turns = [scene((BLUE, x, 10, 5, 5), *figure(DUCK, 22, 10), *slot) for x in (10, 16)]
    turns.append(scene((BLUE, 22, 10, 5, 5), *lit, *figure(DUCK, 22, 40)))
    assert [move.colours for move in play(*turns, actions="RR")[-1].moves] == [(BLUE,)]


def test_one_of_a_dense_crowd_of_like_tiles_moves_over_the_ground_between_them():
    crowd = [(YELLOW, x, y, 5, 5) for x in range(1, 48, 6) for y in range(1, 40, 12)]
    turns = (scene(*crowd, (YELLOW, x, 19, 5, 5)) for x in (7, 13))
    assert report(*turns) == "yellow 5x5 moved right 6 to 13,19"
