"""Games that misbehave in the ways that a host must put up with."""

import asyncio
import os
import time
from dataclasses import replace
from pathlib import Path

import pytest

from tests.games import Corridor


class Chatty(Corridor):
    """Prints as it goes and, like a browser game, cannot be played inside an event loop."""

    def observe(self, *arguments):
        os.write(1, b"a stray line\n")
        with pytest.raises(RuntimeError):
            asyncio.get_running_loop()
        return super().observe(*arguments)


class Held(Corridor):
    """While the file $HOLD exists, the third step right writes its pid there and waits."""

    def step(self, action):
        if self.place == 2:
            wait_while_held()
        return super().step(action)


class SlowToOpen(Corridor):
    """While the file $HOLD exists, it writes its pid there and does not open."""

    def reset(self, seed):
        wait_while_held()
        return super().reset(seed)


class Unrepeatable(Corridor):
    spec = replace(Corridor.spec, replayable=False)


def wait_while_held():
    hold = Path(os.environ["HOLD"])
    if hold.exists():
        hold.write_text(str(os.getpid()))
    while hold.exists():
        time.sleep(0.01)
