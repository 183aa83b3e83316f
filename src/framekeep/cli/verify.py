"""`framekeep verify`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framekeep.cli import options
from framekeep.cli.output import print_json
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.secrets import without_secrets

if TYPE_CHECKING:
    from framekeep.evaluation.verify import Verification


def command(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A run, or a folder of runs.")],
    games_dir: options.GamesDir = None,
    as_json: options.Json = False,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="env.KEY=VALUE", help="A game's setting that the record hides."
        ),
    ] = None,
) -> None:
    """Play a run's actions again on a fresh game, and compare every frame."""
    from framekeep.evaluation.verify import verify_run
    from framekeep.memory.database import find_run, find_runs

    verifications, errors = [], []
    given = options.gather(None, assignments)
    env = given.pop("env", {})
    if given or not isinstance(env, dict):
        raise UsageError("verify uses the run's own settings. --set takes only env.KEY=VALUE.")
    folders = find_runs(path) or [find_run(path)]
    for folder in folders:
        try:
            verifications.append(verify_run(folder, games_dir, env))
        except FramekeepError as error:
            if len(folders) == 1:
                raise
            errors.append({"path": str(folder), "error": without_secrets(str(error))})
            print(f"FAILED  {folder}: {errors[-1]['error']}", file=sys.stderr)
        else:
            if not as_json:
                _print(verifications[-1])
    ok = not errors and all(verification.ok for verification in verifications)
    if as_json:
        print_json({"ok": ok, "runs": verifications, "errors": errors})
    raise typer.Exit(0 if ok else 1)


def _print(verification: "Verification") -> None:
    if verification.ok and verification.log_missing:
        print(f"PARTIAL {verification.path}: {verification.turns} turns match, its log is missing")
    elif verification.ok:
        print(f"ok      {verification.path}: {verification.turns} turns match")
    else:
        print(f"DIFFERS {verification.path}: {verification.differences[0]}")
    for difference in verification.animation_differences:
        print(f"        animation only, {difference}")
    if verification.gaps:
        print(f"        no frames arrived for turn {', '.join(map(str, verification.gaps))}")
    if verification.unchecked:
        print(f"        {verification.unchecked} turns not checked: an action may not have landed")
