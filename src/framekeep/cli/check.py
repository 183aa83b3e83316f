"""`framekeep check`."""

from functools import partial
from typing import Annotated

import typer

from framekeep.cli import options


def command(
    envs: Annotated[list[str], typer.Argument(metavar="ENV...")],
    steps: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Actions in each short play (default 20)."),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(metavar="N", min=0, help="For longer plays (default 4, or 0 with --steps)."),
    ] = None,
    games_dir: options.GamesDir = None,
    seed: options.Seed = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Try an environment with random actions, and name what is likely wrong with it."""
    from framekeep.agent.presets import make_settings
    from framekeep.env_adapters.check import SHORT_STEPS, check_environment
    from framekeep.env_adapters.registry import make_environment, resolve_environments

    settings = make_settings(options.gather(config, assignments, games_dir=games_dir, seed=seed))
    if steps and seconds is None:
        seconds = 0
    results = []
    for name in resolve_environments(envs, settings):
        make = partial(make_environment, name, settings)
        report = check_environment(
            make, seed=settings.seed, steps=steps or SHORT_STEPS, seconds=seconds
        )
        results.append({"env": name, "ok": report.ok, **vars(report)})
        if as_json:
            continue
        reach = f"{report.actions_played} actions, and no further than turn {report.longest_play}"
        print(f"ok      {name}: {reach}" if report.ok else f"FAILED  {name}")
        for problem in report.problems:
            print(f"        {problem}")
        for warning in report.warnings:
            print(f"        warning: {warning}")
    ok = all(result["ok"] for result in results)
    if as_json:
        options.print_json({"ok": ok, "environments": results})
    raise typer.Exit(0 if ok else 1)
