"""A small scrolling game, in palette colours or shaded RGB, whose world is known."""

import numpy as np

from framekeep.shared.game import ActionSpec, Colour, EnvSpec, Observation

VIEW, WIDTH, BAR = 48, 64, 8
START = 100, 100
WAYS = {"east": (1, 0), "west": (-1, 0), "south": (0, 1), "north": (0, -1)}
COLOURS = np.array([(20, 20, 20), (0, 150, 0), (130, 130, 130), (0, 60, 230), (240, 0, 0)])
PLAYER, BAR_COLOUR = 4, 5
PALETTE = np.array([*COLOURS, (255, 255, 255)], np.uint8)


def make_world(seed=0):
    rng, world = np.random.default_rng(seed), np.zeros((300, 300), np.uint8)
    for y, x in rng.integers(0, 300, (900, 2)):
        world[y : y + rng.integers(3, 8), x : x + rng.integers(3, 8)] = rng.integers(1, 4)
    return world


def shaded(world):
    """In RGB, with a grain that gives it many colours."""
    grain = np.random.default_rng(1).integers(0, 6, (*world.shape, 3))
    return np.minimum(PALETTE[world] + grain, 255).astype(np.uint8)


class Scrolling:
    """A step is 6 pixels. `fall` goes down 120 in steps, and `warp` to an unrelated world."""

    def __init__(self, rgb=False):
        self.rgb = rgb
        names = [*WAYS, "fall", "warp", "same_level", "other_level"]
        self.spec = EnvSpec(
            "Look around.",
            [*(ActionSpec(name, name) for name in names), ActionSpec("again", "", restarts=True)],
            palette=[] if rgb else [Colour(f"c{n}", bytes(c).hex()) for n, c in enumerate(PALETTE)],
            scale=1,
        )

    def reset(self, seed):
        self.level = 0
        self._enter(0)
        return Observation([self._draw()])

    def step(self, action):
        frames = []
        if action.name in WAYS:
            self.camera += np.multiply(WAYS[action.name], 6)
        elif action.name == "fall":
            for _ in range(10):
                frames.append(self._draw())
                self.camera += (0, 12)
        else:
            self.level += action.name.endswith("level")
            self._enter(0 if action.name in ("again", "same_level") else 7)
        return Observation([*frames, self._draw()], levels_completed=self.level)

    def _enter(self, seed):
        self.world = shaded(make_world(seed)) if self.rgb else make_world(seed)
        self.camera = np.array(START)

    def _draw(self):
        (x, y), paint = self.camera, PALETTE if self.rgb else range(len(PALETTE))
        frame = self.world[y : y + VIEW + BAR, x : x + WIDTH].copy()
        frame[22:26, 30:34] = paint[PLAYER]
        frame[VIEW:] = paint[BAR_COLOUR]
        for left in (3, 14, 21, 40):
            frame[VIEW + 2 : VIEW + 6, left : left + 3] = paint[0]
        return frame
