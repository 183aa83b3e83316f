"""A process that plays a run with plans, notes and handoffs, for tests that kill it.

Its replies depend only on the request, so they are the same however often it is started.
"""

import json
import os
import sys
import zlib
from pathlib import Path

from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.messages import Reply
from tests.players import Scripted, arguments_of, call, run_loop
from tests.solutions import defeat, solution

GAME = "glacier"
MOVES = [
    *map(arguments_of, defeat(GAME)),
    {"action": "RESET"},
    *map(arguments_of, solution(GAME)),
]


def script(request):
    turn = request.status.turn
    seen = zlib.crc32(json.dumps(request.messages, default=vars).encode())
    if request.handoff:
        return Reply(calls=[call(CHECKPOINT, working_memory=f"at t{turn}, having seen {seen}")])
    if seen % 5 == 0:
        return Reply("Let me think.")
    return Reply(
        calls=[
            call("edit_note", note="guide", new=f"t{turn}: {seen}"),
            call("play", steps=MOVES[turn : turn + 3]),
            call("inspect", views=[{"turn": 0}]),
            call("play", steps=MOVES[turn + 3 : turn + 5]),
        ]
    )


def play(folder):
    run_loop(f"demo:{GAME}", folder, Scripted(script), context_images=7).close()


if __name__ == "__main__":
    # One line on standard input starts one player, as a fork, which spares the imports.
    for line in sys.stdin:
        if (pid := os.fork()) == 0:
            print(os.getpid(), flush=True)
            play(Path(line.strip()))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
