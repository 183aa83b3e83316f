"""A Gymnasium game that keeps every command, and a player whose latency is known."""

import os
import signal
import sys
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np

from framekeep.agent.context import ask
from framekeep.memory.recorder import Recorder
from framekeep.shared.errors import EndReason, RunStopped
from tests.players import Scripted, calling, run_loop

CART = "gym:tests.cart:Cart-v0"
SENT = []
"""The commands of the latest episode."""


class Cart(gymnasium.Env):
    """10 steps a second. The picture shows where the cart is, and how many steps have passed."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode, low=-1.0, high=1.0, dtype="float32"):
        self.render_mode = render_mode
        self.action_space = gymnasium.spaces.Box(low, high, (1,), dtype)
        self.observation_space = gymnasium.spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        SENT.clear()
        return 0, {}

    def step(self, action):
        SENT.append(float(action[0]))
        return 0, 0, False, False, {}

    def render(self):
        frame = np.zeros((8, 64, 3), np.uint8)
        frame[:4, round(4 * sum(SENT)) % 64] = frame[6:, len(SENT) % 64] = 255
        return frame


gymnasium.register("Cart-v0", Cart)


class Clock:
    """Stands in for the `time` module. It moves only when someone sleeps."""

    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def play_slowly(folder, replies, game=CART, settings=(), **env):
    """Run the loop. `replies` are (seconds, answer): `play`'s arguments, a Reply or a fault."""
    clock, replies = Clock(), iter(replies)

    def reply(request):
        seconds, answer = next(replies, (0, RunStopped(EndReason.PLAYER_DONE)))
        clock.sleep(seconds)
        if isinstance(answer, Exception):
            raise answer
        return calling("play", **answer) if isinstance(answer, dict) else answer

    with mock.patch.object(ask, "time", clock):
        return run_loop(game, folder, Scripted(reply), env={"realtime": 1, **env}, **dict(settings))


REPLIES = [
    (0.3, {"plan": "set(1,2)", "queue": "set(0.5,2) set(-1,4)"}),
    (1.5, {"plan": "set(1,2)", "queue": "set(0.5,2)"}),
    (0.4, {"plan": "set(1,2)"}),
]


def die_in_a_wait():
    """Play REPLIES, and be killed with the second queued action sent but not recorded."""

    def add_turn(recorder, *arguments, real=Recorder.add_turn):
        if recorder.last_turn == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(recorder, *arguments)

    Recorder.add_turn = add_turn
    play_slowly(Path(sys.argv[1]), REPLIES)
