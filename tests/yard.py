"""A game of tiles for tests, played as `py:tests.yard:Yard`."""

import numpy as np

from framekeep import POINT, ActionSpec, Colour, EnvSpec, Observation

YARD = "py:tests.yard:Yard"
NAMES = {"black": "000000", "grey": "808080", "blue": "0000FF", "white": "FFFFFF"}
NAMES |= {"yellow": "FFFF00", "red": "FF0000"}
BLACK, GREY, BLUE, WHITE, YELLOW, RED = range(6)
WAYS = {"LEFT": (-1, 0), "RIGHT": (1, 0), "UP": (0, -1), "DOWN": (0, 1)}
BOARD = {"x": 64, "y": 128, "width": 384, "height": 320}


class Yard:
    """A plain floor of 6x5 tiles of 8 pixels from (8,16), shown at 8 times the size.

    The player starts at c0r0. A coin lies at c3r2, and c2r4 sends the player to c5r0. PAINT makes
    a tile red, and NEXT ends the level.
    """

    spec = EnvSpec(
        "Walk.",
        [*map(ActionSpec, [*WAYS, "NEXT"]), ActionSpec("PAINT", params=POINT)],
        [Colour(*each) for each in NAMES.items()],
        levels=3,
    )

    def reset(self, seed, level=0):
        self.place, self.coin, self.painted, self.level = (0, 0), True, [], level
        return self.observe()

    def step(self, action):
        if action.name == "NEXT":
            return self.reset(0, self.level + 1)
        if action.name == "PAINT":
            self.painted.append(((action.args["x"] - 8) // 8, (action.args["y"] - 16) // 8))
            return self.observe("splash")
        place = tuple(np.clip(np.add(self.place, WAYS[action.name]), 0, (5, 4)).tolist())
        self.place = (5, 0) if place == (2, 4) else place
        self.coin &= self.place != (3, 2)
        return self.observe()

    def observe(self, text=""):
        frame = np.zeros((64, 64), np.uint8)
        frame[16:56, 8:56] = GREY

        def tile(column, row):
            return frame[16 + 8 * row :, 8 + 8 * column :][:8, :8]

        for place in self.painted:
            tile(*place)[:] = RED
        if self.coin:
            tile(3, 2)[3:5, 3:5] = YELLOW
        tile(*self.place)[1:7, 1:7] = BLUE
        tile(*self.place)[1, 1:7] = WHITE
        return Observation([frame], levels_completed=self.level, text=text)


class Drift:
    """A textured scene that each SHIFT scrolls."""

    spec = EnvSpec(
        "Look.", [ActionSpec("SHIFT"), ActionSpec("POKE", params=POINT)], Yard.spec.palette
    )
    scene = np.random.default_rng(0).integers(0, 4, (16, 64), np.uint8).repeat(4, 0).repeat(4, 1)

    def reset(self, seed):
        self.x = 0
        return Observation([self.scene[:, :64]])

    def step(self, action):
        self.x += 8 * (action.name == "SHIFT")
        return Observation([self.scene[:, self.x : self.x + 64]])
