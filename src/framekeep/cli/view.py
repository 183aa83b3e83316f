"""`framekeep view`."""

import contextlib
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options

Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Beyond loopback, the page needs a token.")
]
Port = Annotated[
    int | None, typer.Option(metavar="N", min=0, max=65535, help="Default: 8765, or a free one.")
]
Open = Annotated[
    bool, typer.Option("--open/--no-open", help="Open a browser, if run from a terminal.")
]


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="A run, a folder of runs, or an ARC recording."),
    ],
    host: Host = "127.0.0.1",
    port: Port = None,
    browser: Open = True,
    games_dir: options.GamesDir = None,
) -> None:
    """Watch runs in a browser, live or afterwards. Ctrl-C stops."""
    from framekeep.viewer.run_index import imported
    from framekeep.viewer.server import serving

    with (
        imported(paths, games_dir) as (folders, recordings),
        serving(folders, recordings, host=host, port=port) as address,
    ):
        announce(address, browser)
        wait_for_interrupt()


def announce(address: str, browser: bool) -> None:
    print(f"Open {address} (Ctrl-C stops)", flush=True)
    if browser and sys.stdout.isatty():
        typer.launch(address)


def wait_for_interrupt() -> None:
    """Ctrl-C is the ordinary way to leave a viewer, and no failure."""
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)
