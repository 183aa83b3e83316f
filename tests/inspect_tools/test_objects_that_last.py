"""Reports tell which thing went where, from earlier turns and from the animation."""

import json
from pathlib import Path

import numpy as np
import pytest

import framekeep
from framekeep.inspect_tools.changes import Tracker, Wording, describe
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.screens import Screens
from framekeep.memory.record import Record
from tests.inspect_tools.report_check import check_run
from tests.inspect_tools.test_changes import BLUE, GREEN, GREY, NAMES, RED, WHITE, YELLOW, scene

WORDING = Wording(box=lambda *box: box, colour=NAMES.__getitem__)


def play(*turns, actions=""):
    """A turn is a frame or a list of frames. `actions` has a letter for each turn but the first."""
    lists = [turn if isinstance(turn, list) else [turn] for turn in turns]
    played = ((frames, n == 0, False) for n, frames in enumerate(lists))
    return list(check_run(played, dict(enumerate(actions, 1))))


def report(*turns, actions="", brief=False):
    return describe(play(*turns, actions=actions)[-1], WORDING, brief=brief)


def block(colour, x, y=10):
    return colour, x, y, 4, 4


def test_a_step_along_a_line_is_not_a_turn_of_the_line():
    turns = (scene((RED, 10, 10, 10, 2), (GREEN, x, 10, 2, 2)) for x in (13, 15))
    assert report(*turns) == "green 2x2 moved right 2 to 15,10"


def test_two_pieces_that_each_take_a_step_have_not_turned():
    before = scene(block(BLUE, 10), block(GREY, 14))
    after = scene(block(BLUE, 10, 6), block(GREY, 10))
    assert {(move.offset, move.turned) for move in play(before, after)[-1].moves} == {
        ((0, -4), False),
        ((-4, 0), False),
    }


def test_a_train_of_lookalikes_at_a_corner_has_not_turned():
    before = scene(block(RED, 10), block(RED, 14), block(RED, 14, 14))
    after = scene(block(RED, 14), block(RED, 14, 14), block(RED, 10, 14))
    assert not any(move.turned for move in play(before, after)[-1].moves)


def test_an_object_keeps_its_number_as_it_turns_again_and_again():
    sprite = np.array([[WHITE] * 4, *[[RED] * 4] * 3])
    frames = [scene() for _ in range(5)]
    for n, (frame, x, y) in enumerate(zip(frames, [2, 6, 6, 2, 2], [2, 2, 6, 6, 2], strict=True)):
        frame[y : y + 4, x : x + 4] = np.rot90(sprite, -n)
    moves = [move for change in play(*frames) for move in change.moves]
    assert [move.offset for move in moves] == [(4, 0), (0, 4), (-4, 0), (0, -4)]
    assert {(move.id, move.spin) for move in moves} == {(moves[0].id, "rotated cw")}


def test_a_row_of_lookalikes_takes_the_usual_step():
    row = [block(BLUE, x) for x in (20, 26, 32)]
    turns = [scene(block(RED, x, 30), *row) for x in (2, 8)]
    turns.append(scene(block(RED, 8, 30), *(block(BLUE, x) for x in (26, 32, 38))))
    assert report(*turns) == "row of 3 blue 16x4 moved right 6 to 26,10"


def test_where_two_accounts_fit_only_the_change_is_told():
    before, after = (scene(*(block(BLUE, x + dx) for x in (20, 26, 32))) for dx in (0, 6))
    assert report(before, after) == "blue 4x4 at 20,10 vanished; blue 4x4 at 38,10 appeared"


def test_a_thing_that_spreads_has_not_moved():
    around = [block(RED, 20 + dx, 20 + dy) for dx, dy in ((6, 0), (-6, 0), (0, 6), (0, -6))]
    assert play(scene(block(RED, 20, 20)), scene(*around))[-1].moves == ()


