"""`framekeep call`."""

from typing import Annotated

import typer

from framekeep.cli import options


def command(
    run: options.RunPath,
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="`briefing` lists them.")],
    arguments: Annotated[
        str | None, typer.Argument(metavar="[JSON]", help="Or give it on standard input.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Call one tool in a run opened by `start`, and print its text and its pictures' paths.

    The exit status is 2 if the call is refused, and 1 if the run fails.
    """
    from framekeep.cli.quick_call import call

    raise typer.Exit(call(run, tool, arguments, as_json=as_json))
