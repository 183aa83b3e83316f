"""Reports on RGB games with smoothed edges, a score and things that pulse."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from framekeep.inspect_tools.changes import Tracker, Wording, describe
from framekeep.inspect_tools.changes.camera import Camera
from framekeep.inspect_tools.render.colour_words import colour_word, plain_colours
from framekeep.inspect_tools.render.colours import Legend, as_grid
from tests.inspect_tools.scrolling_game import make_world, shaded

WORDING = Wording(box=lambda *box: box, colour=colour_word)
ROCKS = np.random.default_rng(0).integers((0, 30), (420, 190), (16, 2))


def picture(camera=0.0, enemy=(200, 60), lamp=8, sky=30, rocks=ROCKS):
    """300x200, drawn three times as large and shrunk, which smooths its edges."""
    image = Image.new("RGB", (900, 600), (sky, sky, sky))
    pen = ImageDraw.Draw(image)

    def disc(x, y, radius, colour):
        pen.ellipse([3 * n for n in (x - radius, y - radius, x + radius, y + radius)], colour)

    for number, (x, y) in enumerate(rocks):
        disc(x - camera, y, 5 + number % 4, (120, 120, 120))
    disc(enemy[0] - camera, enemy[1], 8, (220, 0, 0))
    disc(100 - camera, 150, lamp, (250, 220, 0))
    disc(150, 100, 8, (0, 90, 255))
    pen.text((15, 10), "SCORE 1200", "white", font_size=40)
    return np.asarray(image.reduce(3))


def last_change(*turns, arcade=True):
    tracker = Tracker(arcade=arcade)
    return [tracker.observe(number, frames) for number, frames in enumerate(turns)][-1]


def test_the_cameras_motion_is_taken_out_first():
    change = last_change([picture()], [picture(10.3), picture(20.3, enemy=(200, 80))])
    assert (change.scroll.dx, change.scroll.dy) == (-20, 0)
    moves = [(colour_word(move.colours[0]), move.offset) for move in change.moves]
    assert moves == [("blue", (20, 0)), ("red", (0, 20))]
    assert change.account.patches == ()


def test_one_thing_that_moves_is_no_scroll():
    change = last_change([picture()], [picture(enemy=(230, 60))])
    assert describe(change, WORDING) == "red 17x17 moved right 30 to 222,52"


def test_a_thing_at_the_edge_whose_weight_shifts_outwards_has_not_moved():
    before, after = picture(rocks=()).copy(), picture(rocks=()).copy()
    before[:20, 200:220] = before[5, 198:200] = (0, 200, 0)
    after[:17, 200:220] = after[17:20, 210] = (0, 200, 0)
    before[1:6, 201:219] = (0, 240, 0)
    assert last_change([before], [after]).moves == ()


def test_faint_changes_are_set_aside_and_that_is_said():
    change = last_change([picture()], [picture(sky=33)])
    assert describe(change, WORDING) == "set aside: faint changes"
    assert change.effective
    assert "changed" in describe(last_change([picture()], [picture(sky=33)], arcade=False), WORDING)


def test_a_faint_change_among_flat_colours_hides_no_other():
    before = np.full((20, 20, 3), 40, np.uint8)
    after = before.copy()
    after[2, 2], after[10:14, 10:14] = 41, (255, 0, 0)
    text = describe(last_change([before], [after]), WORDING)
    assert text == "red 4x4 at 10,10 appeared; set aside: faint changes"


def test_pulsing_is_set_aside_once_it_has_repeated():
    small, large = picture(lamp=8), picture(lamp=13)
    assert "pulsing" not in describe(last_change([small], [small, large]), WORDING)
    change = last_change([small], [large, small, large], [small, large, small])
    assert describe(change, WORDING).startswith("set aside: pulsing 27x27 at 87,137")
    assert change.account.facts == []


def test_only_frames_with_news_are_eventful():
    first, second, last = (picture(enemy=(x, 60)) for x in (210, 230, 250))
    change = last_change([picture()], [picture(), first, first, second, last, last])
    assert (change.eventful_frames, change.transient) == ((1, 3), None)


def test_an_actions_usual_shift_is_recognised_through_noise():
    world, rng = shaded(make_world()).astype(int), np.random.default_rng(0)

    def view(x, noise):
        part = world[:48, x : x + 64] + rng.integers(-noise, noise + 1, (48, 64, 3))
        return as_grid(part.clip(0, 255).astype(np.uint8))

    camera = Camera().after("east", Camera().follow(view(0, 0), [], view(7, 0), "east"))
    assert Camera().follow(view(7, 90), [], view(14, 90), "east").scroll is None
    assert camera.follow(view(7, 90), [], view(14, 90), "east").scroll.dx == -7
    assert camera.follow(view(7, 90), [], view(7, 90), "east").scroll is None


@pytest.mark.parametrize(
    ("rgb", "word"),
    [(0xFF0000, "red"), (0x1B502C, "dark green"), (0x8B4513, "brown"), (0xC8C8C8, "light grey")],
)
def test_colours_have_words(rgb, word):
    assert colour_word(rgb) == word
    assert colour_word(int(plain_colours(np.array([rgb]))[0])) == word


def test_two_flat_colours_never_share_a_name():
    opening = np.array([[(255, 0, 0), (255, 0, 0), (200, 0, 0), (0, 0, 255)]], np.uint8)
    legend = Legend.of_rgb(opening, words=True)
    assert [legend.name(n) for n in (0xFF0000, 0xC80000, 0xFF)] == ["red", "red #C80000", "blue"]
    assert legend.knows("Dark green")
    assert legend.matches(0xFF, "blue")