def test_the_animation_tells_which_lookalike_jumped():
    flight = [scene(block(GREEN, x, y)) for x, y in ((11, 8), (14, 6), (17, 6), (20, 8))]
    text = report(scene(block(GREEN, 10), block(GREEN, 16)), [*flight, scene(block(GREEN, 22))])
    assert text == "green 4x4 moved right 12 to 22,10; green 4x4 at 16,10 vanished"


def test_lookalikes_are_told_apart_while_they_touch():
    places = [(6, 18), (10, 18), (14, 18), (14, 22), (10, 22)]
    changes = play(*(scene(block(RED, a), block(RED, b)) for a, b in places))
    (first,), (touch,), (other,), (back,) = (change.moves for change in changes[1:])
    assert (touch.source, touch.offset) == ((10, 10, 4, 4), (4, 0))
    assert (other.source, other.offset) == ((18, 10, 4, 4), (4, 0))
    assert first.id == touch.id == back.id != other.id


def test_what_is_pushed_is_an_object_of_its_own():
    turns = (scene(block(RED, a), block(BLUE, b)) for a, b in ((6, 14), (10, 14), (14, 18)))
    assert sorted(report(*turns).split("; ")) == [
        "blue 4x4 moved right 4 to 18,10",
        "red 4x4 moved right 4 to 14,10",
    ]


def test_an_outline_of_the_walls_colour_goes_with_its_sprite():
    turns = (scene((GREY, 0, 15, 64, 20), (GREY, x, 9, 6, 6), block(RED, x + 1)) for x in (10, 20))
    assert report(*turns) == "grey/red 6x6 moved right 10 to 20,9"


def test_a_thing_goes_under_a_cover_and_comes_out_as_itself():
    changes = play(*(scene(block(BLUE, x), block(GREEN, 18)) for x in (10, 14, 18, 22, 26)))
    assert [describe(change, WORDING) for change in changes[2:4]] == [
        "blue 4x4 at 14,10 probably hidden under green at 18,10",
        "blue 4x4 at 22,10 came out from under green at 18,10",
    ]
    assert changes[1].moves[0].id == changes[4].moves[0].id


@pytest.mark.parametrize("beside", [[(GREY, 14, 0, 8, 40)], [block(GREEN, 14), block(RED, 6)]])
def test_a_wall_or_a_choice_of_covers_hides_nothing(beside):
    assert report(scene(block(BLUE, 10), *beside), scene(*beside)) == "blue 4x4 at 10,10 vanished"


def test_the_animation_shows_what_a_thing_slid_under():
    before, *slide = (scene(block(BLUE, x), (RED, 30, 8, 8, 8)) for x in (10, 16, 22, 25, 32))
    assert report(before, slide) == "blue 4x4 at 10,10 probably hidden under red at 30,8"


def test_shrinking():
    assert report(scene((RED, 5, 5, 9, 2)), scene((RED, 5, 5, 6, 2))) == (
        "red 9x2 at 5,5 shrank to 6x2 at 5,5"
    )
    large, small = (scene((RED, 8, 8, n, 2 * n), (BLUE, 8 + n, 8, n, 2 * n)) for n in (2, 1))
    assert report(large, small).endswith(" 4x4 at 8,8 shrank to 2x2 at 8,8")


def test_a_glyph_that_becomes_another_on_the_screen():
    glyphs = np.random.default_rng(1).choice([RED, WHITE], (2, 5, 5))
    glyphs[:, ::4, ::4] = [[[RED]], [[WHITE]]]
    before, after = scene(), scene()
    before[30:35, 40:45] = after[30:35, 40:45] = after[5:10, 5:10] = glyphs[1]
    before[5:10, 5:10] = glyphs[0]
    assert report(before, after).endswith("5x5 at 5,5 changed to match the one at 40,30")


def crowd(turn, hero):
    """Five large things that go to and fro whatever is played, and a small one."""
    others = [(c, 12 * n, 20 + (n + 1) * (turn % 2), 7, 7) for n, c in enumerate(range(2, 7))]
    return scene(*others, (RED, hero, 2, 2, 2))


