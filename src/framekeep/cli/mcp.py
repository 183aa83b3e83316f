"""`framekeep mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options
from framekeep.cli.start import New, Player, with_player_flags


@with_player_flags
def command(
    env: Annotated[str, typer.Argument(metavar="ENV")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of runs.")],
    *,
    flags: options.Flags,
    http: Annotated[
        bool, typer.Option("--http", help="Serve streamable HTTP on loopback, not stdio.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="Implies --http.")
    ] = None,
    new: New = False,
    player: Player = None,
) -> None:
    """Open or resume a run, and serve its tools over MCP."""
    from framekeep.hosts.external import player_settings
    from framekeep.hosts.mcp import serve_http, serve_stdio
    from framekeep.models.kinds import MCP

    settings = player_settings(MCP, player, options.gather(**flags))
    if http or port is not None:
        serve_http(env, out, settings, port or 0, new=new)
    else:
        serve_stdio(env, out, settings, new=new)
