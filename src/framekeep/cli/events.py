"""`framekeep events`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from framekeep.shared.errors import UsageError, unknown

_FOLLOW_SECONDS = 0.5


def command(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A run, or a folder of runs.")],
    kinds: Annotated[
        list[str] | None,
        typer.Option("--kind", metavar="KIND", help="Only these, such as retry. Repeatable."),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Wait for more, until Ctrl-C.")] = False,
) -> None:
    """Print every turn, reply, tool call, retry and handoff as a line of JSON."""
    from framekeep.evaluation.event_log import TURN, EventLog
    from framekeep.memory.database import find_run, find_runs
    from framekeep.memory.schema import EVENT_TYPES

    for kind in kinds or ():
        if kind not in (TURN, *EVENT_TYPES):
            raise UsageError(unknown("kind of event", kind, [TURN, *EVENT_TYPES]))
    logs: dict[Path, EventLog] = {}
    while True:
        for folder in find_runs(path) or ([] if follow else [find_run(path)]):
            for kind, line in logs.setdefault(folder, EventLog(folder)).new_lines():
                if not kinds or kind in kinds:
                    print(line, flush=follow)
        if not follow:
            return
        time.sleep(_FOLLOW_SECONDS)
