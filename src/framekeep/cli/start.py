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
with_player_flags = options.with_flags(
    "games_dir",
    "preset",
    "max_actions",
    "tools",
    "prompt",
    "guide",
    "seed",
    "config",
    "assignments",
)


@with_player_flags
def command(
    env: Annotated[str, typer.Argument(metavar="ENV")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of runs.")],
    *,
    flags: options.Flags,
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

    settings = player_settings(SHELL, player, options.gather(**flags))
    run = start_run(env, out, settings, idle_seconds, new=new)
    call(run, BRIEFING.name, "{}", as_json=as_json)
