import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framekeep.env_adapters.arc.rules import PALETTE
from framekeep.inspect_tools.render.canvas import Ink
from framekeep.inspect_tools.render.geometry import Geometry, patches
from framekeep.inspect_tools.render.recipes import RULER_LEFT, RULER_TOP
from tests.games import CORRIDOR, Board
from tests.players import arguments_of, playing
from tests.solutions import level_solutions

COLOURS = np.array([list(bytes.fromhex(colour.rgb)) for colour in PALETTE], np.uint8)


def region(x, y, width, height):
    return {"x": x, "y": y, "width": width, "height": height}


def enlarged(frame, scale):
    return COLOURS[frame].repeat(scale, 0).repeat(scale, 1)


def symbols(text):
    return [line.partition(": ")[2].split() for line in text.splitlines() if line.startswith("r")]


@pytest.fixture(scope="module")
def player(tmp_path_factory):
    """Glacier after its first level."""
    with playing("demo:glacier", tmp_path_factory.mktemp("run")) as player:
        player.play(steps=[arguments_of(action) for action in level_solutions("glacier")[0]])
        yield player


@given(st.integers(1, 5000), st.integers(1, 5000), st.none() | st.integers(1, 32), st.floats(0, 1))
def test_pictures_fit_every_provider_and_points_map_both_ways(width, height, scale, share):
    geometry = Geometry.of((height, width), scale)
    assert max(geometry.width, geometry.height) <= 1568 >= patches(geometry.width, geometry.height)
    column = geometry.column(int(share * (geometry.width - 1)))
    assert 0 <= column < width
    assert geometry.column(geometry.centre(column, 0)[0]) == column


def test_any_animation_frame_is_shown_exactly(player):
    pictures = player.inspect(
        views=[{"turn": 1, "frame": 1}, {"turn": -2, "label": "mine"}]
    ).pictures
    assert pictures[0].label == "t1 f1"
    assert pictures[1].label.startswith("t3 f")
    assert pictures[1].label.endswith(": mine")
    assert np.array_equal(player.pixels(pictures[0]), enlarged(player.record.frame(1, 1), 8))