def test_what_answers_to_the_player_leads_and_is_never_left_out():
    turns = (crowd(turn, x) for turn, x in enumerate([10, 12, 14, 16, 14, 12, 14]))
    parts = report(*turns, actions="RRRLLR", brief=True).split("; ")
    assert parts[0] == "red 2x2 right 2 to 14,2"
    assert parts[2].startswith("4 more within")


def test_a_new_colour_leads_and_is_named_as_new():
    turns = [crowd(turn, 10) for turn in range(6)]
    turns[-1][45, 60] = 7
    change = play(*turns, actions="AAAAA")[-1]
    assert change.new_colours == (7,)
    assert change.account.facts[0].boxes == ((60, 45, 1, 1),)


def test_an_action_departs_from_its_habit():
    changes = play(*(scene(block(RED, x)) for x in (2, 6, 10, 14, 10, 10)), actions="RRRLR")
    assert [change.departs for change in changes] == [False] * 5 + [True]


def test_only_an_animation_that_is_new_is_told_and_shown():
    ripple, flame = (WHITE, 5, 5, 6, 6), (YELLOW, 20, 30, 30, 2)
    click, burn = [scene(ripple), scene()], [scene(ripple, flame), scene()]
    _, first, _, again, burnt, _, _, burnt_again = play(
        scene(), click, click, click, burn, click, click, burn
    )
    assert first.transient.worth_showing
    assert (describe(again, WORDING), again.effective) == ("no lasting change", True)
    assert describe(burnt, WORDING).endswith("animation f0 showed yellow in 30x2 at 20,30")
    assert burnt.transient.worth_showing
    assert not burnt_again.transient.worth_showing


def test_a_blast_between_two_changes_is_not_taken_for_them_under_way():
    before, after = (scene(block(colour, 5), block(colour, 40)) for colour in (RED, GREY))
    assert "animation f0 showed red" in report(before, [scene((RED, 5, 10, 39, 4)), after])


def test_what_is_remembered_is_bounded():
    tracker, frame = Tracker(), scene()
    for n in range(80):
        x, y = 6 * (n % 10), 4 * (n // 10)
        for dx in (0, 2):
            frame[y : y + 2, x : x + 4] = 0
            frame[y : y + 2, x + dx : x + dx + 2] = RED
            change = tracker.observe(2 * n + dx // 2, [frame])
    assert len(change.learnt().objects.things) == 64


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    out = tmp_path_factory.mktemp("changes") / "run"
    played = framekeep.run("demo:fireflies", out=out, max_actions=60)
    return Path(played["runs"][0]["path"])


def test_a_run_gives_the_moves_that_its_reports_state(stored):
    with framekeep.open_run(stored) as run:
        assert (run.changes(0).moves, run.changes(0).scroll) == ((), None)
        moves = [(turn, move) for turn in range(61) for move in run.changes(turn).moves]
        assert moves
        for turn, move in moves:
            x, y, width, height = move.source
            json.dumps([x, y, width, height, move.dx, move.dy, move.turned, move.id])
            if not (move.turned or move.partly_hidden or run.changes(turn).scroll):
                was = run.frame(turn - 1)[y:, x:][:height, :width]
                now = run.frame(turn)[y + move.dy :, x + move.dx :][:height, :width]
                assert (was == now)[move.mask].all()
        with pytest.raises(IndexError, match="turns 0 to 60"):
            run.changes(61)


def test_a_report_is_the_same_whichever_turns_were_read_before(stored, monkeypatch):
    for module in ("tracker", "reports"):
        monkeypatch.setattr(f"framekeep.inspect_tools.changes.{module}.MEMORY_TURNS", 25)

    def told(reports, turn):
        return reports.text(turn), [move.id for move in reports.change(turn).moves]

    with Record(stored) as record:
        in_order = Reports(Screens(record))
        live = [told(in_order, turn) for turn in range(61)]
        for turn in (60, 51, 50, 49, 26, 25, 24, 7):
            assert told(Reports(Screens(record)), turn) == live[turn] == told(in_order, turn)
