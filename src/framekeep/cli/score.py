"""`framekeep score`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...")], as_json: options.Json = False
) -> None:
    """Score runs."""
    from framekeep.evaluation.scores import score_run, summarise
    from framekeep.memory.database import find_runs
    from framekeep.memory.record import Record

    scores = []
    for folder in (folder for path in paths for folder in find_runs(path)):
        with Record(folder) as record:
            scores.append(score_run(record))
    options.print_json(summarise(scores))
