"""A Gymnasium game of 10 steps a second. A stored run holds this file's hash: never change it."""

import gymnasium
import numpy as np


class Slider(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    action_space = gymnasium.spaces.Box(-1, 1, (1,))
    observation_space = gymnasium.spaces.Discrete(1)

    def __init__(self, render_mode):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        self.place = 0.0
        return 0, {}

    def step(self, action):
        self.place += float(action[0])
        return 0, 0, False, False, {}

    def render(self):
        frame = np.zeros((8, 64, 3), np.uint8)
        frame[:, round(4 * self.place) % 64] = 255
        return frame


gymnasium.register("Slider-v0", Slider)
