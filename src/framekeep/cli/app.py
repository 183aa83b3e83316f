"""The list of commands. Each is the function `command` of its own module."""

import importlib
from collections.abc import Sequence
from typing import Annotated

import typer

COMMANDS = (
    "run",
    "list",
    "rules",
    "score",
    "report",
    "view",
    "play",
    "start",
    "call",
    "stop",
    "mcp",
    "verify",
    "export",
    "import",
    "fork",
    "events",
    "baselines",
    "judge",
    "improve",
    "check",
)


def make_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """The application. If `arguments` name a command, only that one is loaded."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_framekeep)
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        module = f"framekeep.cli.{name}{'_' if name == 'import' else ''}"
        app.command(name)(importlib.import_module(module).command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"framekeep {version('framekeep')}")
        raise typer.Exit


def _framekeep(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Let a multimodal model play long visual games, and keep every frame."""
