"""What a player reads after an action."""

import gc
import tracemalloc

import numpy as np
import pytest

from framekeep.inspect_tools.changes import Box, Counter, Tracker, Wording, describe
from tests.inspect_tools.report_check import check_run

NAMES = ["black", "red", "blue", "green", "yellow", "white", "grey"]
BLACK, RED, BLUE, GREEN, YELLOW, WHITE, GREY = range(7)
WORDING = Wording(box=lambda *box: tuple(8 * n for n in box), colour=NAMES.__getitem__)


def scene(*blocks, spent=None):
    """Each block is (colour, x, y, width, height). `spent` adds a bar along the bottom."""
    frame = np.zeros((48, 64), np.uint8)
    for colour, x, y, width, height in blocks:
        frame[y : y + height, x : x + width] = colour
    if spent is not None:
        frame[-1], frame[-1, :spent] = YELLOW, GREY
    return frame


def hero(x, y):
    return (RED, x, y, 4, 4), (WHITE, x + 1, y, 1, 1)


def play(*turns):
    """A turn is a frame or a list of frames. Every report is checked against the pixels."""
    lists = [turn if isinstance(turn, list) else [turn] for turn in turns]
    return list(check_run((frames, n == 0, False) for n, frames in enumerate(lists)))


def report(*turns, brief=False):
    return describe(play(*turns)[-1], WORDING, brief=brief)


def ticking(count, *blocks):
    return [scene(*blocks, spent=spent) for spent in range(count)]


def test_a_sprite_of_two_colours_is_one_object():
    turns = scene(*hero(10, 10)), scene(*hero(12, 9))
    assert report(*turns) == "red/white 32x32 moved right 16 up 8 to 96,72"
    assert report(*turns, brief=True) == "red/white 32x32 right 16 up 8 to 96,72"


def test_a_sprite_that_turns_as_it_moves():
    turned = scene((RED, 14, 10, 4, 4), (WHITE, 17, 11, 1, 1))
    expected = "red/white 32x32 rotated cw, moved right 32 to 112,80"
    assert report(scene(*hero(10, 10)), turned) == expected


def test_stepping_on_something_is_said():
    before = scene(*hero(10, 10), (GREEN, 15, 11, 2, 2))
    assert report(before, scene(*hero(14, 10))).endswith("to 112,80 covering green")


def test_a_floor_tile_is_not_said_to_move():
    floor = [(GREY, x, y, 4, 4) for x in range(0, 60, 5) for y in (5, 10)]
    before, after = scene(*floor, *hero(10, 10)), scene(*floor, *hero(15, 10))
    assert report(before, after) == "red/white 32x32 moved right 40 to 120,80"


def test_crossing_a_tile_does_not_mirror_it():
    before, after = (scene((GREY, 8, 8, 4, 8), (GREEN, x, 10, 2, 2)) for x in (8, 10))
    assert report(before, after) == "green 16x16 moved right 16 to 80,80"


def test_a_move_behind_something():
    post = (GREEN, 19, 0, 3, 30)
    before, after = scene((BLUE, 10, 10, 8, 4), post), scene((BLUE, 13, 10, 8, 4), post)
    assert report(before, after) == "partly hidden blue 64x32 moved right 24 to 104,80"


def test_lookalikes_that_move_together_share_a_phrase():
    before, after = (scene((BLUE, 5, y, 3, 3), (BLUE, 30, y, 3, 3)) for y in (5, 8))
    assert report(before, after) == "blue 24x24 moved down 24 to 40,64 and 240,64"


def test_shapes_that_exchange_colours_have_not_moved():
    before = scene((RED, 5, 5, 6, 2), (BLUE, 20, 9, 6, 2))
    after = scene((BLUE, 5, 5, 6, 2), (RED, 20, 9, 6, 2))
    expected = "red 48x16 at 40,40 and blue 48x16 at 160,72 swapped colours"
    assert report(before, after) == expected


def test_appearing_vanishing_and_growing():
    bar = (BLUE, 5, 5, 6, 2)
    assert report(scene(), scene(bar)) == "blue 48x16 at 40,40 appeared"
    assert report(scene(bar), scene()) == "blue 48x16 at 40,40 vanished"
    assert (
        report(scene(bar), scene((BLUE, 5, 5, 8, 2)))
        == "blue 48x16 at 40,40 grew to 64x16 at 40,40"
    )


def test_a_scroll():
    world = np.random.default_rng(0).integers(0, 4, (20, 20), np.uint8).repeat(4, 0).repeat(4, 1)
    assert report(world[:48, :64], world[6:54, :64]) == "scene shifted up 48"


