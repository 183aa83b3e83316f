"""`framekeep score`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Runs, their folders, recordings or scorecards."),
    ],
    games_dir: options.GamesDir = None,
    as_json: options.Json = False,
) -> None:
    """Print the score of each run, each game and all of them."""
    from framekeep.cli.results import print_scores
    from framekeep.evaluation.collect import collect

    print_scores(collect(paths, games_dir), as_json=as_json)
