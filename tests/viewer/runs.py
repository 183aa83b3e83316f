"""Runs for the viewer to show. Their player is a script, and their words are made up."""

import contextlib
import subprocess
import sys

import numpy as np

from framekeep import POINT, ActionSpec, EnvSpec, Observation, Param
from framekeep.agent.lifecycle.open import open_session
from framekeep.agent.loop import Loop
from framekeep.shared.messages import Reply, Usage
from framekeep.shared.settings import Settings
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

    keys = Param("keys", "text", choices=["left", "Space", "w"], items=(1, 4))
    target = (Param("to_x", "x"), Param("to_y", "y"), Param("slowly", "boolean", default=False))
    spec = EnvSpec(
        "Tidy.", [ActionSpec("press", "", [keys]), ActionSpec("drag", "", POINT + target)]
    )

    def step(self, action):
        return self.reset(0)


@contextlib.contextmanager
def command(*arguments):
    """A running `framekeep view` or `play`, and the address that it printed."""
    line = [sys.executable, "-m", "framekeep", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line for line in process.stdout if "http://" in line).split()[1]
        finally:
            process.terminate()
