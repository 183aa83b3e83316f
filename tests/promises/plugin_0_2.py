"""A plug-in as the docs of release 0.2.0 taught: an agent, a provider, a policy and a preset.

Stored runs hold this file's hash, so it must not change.
"""

import json

import framekeep

TERSE = {"preset": "paper", "handoff_prompt": "Save your notes."}


class Cycle(framekeep.Model):
    """Takes the actions in turn, and counts its replies across resumes."""

    def __init__(self, stride=1, settings=None):
        self.stride, self.count = stride, 0

    def reply(self, request):
        self.count += 1
        moves = [name for name in request.status.available if name != "RESET"] or ["RESET"]
        tool, arguments = "play", {"action": moves[request.status.turn * self.stride % len(moves)]}
        if request.handoff:
            tool, arguments = "save_compact_checkpoint", {"working_memory": "In turn."}
        return framekeep.Reply(
            calls=[framekeep.ToolCall("1", tool, json.dumps(arguments))],
            usage=framekeep.Usage(100, 10, cost=0.01),
            native={"count": self.count},
        )

    def restore(self, replies):
        for reply in replies:
            self.count = reply.native["count"]


def make(model_id, settings):
    return Cycle(int(model_id), settings)


class Forgetful:
    """Keeps two exchanges, and says so."""

    def make_room(self, context):
        if context.nearly_full():
            context.renew("full")
        elif context.transcript.exchanges > 2:
            context.trim(1)
            context.say("reminder", ["The oldest exchange is gone."])
