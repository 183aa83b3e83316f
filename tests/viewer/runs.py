"""Runs for the viewer to show. Their player is a script, and their words are made up."""

import contextlib
import subprocess
import sys
import threading

import numpy as np

import framekeep
from framekeep import POINT, ActionSpec, EnvSpec, Observation, Param, State
from framekeep.agent.lifecycle.open import open_session
from framekeep.agent.loop import Loop
from framekeep.agent.presets import make_settings
from framekeep.hosts.external import open_player, serve_until_over
from framekeep.shared.calls import CallQueue
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import Reply, Usage
from framekeep.shared.settings import Settings
from framekeep.viewer.server import serving
from tests.players import Scripted, arguments_of, call
from tests.solutions import defeat, level_solutions

ATTACK = "<script>window.attacked = 1</script><img src=x onerror='window.attacked = 1'>"
GUIDE = "# Prism\nA click turns a mirror.\nBombs may be harmless."
BETTER_GUIDE = "# Prism\nA click turns a mirror.\nLight on a bomb loses the level."
DEATH = len(defeat("prism"))
"""The turn at which `story` loses. A reset follows, and then a plan that wins the first level."""
LEVEL_ONE = DEATH + 1 + len(level_solutions("prism")[0])
LAST = LEVEL_ONE + len(level_solutions("prism")[1])


def steps(actions):
    return call("play", steps=[arguments_of(action) for action in actions], keep_going=True)


def story(folder, on_request=lambda request: None):
    """Two levels of demo:prism, with notes, an inspect, a refusal, a death and a handoff."""
    first, second, *_ = level_solutions("prism")
    region = {"x": 64, "y": 64, "width": 128, "height": 96}
    script = [
        ("I will try a mirror.", 1000, call("write_guide", content=GUIDE), steps(defeat("prism"))),
        (
            f"What happened in t{DEATH} f0?",
            2000,
            call("inspect", views=[{"turn": DEATH, "frame": 0, "region": region}]),
            call("play", action="FLY"),
        ),
        (
            f"It was the bomb. {ATTACK}",
            3000,
            call("write_guide", content=BETTER_GUIDE),
            call("write_working", content=ATTACK),
            call("play", action="RESET"),
        ),
        ("Now around it.", 95_000, steps(first)),
        ("", 96_000, call("save_compact_checkpoint", working_memory="Level 2 has a filter.")),
        ("Through the zebra filter.", 1500, steps(second)),
    ]
    replies = iter(
        Reply(text, calls, "Thinking it over.", usage=Usage(tokens, 50, cost=0.25))
        for text, tokens, *calls in script
    )

    def answer(request):
        on_request(request)
        return next(replies)

    with open_session(
        "demo:prism", folder, Settings(model="scripted", max_actions=LAST)
    ) as controller:
        Loop(controller, Scripted(answer)).run()


class Growing:
    """A game whose frames change size, even within a turn."""

    spec = EnvSpec("Grow.", [ActionSpec("GROW")])

    def reset(self, seed):
        return Observation([np.full((16, 16, 3), 40, np.uint8)])

    def step(self, action):
        return Observation([np.full((16, width, 3), width, np.uint8) for width in (32, 128)])


class KeysAndDrags(Growing):
    """Actions like those of a browser game or a pygame one."""

    keys = Param("keys", "text", choices=["w", "tab", "Space", "left", "right"], items=(1, 4))
    target = (Param("to_x", "x"), Param("to_y", "y"), Param("slowly", "boolean", default=False))
    spec = EnvSpec(
        "Tidy.", [ActionSpec("press", "", [keys]), ActionSpec("drag", "", POINT + target)]
    )

    def step(self, action):
        return self.reset(0)


class Short(Growing):
    """Two levels of one action each. Its score is 100, or 0.946 without baselines."""

    spec = EnvSpec("Go.", [ActionSpec("GO")], levels=2, baselines=[1, 1])

    def reset(self, seed):
        self.done = 0
        return super().reset(seed)

    def step(self, action):
        self.done += 1
        state = State.WIN if self.done == 2 else State.PLAYING
        frames = super().reset(0).frames
        return Observation(frames, state, levels_completed=self.done, score=0.946)


class Brief(Short):
    pass


class Unrated(Short):
    spec = EnvSpec("Go.", [ActionSpec("GO")], measure="return")


class Losing(Unrated):
    def step(self, action):
        return Observation(self.reset(0).frames, score=-5)


class Spender(framekeep.Model):
    """Each action costs a quarter. The user stops it at its `stop`th, or else it may fail."""

    def __init__(self, stop=None, fails=False):
        self.stop, self.fails, self._asked = stop, fails, 0

    def reply(self, request):
        if self.fails and request.status.turn == 1:
            raise RunStopped(EndReason.MODEL_ERROR, "The server fell over.")
        self._asked += 1
        if self._asked == self.stop:
            raise KeyboardInterrupt
        return Reply(calls=[call("play", action="GO")], usage=Usage(100, 10, cost=0.25))


def stopped_sweep(out, stop):
    """Three arms, two games and two repeats, stopped at the first arm's `stop`th request."""
    arms = {
        "steady": {"model": Spender(stop)},
        "short": {"model": Spender(), "max_actions": 1},
        "failing": {"model": Spender(fails=True)},
    }
    with contextlib.suppress(KeyboardInterrupt):
        framekeep.run([Short, Brief], out=out, arms=arms, repeats=2, max_total_cost=10)


@contextlib.contextmanager
def person_playing(env, folder):
    """What `framekeep play` does, in this process. Gives the address, and a function to stop."""
    calls, opened = CallQueue(), threading.Event()

    def play():
        with open_player(env, folder, make_settings({"model": "human"}), marks=()) as player:
            opened.set()
            serve_until_over(player, calls)

    def stop():
        calls.close()
        game.join()

    game = threading.Thread(target=play)
    game.start()
    try:
        assert opened.wait(60)
        with serving([folder], port=0, calls=calls) as address:
            yield address, stop
    finally:
        stop()


@contextlib.contextmanager
def command(*arguments):
    """A running `framekeep view` or `play`, and the address that it printed."""
    line = [sys.executable, "-m", "framekeep", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line for line in process.stdout if "http://" in line).split()[1]
        finally:
            process.terminate()
