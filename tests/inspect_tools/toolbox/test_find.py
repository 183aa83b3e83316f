import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framekeep import ActionSpec, EnvSpec, Observation
from framekeep.inspect_tools.toolbox.vision import find
from framekeep.inspect_tools.toolbox.vision.find import Correlation
from tests.games import CORRIDOR
from tests.inspect_tools.toolbox.scenes import FIRST_KEY, KEY, boxes, looking_at, region, value
from tests.players import playing

RED_KEYS = [(32, 32, 24, 24), (240, 80, 24, 24), (400, 320, 24, 24)]


def test_a_crop_finds_its_equals_and_not_another_colour(keys):
    result = keys.find(like={"region": FIRST_KEY})
    assert boxes(value(keys, "tab1")) == RED_KEYS
    overlay = keys.pixels(result.pictures[0])
    assert tuple(overlay[90, 239]) == (0, 255, 234) and not overlay[250, 79].any()
    assert np.bincount(value(keys, "arr1").ravel())[1:].tolist() == [24 * 24] * 3


@pytest.mark.parametrize("colour", ["red", "1", "#E02020"])
def test_a_colour_gives_exact_masks(keys, colour):
    keys.find(colour=colour)
    assert boxes(value(keys, "tab1")) == RED_KEYS
    assert np.array_equal(value(keys, "arr1")[80:104:8, 240:264:8], 2 * KEY)
    assert "none in" in keys.find(colour=colour, min_area=6 * 64 + 1).text


def test_a_crop_of_an_overlay_matches_at_the_games_scale(keys):
    keys.find(colour="blue")
    keys.find(like={"handle": "pic1", "region": FIRST_KEY})
    assert boxes(value(keys, "tab2")) == RED_KEYS


def test_memory_is_searched_with_its_animations(keys):
    for action in ("WAIT", "TAKE", "TAKE"):
        keys.play(action=action)
    result = keys.find(like={"turn": 0, "region": FIRST_KEY}, since=0)
    assert "t0-t2 x3, t3 x2" in result.text and "3 in t2 f0" in result.text
    fleeting = [(r["turn"], r["frame"]) for r in value(keys, "tab1") if r["y"] == 448]
    assert fleeting == [(2, 0), (3, 0)]


def test_a_search_that_is_cut_short_says_where_to_go_on(keys, monkeypatch):
    monkeypatch.setattr(find, "MAX_PIXELS", 64 * 64)
    keys.play(action="TAKE")
    keys.play(action="TAKE")
    assert "use turn=1" in keys.find(colour="red", since=0).text


def test_an_rgb_games_symbol_names_a_colour(tmp_path):
    with playing(CORRIDOR, tmp_path, tools="find") as player:
        player.find(colour="B")
        assert boxes(value(player, "tab1")) == [(0, 60, 40, 40)]


def test_noisy_copies_are_found_and_a_long_list_is_paged(tmp_path):
    random = np.random.default_rng(0)
    tile = np.pad(random.integers(30, 220, (20, 20, 3)), ((5, 5), (5, 5), (0, 0)))
    picture = (np.tile(tile, (3, 15, 1)) + random.integers(0, 30, (90, 450, 3))).astype(np.uint8)
    with looking_at(picture, tmp_path, tools="find") as player:
        assert "5 more" in player.find(like={"region": region(5, 5, 20, 20)}).text
        expected = [(5 + 30 * x, 5 + 30 * y, 20, 20) for y in range(3) for x in range(15)]
        assert boxes(value(player, "tab1")) == expected
        assert "\n45 425 65 20 20" in player.artifacts(handle="tab1", start=40).text


