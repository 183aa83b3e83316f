"""Pictures with known contents, and ways to put them before the tools."""

import contextlib

import numpy as np
from PIL import Image

from framekeep import ActionSpec, Colour, EnvSpec, Observation
from framekeep.agent.lifecycle.open import open_session
from framekeep.agent.presets import make_settings
from framekeep.memory.artifacts import find_artifact, load_artifact
from tests.players import Player

KEYS = "py:tests.inspect_tools.toolbox.scenes:Keys"
KEY = np.array([[1, 1, 0], [1, 0, 0], [1, 1, 1]], np.uint8)


class Keys:
    """64x64, shown at 512x512: three red keys and a blue one. TAKE removes a red one, and shows
    an extra one for a moment."""

    spec = EnvSpec(
        "Take the keys.",
        [ActionSpec("TAKE"), ActionSpec("WAIT")],
        palette=[Colour("black", "000000"), Colour("red", "e02020"), Colour("blue", "2040e0")],
    )

    def reset(self, seed):
        self.places = [(4, 4), (30, 10), (50, 40)]
        return Observation([self.draw(self.places)])

    def step(self, action):
        if action.name == "WAIT":
            return Observation([self.draw(self.places)])
        self.places.pop()
        return Observation([self.draw([*self.places, (20, 56)]), self.draw(self.places)])

    def draw(self, places):
        frame = np.zeros((64, 64), np.uint8)
        frame[30:33, 10:13] = 2 * KEY
        for x, y in places:
            frame[y : y + 3, x : x + 3] = KEY
        return frame


def region(x, y, width, height):
    return {"x": x, "y": y, "width": width, "height": height}


FIRST_KEY = region(32, 32, 24, 24)


@contextlib.contextmanager
def looking_at(picture, folder, **values):
    """A player before a still picture."""
    path = folder / "picture.png"
    Image.fromarray(np.asarray(picture)).save(path, compress_level=1)
    settings = make_settings({**values, "env": {"question": "What is there?"}})
    with open_session(f"image:{path}", folder / "run", settings) as controller:
        yield Player(controller)


def value(player, handle):
    return load_artifact(player.record, find_artifact(player.record, handle))


def boxes(rows):
    return [(row["x"], row["y"], row["width"], row["height"]) for row in rows]
