"""`framekeep fork`."""

import sys
from typing import Annotated

import typer

from framekeep.cli import options


def command(
    run: options.RunPath,
    turn: Annotated[int, typer.Option(metavar="N", help="The last turn that the fork keeps.")],
    model: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Who plays on (default: as before).")
    ] = None,
    out: options.Out = None,
    games_dir: options.GamesDir = None,
    preset: options.Preset = None,
    max_actions: options.MaxActions = None,
    context_tokens: options.ContextTokens = None,
    base_url: options.BaseUrl = None,
    effort: options.Effort = None,
    tools: options.Tools = None,
    prompt: options.Prompt = None,
    guide: options.Guide = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Play on from a turn of a run, as a new run. The same command again goes on with it."""
    from framekeep.agent.runner import play_run
    from framekeep.cli.results import print_scores
    from framekeep.evaluation.fork import make_fork
    from framekeep.evaluation.scoring.scores import score_run
    from framekeep.memory.database import find_run
    from framekeep.memory.record import Record

    given = options.gather(
        config,
        assignments,
        model=model,
        games_dir=games_dir,
        preset=preset,
        max_actions=max_actions,
        context_tokens=context_tokens,
        base_url=base_url,
        effort=effort,
        tools=tools,
        prompt=prompt,
        guide=guide,
    )
    env, folder, settings = make_fork(find_run(run), turn, out, given)
    print(f"The fork is in {folder}. The same command goes on with it.", file=sys.stderr)
    play_run(env, folder, settings)
    with Record(folder) as record:
        print_scores([score_run(record)], [], as_json=as_json)
