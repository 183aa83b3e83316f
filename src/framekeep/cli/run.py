"""`framekeep run`."""

from typing import Annotated

import typer

from framekeep.cli import options
from framekeep.shared.errors import UsageError


def command(
    envs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ENV...]", help="Games, such as arc:all (default demo:all)."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="Who plays, such as anthropic/ID. Repeatable."),
    ] = None,
    out: options.Out = None,
    games_dir: options.GamesDir = None,
    preset: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="default, paper, toolbox; see `list`. Repeatable."),
    ] = None,
    max_actions: options.MaxActions = None,
    max_total_cost: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="For all the runs together.")
    ] = None,
    deadline: options.Deadline = None,
    context_tokens: options.ContextTokens = None,
    base_url: options.BaseUrl = None,
    effort: options.Effort = None,
    tools: options.Tools = None,
    prompt: options.Prompt = None,
    guide: options.Guide = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    repeats: options.Repeats = None,
    scheduler: options.Scheduler = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    events: options.Events = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs and their cost, check keys, and stop.")
    ] = False,
    estimate_from: options.EstimateFrom = None,
    as_json: options.Json = False,
) -> None:
    """Play games and print the score. The same command again goes on where it stopped."""
    from framekeep.cli import sweep
    from framekeep.evaluation.sweep.plan import make_plan, read_request

    if estimate_from and not dry_run:
        raise UsageError("--estimate-from goes with --dry-run. Add that, or leave it out.")
    given = options.gather(
        config,
        assignments,
        sweep=True,
        envs=envs or None,
        model=model or None,
        out=out,
        games_dir=games_dir,
        preset=preset or None,
        max_actions=max_actions,
        max_total_cost=max_total_cost,
        deadline=deadline,
        context_tokens=context_tokens,
        base_url=base_url,
        effort=effort,
        tools=tools,
        prompt=prompt,
        guide=guide,
        seed=seed,
        jobs=jobs,
        repeats=repeats,
        scheduler=scheduler,
    )
    plan = make_plan(read_request({"jobs": 1} | given))
    if dry_run:
        from framekeep.cli.dry_run import print_plan
        from framekeep.evaluation.sweep.execute import open_pool

        with open_pool(plan):  # Opening it checks a cluster's workers.
            print_plan(plan, estimate_from, as_json=as_json)
    else:
        raise typer.Exit(sweep.play(plan, events, as_json=as_json))