def test_what_does_not_fit_is_counted():
    pairs = [(old, new) for old in (1, 2, 3) for new in (4, 5, 6)]
    before, after = (
        scene(*((pair[end], 6 * n, 5, 2, 10 - n) for n, pair in enumerate(pairs))) for end in (0, 1)
    )
    turns = before, after, before, after
    assert report(*turns).endswith("; 4 more within 160x40 at 240,40; same as t1")
    assert report(*turns, brief=True).endswith("; 7 more within 304x64 at 96,40; same as t1")


def test_one_fact_is_never_left_out_alone():
    after = scene((RED, 5, 5, 4, 4), (BLUE, 15, 5, 3, 3), (GREEN, 25, 5, 2, 2))
    assert report(scene(), after, brief=True).endswith("; green 16x16 at 200,40 appeared")


def test_a_change_that_shatters_is_one_box():
    specks = [(1 + n % 4, 4 * n, 5 + n % 3, 1, 1) for n in range(14)]
    assert report(scene(), scene(*specks)) == "black 424x24 at 0,40 changed to red/blue/green+"


def test_a_move_and_a_rare_colour_come_before_large_areas():
    before = scene(*hero(2, 2), (GREY, 0, 30, 64, 18), (GREEN, 40, 2, 3, 3))
    after = scene(*hero(6, 2), (GREY, 0, 29, 64, 19), (BLUE, 40, 2, 3, 3))
    assert report(before, after).split("; ") == [
        "red/white 32x32 moved right 32 to 48,16",
        "green 24x24 at 320,16 became blue",
        "grey 512x144 at 0,240 grew to 512x152 at 0,232",
    ]


def test_a_shape_that_changes_colour_is_told_apart_from_what_it_touches():
    before, after = scene((GREY, 10, 10, 3, 8)), scene((RED, 10, 10, 3, 8), (WHITE, 13, 12, 1, 4))
    assert report(before, after).startswith("grey 24x64 at 80,80 became red; ")


def test_a_line_that_a_sprite_runs_along_has_not_moved():
    line = (BLUE, 0, 11, 63, 2)
    before, after = (scene(line, *hero(x, 10)) for x in (31, 28))
    assert report(before, after) == "red/white 32x32 moved left 24 to 224,80"


def test_a_line_that_goes_behind_posts_is_accounted_for_whole():
    posts = (GREEN, 14, 13, 4, 3), (GREEN, 26, 13, 4, 3), (GREEN, 38, 13, 4, 3), (RED, 50, 5, 3, 30)
    before, after = (scene((BLUE, 0, y, 64, 3), *posts) for y in (16, 13))
    moves = play(before, after)[-1].moves
    assert {move.offset for move in moves} == {(0, -3)}
    assert sum(move.size for move in moves) == 61 * 3


def test_the_floor_is_not_said_to_be_covered():
    floor = (GREY, 14, 0, 50, 48)
    before, after = scene(floor, *hero(10, 10)), scene(floor, *hero(14, 10))
    assert report(before, after) == "red/white 32x32 moved right 32 to 112,80"


def test_noise_degrades_to_a_box():
    frames = np.random.default_rng(0).integers(0, 256, (2, 720, 1280, 3), np.uint8)
    assert report(*frames) == "10240x5760 at 0,0 changed"


def test_rgb_colours_are_packed():
    after = np.zeros((9, 9, 3), np.uint8)
    after[2:4, 2:4] = 0x12, 0x34, 0x56
    assert play(np.zeros_like(after), after)[-1].account.patches[0].new == (0x123456,)


def test_a_counter_is_an_ordinary_change_until_recognised_and_then_listed_apart():
    changes = play(*ticking(5))[1:]
    assert [describe(change, WORDING) for change in changes] == [
        "yellow 8x8 at 0,376 became grey",
        "yellow 8x8 at 8,376 became grey",
        "no change except counter 488/512 (the yellow strip 512x8 at 0,376 that turns grey)",
        "no change except counter 480/512",
    ]
    assert [change.effective for change in changes] == [True, True, False, False]
    assert changes[-1].counters == (Counter(Box(0, 47, 64, 1), YELLOW, GREY),)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_counter_on_any_side(quarter_turns):
    frames = [np.rot90(frame, quarter_turns) for frame in ticking(5)]
    assert report(*frames) == "no change except counter 480/512"


def test_things_that_grow_or_walk_are_not_counters():
    growing = [scene((BLUE, 5, 20, length, 1)) for length in range(1, 9)]
    walking = [scene((BLUE, x, 47, 1, 1)) for x in range(9)]
    for changes in (play(*growing), play(*walking)):
        assert all(change.effective and not change.counters for change in changes)


