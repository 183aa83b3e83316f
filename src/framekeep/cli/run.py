"""`framekeep run`."""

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
    from framekeep.cli import sweep
    from framekeep.evaluation.sweep.plan import make_plan
    from framekeep.evaluation.sweep.request import read_request

    if estimate_from and not dry_run:
        raise UsageError("--estimate-from goes with --dry-run. Add that, or leave it out.")
    given = options.gather(sweep=True, envs=envs, model=model, **flags)
    plan = make_plan(read_request({"jobs": 1} | given))
    if dry_run:
        from framekeep.cli.dry_run import print_plan

        print_plan(plan, estimate_from, as_json=as_json)
    else:
        raise typer.Exit(sweep.play(plan, events, as_json=as_json))
