"""`framekeep verify`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options


def command(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A run, or a folder of runs.")],
    games_dir: options.GamesDir = None,
    as_json: options.Json = False,
) -> None:
    """Play a run's actions again on a fresh game, and compare every frame."""
    from framekeep.evaluation.verify import verify_run
    from framekeep.memory.database import find_run, find_runs

    verdicts = []
    for folder in find_runs(path) or [find_run(path)]:
        verdict = verify_run(folder, games_dir)
        verdicts.append(verdict)
        if as_json:
            continue
        if verdict.ok:
            print(f"ok      {verdict.path}: {verdict.turns} turns match")
        else:
            print(f"DIFFERS {verdict.path}: {verdict.differences[0]}")
        for difference in verdict.animation_differences:
            print(f"        animation only, {difference}")
        if verdict.gaps:
            print(f"        no frames arrived for turn {', '.join(map(str, verdict.gaps))}")
        if verdict.unchecked:
            print(f"        {verdict.unchecked} turns not checked: an action may not have landed")
    ok = all(verdict.ok for verdict in verdicts)
    if as_json:
        options.print_json({"ok": ok, "runs": verdicts})
    raise typer.Exit(0 if ok else 1)
