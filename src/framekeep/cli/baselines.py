"""`framekeep baselines`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli.output import say, writing
from framekeep.shared.errors import UsageError


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Runs, or their folders.")],
    to: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Default: standard output.")
    ] = None,
) -> None:
    """Turn people's `play` runs into a baselines file: the upper median of each level."""
    from framekeep.evaluation.scoring.baselines import as_csv, gather_plays
    from framekeep.memory.database import find_runs

    folders = [folder for path in paths for folder in find_runs(path)]
    games = gather_plays(folders)
    text = as_csv({game: plays.baselines for game, plays in games.items()})
    if not any(plays.baselines for plays in games.values()):
        raise UsageError(
            f"No person completed a level in these {len(folders)} runs. "
            "Give runs made with `framekeep play`, of a game that has levels."
        )
    for game, plays in sorted(games.items()):
        completions = ", ".join(str(len(actions)) for actions in plays.by_level) or "no levels"
        say(f"{game}: runs: {plays.runs}; completions of each level: {completions}")
        if not all(plays.by_level):
            level = len(plays.baselines) + 1
            outcome = "level scores, but no game score" if plays.baselines else "no row"
            say(f"  Nobody completed level {level}, so this game gets {outcome}.")
    if skipped := len(folders) - sum(plays.runs for plays in games.values()):
        say(f"Runs left out, as copies or not played by a person: {skipped}")
    if to is None:
        print(text, end="")
        return
    with writing(to):
        to.write_text(text, encoding="utf-8")
    print(to)
