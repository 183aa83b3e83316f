"""`framekeep start`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options


def command(
    env: Annotated[str, typer.Argument(metavar="ENV")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of runs.")],
    games_dir: options.GamesDir = None,
    preset: options.Preset = None,
    max_actions: options.MaxActions = None,
    tools: options.Tools = None,
    prompt: options.Prompt = None,
    guide: options.Guide = None,
    seed: options.Seed = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    idle_seconds: Annotated[
        float | None,
        typer.Option(metavar="N", min=0.1, max=1e6, help="Release the game after this silence."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Open or resume a run for a player in a shell, and print all that the player needs."""
    from framekeep.agent.presets import make_settings
    from framekeep.cli.quick_call import call
    from framekeep.hosts.external import BRIEFING
    from framekeep.hosts.shell.opening import start_run
    from framekeep.models.kinds import SHELL

    values = options.gather(
        config,
        assignments,
        games_dir=games_dir,
        preset=preset,
        max_actions=max_actions,
        tools=tools,
        prompt=prompt,
        guide=guide,
        seed=seed,
    )
    run = start_run(env, out, make_settings({**values, "model": SHELL}), idle_seconds)
    call(run, BRIEFING.name, "{}", as_json=as_json)
