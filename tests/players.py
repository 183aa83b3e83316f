"""Driving the real controller and loop from a test."""

import contextlib
import io
import json

import numpy as np
from PIL import Image

from framekeep.agent.lifecycle.open import open_session
from framekeep.agent.loop import Loop
from framekeep.agent.presets import make_settings
from framekeep.env_adapters.registry import resolve_environments
from framekeep.memory.record import Record
from framekeep.shared.errors import RunStopped
from framekeep.shared.messages import Reply, ToolCall
from framekeep.shared.model import Model


class Player:
    """Calls tools as `player.play(action="UP")`."""

    def __init__(self, controller):
        self.controller = controller
        self.record = controller.recorder

    def __getattr__(self, tool):
        return lambda **arguments: self.controller.call(call(tool, **arguments))

    def pixels(self, picture):
        png = self.controller.renderer.png(picture)
        return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


@contextlib.contextmanager
def playing(env, folder, player=None, /, **values):
    settings = make_settings(values)
    [name] = resolve_environments([env], settings)
    with open_session(name, folder, settings, model=player) as controller:
        yield Player(controller)


def call(tool, **arguments):
    return ToolCall("id", tool, json.dumps(arguments))


def calling(tool, **arguments):
    return Reply(calls=[call(tool, **arguments)])


def arguments_of(action, scale=8):
    """`play`'s arguments for an action in frame coordinates."""
    return {"action": action.name, **{k: v * scale + scale // 2 for k, v in action.args.items()}}


class Scripted(Model):
    """A model that answers with `script(request)`, and keeps the requests."""

    def __init__(self, script):
        self.script = script
        self.requests = []

    def reply(self, request):
        self.requests.append(request)
        return self.script(request)


def run_loop(env, folder, model, /, **values):
    """Play until the run stops, for whatever reason, and return its record."""
    with contextlib.suppress(RunStopped), playing(env, folder, model, **values) as player:
        Loop(player.controller, model).run()
    return Record(folder)