def test_a_patch_is_found_among_a_photos_specks(tmp_path):
    picture = np.random.default_rng(0).choice(np.uint8([0, 200]), (600, 600, 1), p=[0.9, 0.1])
    picture[98:142, 198:262] = 0
    picture[100:140, 200:260] = 200
    with looking_at(picture.repeat(3, axis=2), tmp_path, tools="find") as player:
        assert "Give `min_area`" in player.find(colour="c8c8c8").text
        player.find(colour="c8c8c8", min_area=500)
        assert boxes(value(player, "tab1")) == [(200, 100, 60, 40)]


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 4))
def test_exact_matches_agree_with_a_plain_search(seed, height, width):
    picture = np.random.default_rng(seed).integers(0, 2, (11, 13, 1), np.uint8).repeat(3, 2) + 254
    crop = picture[:height, :width]
    equal = {
        (x, y)
        for y in range(12 - height)
        for x in range(14 - width)
        if np.array_equal(picture[y : y + height, x : x + width], crop)
    }
    found = {tuple(each.box[:2]) for each in Correlation(None).like(picture, crop, 1)}
    assert found <= equal
    for x, y in equal:
        assert any(abs(x - a) <= width // 2 and abs(y - b) <= height // 2 for a, b in found)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "either `like` or `colour`"),
        ({"colour": "mauve"}, "1=red"),
        ({"colour": "red", "since": 3}, "no turn 3"),
        ({"like": {"region": region(0, 0, 8, 8)}}, "more distinctive"),
    ],
)
def test_a_bad_search_says_what_is_valid(keys, arguments, words):
    result = keys.find(**arguments)
    assert not result.ok and words in result.text


TILE = np.random.default_rng(0).integers(30, 220, (20, 20, 3))


def with_tiles(*shares):
    """A grey picture with copies of TILE in a row, each with a share of its contrast."""
    picture = np.full((40, 512, 3), 125.0)
    for number, share in enumerate(shares):
        picture[10:30, 10 + 40 * number : 30 + 40 * number] += share * (TILE - 125)
    return picture.astype(np.uint8)


def test_near_misses_name_the_similarity_that_finds_them(tmp_path):
    like = {"region": region(10, 10, 20, 20)}
    with looking_at(with_tiles(1, 0.4, 0.3), tmp_path, tools="find") as player:
        text = player.find(like=like).text
        assert "1 in t0 f0" in text and "Near misses: 2, scoring 0.69 0.5" in text
        assert "`similarity` 0.4 finds 3." in text
        text = player.find(like=like, similarity=0.4).text
        assert "3 in t0 f0" in text and "Near misses" not in text


class Fading:
    spec = EnvSpec("Watch.", [ActionSpec("WAIT")])

    def reset(self, seed):
        self.later = [with_tiles(0.95), with_tiles(0.7, 0.7)]
        return Observation([with_tiles(1)])

    def step(self, action):
        return Observation([self.later.pop(0)])


def test_a_search_of_memory_shows_the_frame_with_the_best_match(tmp_path):
    with playing(f"py:{__name__}:Fading", tmp_path, tools="find") as player:
        player.play(plan="WAIT*2")
        text = player.find(like={"turn": 0, "region": region(10, 10, 20, 20)}, since=1).text
        assert "t2 x2" in text and "1 in t1 f0" in text


def test_a_word_names_every_shade_of_its_colour_in_a_photograph(tmp_path):
    picture = np.random.default_rng(0).integers(90, 110, (512, 512, 3), np.uint8)
    picture[20:60, 30:90, 0] = np.linspace(170, 255, 60)
    picture[200:240, 300:340] = (90, 10, 10)
    picture[400, 400] = (255, 0, 0)
    with looking_at(picture, tmp_path, tools="find") as player:
        assert "`min_area` 131" in player.find(colour="Red").text
        assert boxes(value(player, "tab1")) == [(30, 20, 60, 40), (300, 200, 40, 40)]
        assert "3 in t0" in player.find(colour="red", min_area=0).text
        assert "1 in t0" in player.find(colour="dark red").text
        assert "none in" in player.find(colour="green").text
        assert "needs `tolerance` 30" in player.find(colour="ff1e00").text
        assert "such as red" in player.find(colour="mauve").text
