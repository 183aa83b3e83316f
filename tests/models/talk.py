"""A conversation with a provider, for tests that need no game."""

import dataclasses
import importlib
import io
import json

import numpy as np
import PIL.Image
import pytest

from framekeep.shared.messages import (
    Picture,
    Reply,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
    UserMessage,
)
from framekeep.shared.model import ModelFault, Request
from framekeep.shared.settings import Settings
from tests.models.server import KEY, MODELS, Answer, Call

SCHEMA = {"type": "object", "properties": {"action": {"type": "string"}}}
TOOLS = (ToolSpec("play", "Play.", SCHEMA), ToolSpec("inspect", "Look.", SCHEMA))
PLAY = Answer("Going up.", [Call("play", {"action": "UP"})])


def make(wire, model_id=None, transport=None, **settings):
    module = importlib.import_module(f"framekeep.models.{wire}")
    return module.make(model_id or MODELS[wire].partition("/")[2], Settings(**settings), transport)


def picture(turn):
    return Picture(f"t{turn} f0", 64, 32, {"turn": turn})


def pixels(turn):
    return np.random.default_rng(turn).integers(0, 256, (32, 64, 3), dtype=np.uint8)


def through_json(reply):
    """The reply as a resumed run gets it back."""
    data = json.loads(json.dumps(dataclasses.asdict(reply)))
    calls = [ToolCall(**call) for call in data["calls"]]
    return Reply(**{**data, "calls": calls, "usage": Usage(**data["usage"])})


class Talk:
    """Asks, and answers each call with some text and a new picture."""

    def __init__(self, model, tools=TOOLS):
        self.model, self.tools = model, tools
        self.messages = [UserMessage(["Begin.", picture(0)])]
        self.drawn = []

    def draw(self, wanted):
        self.drawn.append(wanted.label)
        file = io.BytesIO()
        PIL.Image.fromarray(pixels(wanted.recipe["turn"])).save(file, "PNG")
        return file.getvalue()

    def ask(self):
        return self.model.reply(Request("Win.", self.messages, self.draw, self.tools, "run-1"))

    def turn(self, text="Done."):
        reply = self.ask()
        results = [
            ToolResult(call.id, True, [text, picture(len(self.messages) + index)])
            for index, call in enumerate(reply.calls)
        ]
        self.messages += [reply, UserMessage([] if results else ["Go on."], results)]
        return reply


def fault_of(talk):
    with pytest.raises(ModelFault) as caught:
        talk.ask()
    assert KEY not in str(caught.value)
    assert str(caught.value).isprintable()
    return caught.value
