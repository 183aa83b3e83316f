"""The camera, the map and recall, as a player meets them."""

import numpy as np
import pytest

import framekeep
from framekeep.inspect_tools.changes.atlas import level_map
from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from tests.inspect_tools.scrolling_game import PALETTE, PLAYER, START, VIEW, WIDTH, Scrolling

MAP = {"show": "map"}


@pytest.fixture
def start(tmp_path):
    def start(rgb=False, **settings):
        env = f"py:{__file__.replace('test_map', 'scrolling_game')}:Scrolling"
        return framekeep.start(env, out=tmp_path, env={"rgb": rgb}, **settings)

    return start


@pytest.fixture
def stitched(tmp_path):
    def stitched(turn):
        with Record(next(tmp_path.rglob(DATABASE)).parent) as record:
            return level_map(record, turn)

    return stitched


def play(game, *actions):
    return [game.call("play", action=action) for action in actions][-1].text


@pytest.mark.parametrize("rgb", [False, True])
def test_the_map_is_the_world_as_far_as_it_was_seen(start, stitched, rgb):
    with start(rgb) as game:
        assert "scene shifted right 6" in play(game, "west")
        text = play(game, "north", "fall", "east", "east")
    assert "Camera at 6,114 from t0's." in text
    level = stitched(5)
    assert (level.box, level.view) == ((-6, -6, 76, 168), (6, 114, WIDTH, VIEW))
    truth = Scrolling(rgb)
    truth.reset(0)
    world = truth.world[level.box.shifted(*START).slices].copy()
    world[142:146, 42:46] = PALETTE[PLAYER] if rgb else PLAYER
    assert np.array_equal(level.pixels[level.seen], world[level.seen])
    assert level.seen[:, :WIDTH].mean() > 0.99
    assert not level.seen[54:120, WIDTH:].any()
    assert stitched(1).box == (-6, 0, 70, VIEW)


def test_a_fall_longer_than_the_view_is_followed_through_its_animation(start):
    with start() as game:
        assert "scene shifted up 120" in play(game, "fall")


def test_the_player_whom_the_camera_follows_has_moved(start):
    with start(rgb=True) as game:
        assert "red 4x4 moved right 6 to 30,22" in play(game, "east")


def test_an_unknown_place_begins_a_new_map_and_a_restart_finds_the_old(start, stitched):
    with start() as game:
        assert "Camera at 0,6 from t3's." in play(game, "east", "east", "warp", "south")
        assert "Camera at -6,0 from t0's." in play(game, "again", "west")
    assert stitched(4).box == (0, 0, WIDTH, VIEW + 6)
    assert stitched(6).box == (-6, 0, WIDTH + 18, VIEW)


def test_inspect_draws_the_map_and_parts_of_it(start):
    with start() as game:
        play(game, "west", "fall")
        whole = game.call("inspect", views=[MAP])
        region = {"x": -6, "y": 60, "width": 20, "height": 10}
        part = game.call(
            "inspect", views=[MAP | {"region": region, "marks": {"points": [[0, 65]]}}]
        )
        off = game.call("inspect", views=[MAP | {"region": region | {"y": -50}}])
    assert "70x168 at (-6,0)" in whole.text
    assert "the view, 64x48 at (-6,120)" in whole.text
    colours = {colour for _, colour in whole.images[0].convert("RGB").getcolors(2**20)}
    assert {(0, 255, 234), (0, 150, 0), (207, 204, 193)} <= colours
    assert (255, 255, 255) not in colours
    assert part.images[0].width > part.images[0].height
    assert not off.ok
    assert "covers 70x168 at (-6,0)" in off.text


def test_a_game_that_never_scrolled_has_its_frame_for_a_map(start):
    with start() as game:
        assert "64x56 at (0,0)" in game.call("inspect", views=[MAP]).text


def test_a_level_like_an_earlier_one_is_recalled(start):
    with start() as game:
        assert "looks like" not in play(game, "east", "other_level").replace("board looks", "")
        assert "This level looks like t0." in play(game, "same_level")
        assert "This level looks like t2." in play(game, "other_level")


@pytest.mark.parametrize(
    "settings", [{"map": False, "arcade": False, "recall": False}, {"preset": "paper"}]
)
def test_each_can_be_switched_off(start, settings):
    with start(rgb=True, **settings) as game:
        text = play(game, "east") + play(game, "same_level")
        assert not game.call("inspect", views=[MAP]).ok
        assert "'map'" not in str(game.tools)
    assert not any(word in text for word in ("Camera", "This level", "red "))


def test_frames_that_each_hold_news_come_as_one_sheet(start):
    with start(rgb=True) as game:
        result = game.call("play", action="fall")
        assert len(game.call("play", action="east").images) == 1
    assert len(result.images) == 2
    assert "t1 f1 to t1 f9" in result.text
