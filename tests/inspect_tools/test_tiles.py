"""Grids of tiles, lists of objects, and closer looks."""

import itertools

import numpy as np
import pytest
from PIL import Image, ImageDraw

from framekeep import ActionSpec, EnvSpec, Observation
from framekeep.inspect_tools.board import frame_of_tiles, suggest_grid
from framekeep.inspect_tools.changes import Box, Move
from framekeep.inspect_tools.render.canvas import Ink
from framekeep.inspect_tools.render.recipes import RULER_LEFT, RULER_TOP
from framekeep.inspect_tools.render.tiles import TileGrid
from tests.players import playing
from tests.yard import BLUE, BOARD, GREY, RED, YARD, Yard


@pytest.fixture
def player(tmp_path):
    with playing(YARD, tmp_path) as player:
        yield player


def rows_of(text):
    return [line.partition(": ")[2] for line in text.splitlines() if line.startswith("r")]


def test_steps_suggest_the_grid_of_a_plain_floor_once(player):
    assert "looks like" not in str(player.controller.briefing())
    assert "No grid is suggested" in player.set_grid().text
    board = "6 columns x 5 rows of 64x64 px tiles from (64,128)"
    said = [board in player.play(action=way).text for way in ["RIGHT", "DOWN", "LEFT", "UP"] * 2]
    assert said == [False] * 3 + [True] + [False] * 4
    assert board in player.set_grid().text


def test_a_chessboard_is_told_from_the_panel_beside_it():
    frame = np.zeros((64, 64), np.uint8)
    frame[6:44, 14:46] = 3
    frame[8:36, 16:44] = (1 + np.indices((7, 7)).sum(axis=0) % 2).repeat(4, 0).repeat(4, 1)
    frame[47:60, 29:42] = 4
    assert suggest_grid(frame) == TileGrid(Box(16, 8, 28, 28), 7, 7)


