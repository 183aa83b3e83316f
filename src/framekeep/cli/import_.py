"""`framekeep import`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options
from framekeep.cli.output import print_json


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="RECORDING...")],
    out: options.Out = None,
    games_dir: options.GamesDir = None,
    as_json: options.Json = False,
) -> None:
    """Make runs from official ARC recordings, and print their folders."""
    from framekeep.evaluation.benchmarks.arc.recordings import import_recording

    folders = []
    for path in paths:
        for folder in import_recording(path, out or Path("runs", "imported"), games_dir):
            folders.append(str(folder))
            if not as_json:
                print(folder)
    if as_json:
        print_json({"runs": folders})
