"""A game whose every frame is different noise, so that a picture can be traced to its frame."""

import numpy as np

from framekeep.shared.game import ActionSpec, EnvSpec, Observation, State

SCALE = 4


def frame(turn, index):
    return np.random.default_rng([turn, index]).integers(0, 256, (16, 24, 3), dtype=np.uint8)


def as_shown(turn, index):
    return frame(turn, index).repeat(SCALE, axis=0).repeat(SCALE, axis=1)


class Noise:
    """Won after `steps` actions. Each draws two frames, and the player is shown the second."""

    spec = EnvSpec("Keep going.", [ActionSpec("GO")], scale=SCALE)

    def __init__(self, steps):
        self.steps = steps

    def reset(self, seed):
        self.turn = 0
        return Observation([frame(0, 0)])

    def step(self, action):
        self.turn += 1
        state = State.WIN if self.turn == self.steps else State.PLAYING
        return Observation([frame(self.turn, 0), frame(self.turn, 1)], state)


class LargeNoise(Noise):
    """Its pictures take enough tokens to show in a server's count."""

    spec = EnvSpec("Keep going.", [ActionSpec("GO")], scale=24)
