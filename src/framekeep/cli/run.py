"""`framekeep run`."""

import contextlib
from typing import Annotated

import typer

from framekeep.cli import options
from framekeep.shared.errors import UsageError


@options.with_flags(
    *options.SETTING_FLAGS,
    preset=options.flag(list[str], "NAME", "default, paper, toolbox; see `list`. Repeatable."),
)
def command(
    envs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ENV...]", help="Games, such as arc:all (default demo:all)."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="Who plays, such as anthropic/ID. Repeatable."),
    ] = None,
    *,
    flags: options.Flags,
    events: options.Events = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs and their cost, check keys, and stop.")
    ] = False,
    estimate_from: options.EstimateFrom = None,
    as_json: options.Json = False,
) -> None:
    """Play games and print the score. The same command again goes on where it stopped."""
    from framekeep.evaluation.sweep.launch import worker_ahead

    if estimate_from and not dry_run:
        raise UsageError("--estimate-from goes with --dry-run. Add that, or leave it out.")
    given = {"jobs": 1} | options.gather(sweep=True, envs=envs, model=model, **flags)
    in_workers = given["jobs"] and not given.get("scheduler") and not dry_run
    with worker_ahead() if in_workers else contextlib.nullcontext():
        from framekeep.cli import sweep
        from framekeep.evaluation.sweep.plan import make_plan
        from framekeep.evaluation.sweep.request import read_request

        plan = make_plan(read_request(given))
        if not dry_run:
            raise typer.Exit(sweep.play(plan, events, as_json=as_json))
    from framekeep.cli.dry_run import print_plan

    print_plan(plan, estimate_from, as_json=as_json)