def test_a_crop_is_enlarged_without_smoothing_inside_its_rulers(player):
    [picture] = player.inspect(views=[{"turn": 0, "region": region(64, 128, 256, 128)}]).pictures
    pixels = player.pixels(picture)
    assert picture.label == "t0 f0 256x128 at (64,128)"
    expected = enlarged(player.record.frame(0)[16:32, 8:40], 16)
    assert np.array_equal(pixels[RULER_TOP:, RULER_LEFT:], expected)
    ticks = np.flatnonzero((pixels[RULER_TOP - 1, RULER_LEFT:] == Ink.TEXT.value).all(axis=1))
    assert (64 + ticks // 2).tolist() == list(range(64, 320, 32))


def test_small_crops_are_packed_unless_asked_otherwise(player):
    views = [{"turn": turn, "region": region(100, 100, 64, 64)} for turn in range(4)]
    [packed] = player.inspect(views=views).pictures
    apart = player.inspect(views=views, pack=False).pictures
    assert "#4 t3" in packed.label
    assert 3 * patches(packed.width, packed.height) < sum(patches(p.width, p.height) for p in apart)


@pytest.mark.parametrize("game", ["py:tests.games:Noise", "demo:fireflies"])
def test_no_view_is_larger_than_a_provider_takes(tmp_path, game):
    with playing(game, tmp_path) as player:
        player.play(**player.controller.examples["play"])
        views = [{"region": region(1, 1, side, side)} for side in (200, 500, 700, 1500)]
        views += [{"turn": 1, "frame": 0, "show": "animation"}, {"show": "animation"}]
        pictures = player.inspect(views=views).pictures
        pictures += player.inspect(views=[{"region": region(0, 0, 80, 80)}] * 16).pictures
        assert len(pictures) == 7
        assert all(max(p.width, p.height, patches(p.width, p.height)) <= 1568 for p in pictures)


def test_marks_go_on_a_copy_and_never_reach_read_pixels(player):
    before = player.read_pixels(views=[{}]).text
    marks = {"points": [[50, 50]], "boxes": [[200, 200, 64, 64]], "path": [[10, 400], [300, 400]]}
    pixels = player.pixels(player.inspect(views=[{"marks": marks}]).pictures[0])
    marked = (pixels == Ink.MARK.value).all(axis=2)
    assert marked[42:59, 42:59].any() and marked[230, 199:202].any() and marked[399:402, 150].any()
    assert player.read_pixels(views=[{}]).text == before


def test_a_before_and_after_view_outlines_what_changed(player):
    [picture] = player.inspect(views=[{"turn": 1, "show": "changes"}]).pictures
    assert picture.label.startswith("t0 f0 beside t1")
    assert (player.pixels(picture) == Ink.MARK.value).all(axis=2).any()
    assert "identical" in player.inspect(views=[{"turn": 1, "since": 1, "show": "changes"}]).text


def test_a_contact_sheet_picks_frames_that_differ(tmp_path):
    with playing(CORRIDOR, tmp_path) as player:
        player.play(plan="RIGHT WAIT(5) WAIT (RIGHT LEFT)*10", keep_going=True)

        def shown(**view):
            [picture] = player.inspect(views=[view]).pictures
            assert player.pixels(picture).shape[:2] == (picture.height, picture.width)
            return [panel["label"] for panel in picture.recipe["panels"]]

        assert shown(turn=2, show="animation") == ["t2 f0"]
        assert shown(turn=4, since=0, show="turns") == ["t0 f0", "t1 f0", "t4 f0"]
        many = shown(since=0, show="turns")
        assert (len(many), many[0], many[-1]) == (16, "t0 f0", "t23 f0")


@pytest.mark.parametrize(
    ("tool", "views", "says"),
    [
        ("inspect", [{"turn": 99}], "from 0 to 4"),
        ("inspect", [{"turn": 10**30}], "from 0 to 4"),
        ("inspect", [{"turn": 0, "frame": 1}], "0 to 0"),
        ("inspect", [{"region": region(512, 0, 8, 8)}], "0 to 511"),
        ("inspect", [{"region": region(0, 0, 0, 8)}], "at least 1"),
        ("inspect", [{}] * 17, "at most 16"),
        ("inspect", [], "at least 1"),
        ("inspect", [{"since": 0}], "needs `show`"),
        ("inspect", [{"turn": 1, "since": 3, "show": "turns"}], "comes after"),
        ("inspect", [{"marks": {"points": [[10**20, 0]]}}], "far off the picture"),
        ("read_pixels", [{}, {"rows": 1, "columns": 1}], "4,097 samples"),
        ("read_pixels", [{"rows": 10**12}], "at most 4,096"),
        ("read_pixels", [{"rows": 1, "columns": 1}] * 65, "at most 64"),
    ],
)
def test_a_bad_view_says_what_is_valid(player, tool, views, says):
    result = getattr(player, tool)(views=views)
    assert not result.ok
    assert says in result.text


def test_read_pixels_reads_under_the_grid_lines_and_labels_rows_and_columns(tmp_path):
    with playing("demo:prism", tmp_path, preset="paper") as player:
        frame = player.record.frame(0)
        shown = player.pixels(player.inspect(views=[{}]).pictures[0])
        assert np.array_equal(shown[::8, ::8], (COLOURS[frame] * 0.75).astype(np.uint8))
        assert np.array_equal(shown[1::8, 1::8], COLOURS[frame])
        view = {"region": region(0, 0, 512, 512), "rows": 32, "columns": 16}
        text = player.read_pixels(views=[view]).text
        assert "columns c0-c15 at x=16 48" in text
        assert "\nr1 y=24: " in text
        assert [[int(s, 16) for s in row] for row in symbols(text)] == frame[1::2, 2::4].tolist()


def test_read_pixels_copes_with_thousands_of_colours(tmp_path):
    with playing("py:tests.games:Noise", tmp_path) as player:
        rows = symbols(player.read_pixels(views=[{"region": region(0, 0, 40, 40)}]).text)
        read = [[list(bytes.fromhex(symbol)) for symbol in row] for row in rows]
        assert read == player.record.frame(0)[: len(rows), : len(rows[0])].tolist()
        assert len({symbol for row in rows for symbol in row}) > 3000
        assert "no clear tiles" in player.read_pixels(views=[{"tiles": True}]).text


def test_rgb_symbols_come_with_the_first_frame_and_stay(tmp_path):
    with playing(CORRIDOR, tmp_path) as player:
        assert "A=grey #5A5A5A, B=red #DC2828" in player.controller.briefing()[0]
        player.play(action="PAINT", x=0, y=60)
        text = player.read_pixels(views=[{"region": region(0, 60, 8, 4)}]).text
        assert symbols(text) == [["2850DC", "B"]]


def test_a_board_of_tiles_is_announced_and_read_as_a_map(tmp_path):
    with playing("py:tests.games:Board", tmp_path) as player:
        assert (
            "9 columns x 6 rows of 40x40 px tiles from (16,24)" in player.controller.briefing()[1]
        )
        text = player.read_pixels(views=[{"tiles": True}]).text
        pairs = set(zip(np.ravel(symbols(text)), Board.kinds.ravel(), strict=True))
        assert len(pairs) == len(dict(pairs)) == 3
        assert "grey+red at " in text
        part = player.read_pixels(views=[{"tiles": True, "region": region(96, 64, 80, 40)}]).text
        assert "columns c2-c3 at x=118 158\nr1 y=86: " in part


def test_history_pages_through_events_and_lists_attempts(tmp_path):
    with playing(CORRIDOR, tmp_path, reports=False) as player:
        player.play(plan="RIGHT*2 JUMP")
        player.play(plan="AGAIN RIGHT AGAIN RIGHT")
        assert player.history(limit=2).text == "t6 AGAIN\nt7 RIGHT"
        page = player.history(start_turn=2, limit=2).text
        assert page == "t2 RIGHT\nt3 JUMP, GAME_OVER\nFor more, use start_turn=4."
        assert player.history(view="attempts").text.splitlines() == [
            "t1-t3, 3 actions, GAME_OVER: RIGHT*2 JUMP",
            "t5-t5, 1 action, given up by AGAIN: RIGHT",
            "t7-t7, 1 action, going on: RIGHT",
        ]
        assert "128" in player.history(limit=129).text
        assert "0 to 7" in player.history(start_turn=8).text


def test_a_briefing_reads_only_the_new_turns_and_lists_the_same_attempts(tmp_path):
    with playing(CORRIDOR, tmp_path, reports=False) as player:
        controller, rows = player.controller, []
        for plan in ["RIGHT", "RIGHT JUMP", "AGAIN RIGHT", *["AGAIN RIGHT LEFT"] * 12, "RIGHT*9"]:
            player.play(plan=plan, keep_going=True)
            rows.append(0)

            def count(cursor, row):
                rows[-1] += 1
                return row

            controller.recorder._db.row_factory = count
            briefing = controller.briefing()
            controller.recorder._db.row_factory = None
            listed = player.history(view="attempts", limit=4).text
            assert f"Attempts at this level:\n{listed}" in briefing
        assert 0 < rows[-2] <= rows[6]