def walled_room():
    """A ruled floor of 6x5 tiles of 6 pixels from (14,16), in a textured wall, between two bars."""
    frame = (2 + np.indices((64, 64)).sum(axis=0) % 5 // 4).astype(np.uint8)
    tile = np.ones((6, 6), np.uint8)
    tile[-1] = tile[:, -1] = 4
    frame[16:46, 14:50] = np.tile(tile, (5, 6))
    frame[:7] = frame[-3:] = 0
    frame[2:5, 2:5] = frame[-2:, :40] = 5
    return frame


def test_the_board_is_the_floor_without_walls_and_status_bars():
    frame = walled_room()
    assert suggest_grid(frame) == TileGrid(Box(14, 16, 36, 30), 6, 5)
    frame[22:28, 50:56] = 6
    assert suggest_grid(frame) == TileGrid(Box(14, 16, 42, 30), 7, 5)


@pytest.mark.parametrize(("gap", "start", "first"), [(1, 9, 9), (2, 9, 8), (2, 0, 0)])
def test_tiles_share_the_gaps_between_them(gap, start, first):
    frame = np.zeros((64, 64), np.uint8)
    tile = np.pad(np.ones((8 - gap, 8 - gap), np.uint8), (0, gap))
    frame[9:49, start : start + 40] = np.tile(tile, (5, 5))
    frame[9 : 9 + 8 - gap, start : start + 8 - gap] = 2
    assert suggest_grid(frame) == TileGrid(Box(first, 9 - gap // 2, 40, 40), 5, 5)


def test_a_patchwork_that_fills_the_frame_is_a_board_despite_its_miniature():
    frame = (np.indices((8, 8)).sum(axis=0) % 4).repeat(8, 0).repeat(8, 1).astype(np.uint8)
    frame[54:62, 1:9] = frame[::8, ::8]
    assert suggest_grid(frame) == TileGrid(Box(0, 0, 64, 64), 8, 8)


def test_a_keypad_in_a_corner_is_not_suggested_but_can_be_read():
    frame = np.zeros((64, 64), np.uint8)
    frame[44:60, 4:20] = (1 + np.indices((4, 4)).sum(axis=0) % 2).repeat(4, 0).repeat(4, 1)
    assert suggest_grid(frame) is None
    assert frame_of_tiles(frame).pitch == (4, 4)


def test_a_small_thing_with_a_long_stride_suggests_nothing():
    places = [Box(x, 8, 4, 4) for x in range(0, 60, 10)]
    moves = [Move(a, b, np.ones((4, 4), bool), (1,)) for a, b in itertools.pairwise(places)]
    assert suggest_grid(np.zeros((64, 64), np.uint8), moves) is None


def test_things_half_the_size_of_their_step_suggest_nothing():
    frame = np.zeros((32, 32), np.uint8)
    places = [Box(2 + 8 * (n % 4), 2 + 8 * (n // 4), 4, 4) for n in (0, 2, 5, 7, 8, 9, 14, 15)]
    for place in places:
        frame[place.slices] = 1
    mask = np.ones((4, 4), bool)
    moves = [Move(box.shifted(-8, 0), box, mask, (1,)) for box in places if box.x > 8]
    assert frame_of_tiles(frame).pitch == (4, 4)
    assert (suggest_grid(frame), suggest_grid(frame, moves)) == (None, None)


@pytest.mark.parametrize("upright", [False, True])
def test_a_figure_that_is_drawn_off_its_tile_does_not_shift_a_chessboard(upright):
    frame = np.zeros((64, 64), np.uint8)
    frame[8:56, 8:56] = (1 + np.indices((6, 6)).sum(axis=0) % 2).repeat(8, 0).repeat(8, 1)
    places = [Box(22, n, 6, 6) if upright else Box(n, 22, 6, 6) for n in range(9, 42, 8)]
    moves = [Move(a, b, np.ones((6, 6), bool), (5,)) for a, b in itertools.pairwise(places)]
    frame[places[-1].slices] = 5
    assert suggest_grid(frame, moves) == TileGrid(Box(8, 8, 48, 48), 6, 6)


class Orchard:
    """Trees that stand 3 pixels off the tiles on which the player walks."""

    spec = EnvSpec("Walk.", [ActionSpec("RIGHT")], Yard.spec.palette)

    def reset(self, seed):
        self.x = 1
        return self.observe()

    def step(self, action):
        self.x += 8
        return self.observe()

    def observe(self):
        frame = np.zeros((64, 64), np.uint8)
        for x, y in itertools.product(range(4, 56, 8), (4, 12, 20, 44, 52)):
            frame[y : y + 6, x : x + 6] = GREY
        frame[33:39, self.x : self.x + 6] = BLUE
        return Observation([frame])


def test_scenery_that_is_drawn_off_its_tiles_gives_way_to_the_moves(tmp_path):
    with playing(f"py:{__name__}:Orchard", tmp_path) as player:
        assert "64x64 px tiles from (24,24)" in player.set_grid().text
        player.play(plan="RIGHT RIGHT RIGHT RIGHT")
        assert "64x64 px tiles from (0,0)" in player.set_grid().text


def test_moves_of_no_common_step_suggest_nothing():
    places = [Box(x, 8, 4, 4) for x in (0, 5, 12, 15, 26, 30, 43)]
    moves = [Move(a, b, np.ones((4, 4), bool), (1,)) for a, b in itertools.pairwise(places)]
    assert suggest_grid(np.zeros((64, 64), np.uint8), moves) is None


@pytest.mark.parametrize(
    ("units", "board"),
    [
        ("pixels", BOARD),
        ("cells", {"x": 8, "y": 16, "width": 48, "height": 40}),
        ("thousandths", {"x": 125, "y": 250, "width": 750, "height": 625}),
    ],
)
def test_a_player_clicks_reads_and_is_told_in_tiles(tmp_path, units, board):
    with playing(YARD, tmp_path, coordinates=units) as player:
        assert "c0r0-c5r4" in player.set_grid(region=board, columns=6, rows=5).text
    with playing(YARD, tmp_path, coordinates=units) as player:
        assert "Your grid: 6 columns" in str(player.controller.briefing())
        assert "moved right 1 tile to c1r0" in player.play(action="RIGHT").text
        text = player.play(plan="PAINT(c5r4) PAINT(C0, R4) DOWN[blue at c1r1] DOWN").text
        assert player.record.turn(2).action.args == {"x": 52, "y": 52}
        assert "Now: blue/white at c1r2." in text
        assert "c1r2 has no blue" in player.play(plan="UP[blue at c1r2]").text
        text = player.read_pixels(views=[{"tiles": True}]).text
        assert rows_of(text) == ["1 1 1 1 1 1", "1 2 1 1 1 1", *["1 1 1 1 1 1"] * 2, "5 1 1 1 1 5"]
        assert "grey+yellow at c3r2" in text
        assert rows_of(player.read_pixels(views=[{"tiles": "c4r3-c5r4"}]).text) == ["1 1", "1 5"]
        assert ") c3r2" in player.read_pixels(views=[{"objects": True}]).text


def test_a_grid_ends_with_its_level_or_on_request(player):
    player.set_grid(region=BOARD, columns=6, rows=5)
    assert "Your grid no longer holds" in player.play(plan="RIGHT NEXT").text
    assert "to c1r0" in player.history().text
    assert "no grid" in player.play(plan="PAINT(c1r1)").text
    player.set_grid(region=BOARD, columns=6, rows=5)
    player.set_grid(off=True)
    assert "right 64 to 136,136" in player.play(action="RIGHT").text


def test_axes_count_tiles_at_their_middles(player):
    player.set_grid(region=BOARD, columns=6, rows=5)
    [picture] = player.inspect(views=[{"tiles": "c1r1-c3r2", "zoom": 2}]).pictures
    assert picture.label == "t0 f0 192x128 at (128,192), tiles c1r1-c3r2"
    ruler = player.pixels(picture)[RULER_TOP - 1, RULER_LEFT:]
    assert np.flatnonzero((ruler == Ink.TEXT.value).all(axis=1)).tolist() == [64, 192, 320]


@pytest.mark.parametrize(
    ("tool", "arguments", "says"),
    [
        ("play", {"plan": "RIGHT PAINT(c6r0)"}, "off the grid, c0r0-c5r4"),
        ("set_grid", {"columns": 3}, "both `columns` and `rows`"),
        ("set_grid", {"columns": 65, "rows": 2}, "too few"),
        ("set_grid", {"region": BOARD | {"x": 200}, "columns": 6, "rows": 5}, "wholly on"),
        ("read_pixels", {"views": [{"tiles": "a1"}]}, "Write c3r4"),
        ("inspect", {"views": [{"tiles": "c0r0-c0r5"}]}, "off the grid"),
        ("inspect", {"views": [{"zoom": 2, "show": "turns"}]}, "single frame"),
    ],
)
def test_a_bad_call_says_what_is_valid(player, tool, arguments, says):
    player.set_grid(region=BOARD, columns=6, rows=5)
    result = getattr(player, tool)(**arguments)
    assert (result.ok, player.record.last_turn) == (False, 0)
    assert says in result.text


def test_zoom_is_the_players_choice_up_to_what_providers_take(player):
    region = {"x": 64, "y": 128, "width": 40, "height": 24}
    views = [{"region": region, "zoom": zoom} for zoom in (3, 20, 64)]
    small, large, capped = player.inspect(views=views).pictures
    assert [(p.width - RULER_LEFT, p.height - RULER_TOP) for p in (small, large)] == [
        (120, 72),
        (800, 480),
    ]
    assert capped.width <= 1568
    assert "the most that fits" in capped.label


class Shapes:
    spec = EnvSpec("Look.", [ActionSpec("LOOK")], Yard.spec.palette, scale=1)

    def reset(self, seed):
        frame = np.zeros((64, 64), np.uint8)
        ell = np.array([[1, 0], [1, 0], [1, 1]], np.uint8)
        frame[2:5, 2:4] = frame[2:5, 10:12] = ell * RED
        frame[10:12, 2:5], frame[20:23, 2:4] = np.rot90(ell, -1) * RED, np.fliplr(ell) * BLUE
        frame[30:35, 30:35], frame[32, 32] = GREY, RED
        return Observation([frame])

    def step(self, action):
        return self.reset(0)


def test_objects_are_grouped_by_shape_turned_copies_too(tmp_path):
    with playing("py:tests.inspect_tools.test_tiles:Shapes", tmp_path) as player:
        _, ground, *kinds = player.read_pixels(views=[{"objects": True}]).text.splitlines()
    assert ground.startswith("Ground: black. Objects: 5,")
    assert kinds == [
        "grey/red 5x5 at 30,30 (32,32)",
        "red 2x3 at 2,2 (3,3), 10,2 (11,3); the same rotated cw 3x2 at 2,10 (3,11); "
        "blue mirrored 2x3 at 2,20 (3,21)",
    ]


def test_a_box_around_one_object_does_not_make_it_the_ground(player):
    region = {"x": 72, "y": 136, "width": 48, "height": 48}
    lines = player.read_pixels(views=[{"objects": True, "region": region}]).text.splitlines()
    assert lines[1].startswith("Ground: none. Objects: 1,")
    assert lines[2] == "blue/white 48x48 at 72,136 (96,160)"


class Ruled(Shapes):
    def reset(self, seed):
        frame = np.full((64, 64), GREY, np.uint8)
        frame[::8] = frame[:, ::8] = 0
        frame[10:13, 18:22] = RED
        return Observation([frame])


def test_the_tiles_of_a_ruled_floor_are_no_objects(tmp_path):
    with playing("py:tests.inspect_tools.test_tiles:Ruled", tmp_path) as player:
        _, _, *kinds = player.read_pixels(views=[{"objects": True}]).text.splitlines()
    assert kinds == ["red 4x3 at 18,10 (20,11)"]


def test_noise_has_no_objects_to_list(tmp_path):
    with playing("py:tests.games:Noise", tmp_path) as player:
        assert "too busy" in player.read_pixels(views=[{"objects": True}]).text


def test_a_photographed_drawing_reads_as_one_character_a_pixel(tmp_path):
    drawing = Image.new("L", (120, 100), 235)
    ImageDraw.Draw(drawing).line([(5, 90), (60, 10), (115, 70)], 20)
    lines = np.asarray(drawing)
    noise = np.random.default_rng(0).integers(-15, 16, (100, 120, 3))
    Image.fromarray((lines[..., None] + noise).astype(np.uint8)).save(tmp_path / "maze.png")
    with playing(
        f"image:{tmp_path}/maze.png", tmp_path / "run", env={"question": "?"}, scale=1
    ) as player:
        _, _, *rows, key = player.read_pixels(views=[{"compact": True}]).text.splitlines()
    assert [[mark == "#" for mark in row.split()[0]] for row in rows] == (lines == 20).tolist()
    assert ": . EBEBEB, # 141" in key
