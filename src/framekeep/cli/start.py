"""`framekeep start`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options

New = Annotated[
    bool, typer.Option("--new", help="Begin a new run, though --out holds one of this game.")
]
Player = Annotated[
    str | None,
    typer.Option("--player", "--model", metavar="NAME", help="Who plays, for the record."),
]


def command(
    env: Annotated[str, typer.Argument(metavar="ENV")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of runs.")],
    games_dir: options.GamesDir = None,
    preset: options.Preset = None,
    max_actions: options.MaxActions = None,
    tools: options.Tools = None,
    prompt: options.Prompt = None,
    guide: options.Guide = None,
    seed: options.Seed = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    idle_seconds: Annotated[
        float | None,
        typer.Option(metavar="N", min=0.1, max=1e6, help="Release the game after this silence."),
    ] = None,
    new: New = False,
    player: Player = None,
    as_json: options.Json = False,
) -> None:
    """Open or resume a run for a player in a shell, and print all that the player needs."""
    from framekeep.cli.quick_call import call
    from framekeep.hosts.external import BRIEFING, player_settings
    from framekeep.hosts.shell.opening import start_run
    from framekeep.models.kinds import SHELL

    values = options.gather(
        config,
        assignments,
        games_dir=games_dir,
        preset=preset,
        max_actions=max_actions,
        tools=tools,
        prompt=prompt,
        guide=guide,
        seed=seed,
    )
    run = start_run(env, out, player_settings(SHELL, player, values), idle_seconds, new=new)
    call(run, BRIEFING.name, "{}", as_json=as_json)
