"""An agent of your own. Try it: framekeep run demo:glacier --model py:examples/agent.py:Cycle"""

import json

from framekeep import Model, Reply, Request, ToolCall


class Cycle(Model):
    def reply(self, request: Request) -> Reply:
        if request.handoff:
            notes = {"working_memory": "I take the actions in turn."}
            return Reply(calls=[ToolCall("1", "save_compact_checkpoint", json.dumps(notes))])
        action = request.status.available[request.status.turn % len(request.status.available)]
        return Reply(calls=[ToolCall("1", "play", json.dumps({"action": action}))])
