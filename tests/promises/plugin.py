"""A plug-in as the docs of release 0.1.0 taught: a game, a family, a tool and a back end."""

from typing import ClassVar

import numpy as np
from PIL import Image
from pydantic import BaseModel

from framekeep import (
    ActionSpec,
    Backend,
    Capability,
    EnvSpec,
    Found,
    Observation,
    Source,
    State,
)


class Steps:
    """Each action's name is the state that it leads to."""

    spec = EnvSpec("Win.", [ActionSpec(name) for name in State.__members__], version="1")

    def __init__(self, broken=False):
        self.broken, self.count = broken, 0

    def reset(self, seed):
        return Observation([np.zeros((8, 8, 3), np.uint8)], score=0)

    def step(self, action):
        if self.broken:
            raise RuntimeError("The game broke.")
        self.count += 1
        frame = np.full((8, 8, 3), self.count, np.uint8)
        return Observation([frame], State[action.name], score=self.count)


def resolve(name, settings):
    return ["one", "two"] if name == "all" else [name]


def make(name, settings):
    return Steps(**settings.env)


class Idle(Backend):
    """It needs nothing, so any tool can be offered with it."""

    class Options(BaseModel):
        word: str = ""


class Everything(Capability):
    description = "Use every method of the bench."
    arguments = Source
    backends: ClassVar = {"plain": Backend}

    def run(self, args):
        screen = self.bench.look(args)
        picture = self.bench.shown(screen)
        self.bench.keep_array(self.bench.detailed(screen), screen.label, "detailed")
        self.bench.keep_table([{"n": 1}], screen.label)
        return [
            f"{self.backend.options.word} {self.bench.keep_url('http://127.0.0.1/')}",
            self.bench.keep_picture(picture, screen.label),
            self.bench.keep_overlay(screen, Image.fromarray(255 - picture), "inverted"),
            *self.bench.report(screen, [Found((0, 0, 4, 4), {"n": 1})], picture.shape, "box"),
        ]
