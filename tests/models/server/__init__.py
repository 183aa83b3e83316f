"""A strict loopback server that speaks Messages, Responses and Chat Completions, all streamed.

A script is a function from `Seen`, a request in no provider's format, to an outcome:

    def script(seen):
        if "t3 f0" in seen.latest_text:
            return Failure("overloaded")
        return Answer(calls=[Call("play", {"action": "ACTION1"})])

    with Server(script) as server:
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        framekeep.run(..., model=MODELS["anthropic"], base_url=server.url("anthropic"))
    assert not server.rejections

The outcomes are `Answer`, `Failure` (an error as that API words it), `Broken` (a stream that goes
wrong half way), `Edited` and `Raw`. A list of outcomes will do for a script. Before the script
runs, the server rejects what the real API would; the reasons collect in `server.rejections`, and
the accepted requests in `server.seen`. An exception in the script is raised again on leaving
`with`.

Known field names come from the SDKs' own types. The other rules come from the providers' docs and
from reported errors, not from calls to their services.
"""

from tests.models.server.script import Answer, Broken, Call, Edited, Failure, Image, Raw, Said, Seen
from tests.models.server.serve import KEY, MODELS, WIRES, Server

__all__ = [
    "KEY",
    "MODELS",
    "WIRES",
    "Answer",
    "Broken",
    "Call",
    "Edited",
    "Failure",
    "Image",
    "Raw",
    "Said",
    "Seen",
    "Server",
]
