"""`framekeep score`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options

Paths = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", help="Runs, their folders, recordings or scorecards."),
]
Baselines = Annotated[
    Path | None,
    typer.Option(metavar="FILE.csv", help="Human baselines, as `framekeep baselines` writes them."),
]


def command(
    paths: Paths,
    games_dir: options.GamesDir = None,
    baselines: Baselines = None,
    as_json: options.Json = False,
) -> None:
    """Print the score of each run, each game and all of them."""
    from framekeep.cli.results import print_scores
    from framekeep.evaluation.scoring.collect import collect

    print_scores(collect(paths, games_dir, baselines), paths, as_json=as_json)