def test_a_refill_or_another_colour_on_the_strip_is_an_effect():
    assert play(*ticking(6), scene(spent=0))[-1].effective
    assert report(*ticking(6), scene(spent=0)) == "no change except counter refilled to 512/512"
    marked = scene(spent=6)
    marked[-1, 30] = RED
    assert play(*ticking(6), marked)[-1].effective


def test_a_brief_report_gives_the_counter_only_where_it_is_news():
    walk = [scene(*hero(4 * n, 10), spent=spent) for n, spent in enumerate([0, 1, 2, 3, 4, 0])]
    *_, known, ticked, refilled = (describe(c, WORDING, brief=True) for c in play(*walk))
    assert known.endswith("; counter 488 (the yellow strip 512x8 at 0,376 that turns grey)")
    assert ticked == "red/white 32x32 right 32 to 128,80"
    assert refilled.endswith("; counter refilled to 512")


def test_on_a_new_level_a_counter_must_tick_once_to_be_trusted():
    turns = [([frame], n in (0, 5), False) for n, frame in enumerate(ticking(5) + ticking(2))]
    *_, opening, first_step = check_run(turns)
    assert (describe(opening, WORDING), opening.effective, opening.counters) == ("", True, ())
    assert first_step.ticked
    assert not first_step.effective


def test_a_state_that_returns_is_named_even_from_before_the_counter_was_known():
    frames = [scene(*hero(x, 10), spent=n) for n, x in enumerate([10, 14, 18, 14, 10])]
    assert report(*frames).endswith("; same as t0 except counter 480/512")
    assert report(scene(*hero(1, 1)), scene(), scene(*hero(1, 1))).endswith("; same as t0")


def test_a_restart_needs_no_list_of_changes():
    frames = [scene(*hero(x, 10)) for x in (10, 14, 18, 10)]
    *_, change = check_run(([frame], n == 0, n == 3) for n, frame in enumerate(frames))
    assert describe(change, WORDING) == "same as t0"


def test_frames_are_compared_apart_from_the_counter():
    tracker = Tracker()
    for turn, frame in enumerate(ticking(5)):
        tracker.observe(turn, [frame], new_level=turn == 0)
    assert tracker.same_picture(scene(spent=1), scene(spent=30))
    assert not tracker.same_picture(scene(spent=1), scene(*hero(1, 1), spent=1))
    assert not tracker.same_picture(scene(), scene()[1:])


def test_something_seen_only_in_the_animation_is_an_effect():
    flash = [scene((GREEN, 5, 5, side, side)) for side in (1, 3, 2)]
    change = play(scene(), [*flash, scene()])[-1]
    assert change.effective
    expected = "no lasting change; animation f1 showed green in 24x24 at 40,40"
    assert describe(change, WORDING) == expected


def test_an_animation_of_many_colours_names_the_most_used():
    flash = scene(*((colour, 5, 3 * colour, 20 - colour, 3) for colour in range(1, 7)))
    assert report(scene(), [flash, scene()]).endswith("showed red/blue/green+ in 152x144 at 40,24")


def test_an_object_on_its_way_is_not_worth_a_look():
    slide = [scene(*hero(x, 10)) for x in range(10, 17)]
    assert report(slide[0], slide[1:]) == "red/white 32x32 moved right 48 to 128,80"


def test_no_change():
    change = play(scene(), [scene(), scene()])[-1]
    assert (describe(change, WORDING), change.effective) == ("no change", False)


def test_frames_of_another_size():
    tracker = Tracker()
    tracker.observe(0, [scene()], new_level=True)
    assert tracker.observe(1, [scene()[:9], scene()]).effective
    change = tracker.observe(2, [scene()[:9]])
    assert (describe(change, WORDING), change.effective) == ("the picture changed size", True)


def test_an_environment_may_reuse_its_frame_buffer():
    tracker, frame = Tracker(), scene()
    tracker.observe(0, [frame], new_level=True)
    frame[3, 3] = RED
    assert describe(tracker.observe(1, [frame]), WORDING) == "red 8x8 at 24,24 appeared"


def test_memory_stops_growing(monkeypatch):
    monkeypatch.setattr("framekeep.inspect_tools.changes.tracker.MAX_STATES", 50)
    tracker, rng, sizes = Tracker(), np.random.default_rng(0), []
    tracemalloc.start()
    for turn in range(500):
        tracker.observe(turn, [rng.integers(0, 256, (4, 4), np.uint8)], new_level=turn == 0)
        if turn in (200, 499):
            gc.collect()  # It also empties Python's free lists.
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 20_000
