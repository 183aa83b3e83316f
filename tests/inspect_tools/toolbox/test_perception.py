"""`ocr` and `camera_motion` on pictures whose truth is known."""

import math

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from framekeep import ActionSpec, EnvSpec, Observation, Param
from tests.inspect_tools.toolbox.scenes import looking_at, region, value
from tests.players import playing

ROOM = "py:tests.inspect_tools.toolbox.test_perception:Room"


def test_ocr_reads_a_rendered_page_and_places_a_crops_lines_in_the_original(tmp_path):
    pytest.importorskip("rapidocr", reason="install the ocr extra")
    page = Image.new("RGB", (640, 640), "white")
    lines = {
        "Opening hours": (40, 40),
        "Closed on Monday": (260, 300),
        "Tickets cost 12": (300, 400),
    }
    for text, place in lines.items():
        ImageDraw.Draw(page).text(place, text, "navy", ImageFont.load_default(30))
    with looking_at(page, tmp_path, tools="ocr") as player:
        assert player.ocr(region=region(240, 200, 340, 340)).pictures
        rows = value(player, "tab1")
        assert [row["text"] for row in rows] == list(lines)[1:]
        for row in rows:
            assert math.dist((row["x"], row["y"]), lines[row["text"]]) < 12
            assert row["confidence"] > 0.8
        assert "Opening hours" in player.ocr(region=region(0, 40, 640, 40)).text
        assert "none in" in player.ocr(region=region(0, 0, 1, 640)).text


class Room:
    """A camera with a 60 degree view, ray-cast inside a box with textured walls."""

    names = ("right", "down", "forward", "yaw", "texture")
    spec = EnvSpec(
        "Look.", [ActionSpec("GO", params=[Param(n, "number", default=0) for n in names])]
    )

    def reset(self, seed):
        return self.view(0, 0, 0, 0, 0)

    def step(self, action):
        return self.view(*(action.args[name] for name in self.names))

    def view(self, right, down, forward, yaw, texture):
        noise = np.random.default_rng(int(texture)).integers(0, 256, (96, 96), np.uint8)
        wallpaper = np.asarray(
            Image.fromarray(noise).resize((2048, 2048), Image.Resampling.BICUBIC)
        )
        y, x = (np.mgrid[-180:180, -240:240] + 0.5) / (240 / math.tan(math.radians(30)))
        sin, cos = math.sin(math.radians(yaw)), math.cos(math.radians(yaw))
        rays, eye = np.dstack([x * cos + sin, y, cos - x * sin]), np.array([right, down, forward])
        distances = (np.sign(rays) * (2, 1.5, 7) - eye) / rays
        points = eye + rays * distances.min(axis=2, keepdims=True)
        u, v = (((points[..., axis] + 0.8 * points[..., 2]) * 150).astype(int) for axis in (0, 1))
        return Observation([np.dstack([wallpaper[v % 2048, u % 2048]] * 3)])


@pytest.fixture
def room(tmp_path):
    pytest.importorskip("cv2", reason="install the vision extra")
    with playing(ROOM, tmp_path, tools="camera_motion") as player:
        yield player


def motion(room, part=None, **move):
    assert room.play(action="GO", **move).ok
    result = room.camera_motion(views=[{"turn": 0}, {"turn": 1, "region": part}])
    assert result.ok, result.text
    return result, value(room, "tab1")[0]


@pytest.mark.parametrize(
    ("step", "yaw", "part"),
    [
        ((0.4, 0, 0), 0, None),
        ((-0.2, -0.1, 0.5), 6, None),
        ((0, 0, -0.6), 0, region(60, 0, 420, 330)),
    ],
)
def test_a_known_motion_is_recovered(room, step, yaw, part):
    result, row = motion(room, part, yaw=yaw, **dict(zip(Room.names, step, strict=False)))
    direction = [row[name] for name in Room.names[:3]]
    assert np.dot(direction, step) / np.linalg.norm(step) > math.cos(math.radians(5)), result.text
    assert abs(row["yaw"] - yaw) < 1 and abs(row["pitch"]) < 1 and result.pictures


@pytest.mark.parametrize("yaw", [0, -8])
def test_a_pure_rotation_gives_the_angle_and_no_direction(room, yaw):
    result, row = motion(room, yaw=yaw)
    assert "not determined" in result.text and row["right"] is None
    assert abs(row["yaw"] - yaw) < 0.5


def test_unrelated_pictures_give_nothing(room):
    result, row = motion(room, texture=1)
    assert "not determined" in result.text and row["right"] is row["yaw"] is None


def test_the_halves_of_a_stereo_pair_are_whole_photographs(tmp_path):
    pytest.importorskip("cv2", reason="install the vision extra")
    pair = np.hstack([Room().view(right, 0, 0, 0, 0).frames[0] for right in (0, 0.4)])
    left, right = ({"region": region(x, 0, 480, 360)} for x in (0, 480))
    with looking_at(pair, tmp_path, tools="camera_motion") as player:
        assert "moved right 1.00" in player.camera_motion(views=[left, right]).text
        player.crop(**right)
        assert "moved left 1.00" in player.camera_motion(views=[{"handle": "pic2"}, left]).text


class StereoRoom(Room):
    def view(self, right, *rest):
        eyes = [Room.view(self, right + offset, *rest).frames[0] for offset in (0, 0.4)]
        return Observation([np.hstack(eyes)])


def test_halves_of_different_frames_give_the_right_direction_or_none(tmp_path):
    pytest.importorskip("cv2", reason="install the vision extra")
    with playing(f"py:{__name__}:StereoRoom", tmp_path, tools="camera_motion") as player:
        player.play(action="GO")
        views = [{"turn": turn, "region": region(480 * turn, 0, 480, 360)} for turn in (0, 1)]
        text = player.camera_motion(views=views).text
        assert "moved right" in text or "not determined" in text, text
