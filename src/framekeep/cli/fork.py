"""`framekeep fork`."""

import sys
from typing import Annotated

import typer

from framekeep.cli import options
from framekeep.cli.turn_counter import turn_counter


@options.with_flags(
    "games_dir",
    "preset",
    "max_actions",
    "context_tokens",
    "base_url",
    "effort",
    "tools",
    "prompt",
    "guide",
    "config",
    "assignments",
)
def command(
    run: options.RunPath,
    turn: Annotated[int, typer.Option(metavar="N", help="The last turn that the fork keeps.")],
    model: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Who plays on (default: as before).")
    ] = None,
    out: options.Out = None,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Play on from a turn of a run, as a new run. The same command again goes on with it."""
    from framekeep.agent.runner import play_run
    from framekeep.cli.results import print_scores
    from framekeep.evaluation.fork import make_fork
    from framekeep.evaluation.scoring.scores import score_run
    from framekeep.memory.database import find_run
    from framekeep.memory.record import Record

    given = options.gather(model=model, **flags)
    with turn_counter():
        env, folder, settings = make_fork(find_run(run), turn, out, given)
        print(f"The fork is in {folder}. The same command goes on with it.", file=sys.stderr)
        play_run(env, folder, settings)
    with Record(folder) as record:
        print_scores([score_run(record)], [], as_json=as_json)
