"""`framekeep run`."""

from typing import Annotated

import typer

from framekeep.cli import options


def command(
    envs: Annotated[list[str] | None, typer.Argument(metavar="[ENV...]")] = None,
    model: Annotated[str | None, typer.Option(metavar="SPEC", help="Who plays.")] = None,
    out: options.Out = None,
    games_dir: options.GamesDir = None,
    preset: options.Preset = None,
    max_actions: options.MaxActions = None,
    context_tokens: options.ContextTokens = None,
    base_url: options.BaseUrl = None,
    effort: options.Effort = None,
    tools: options.Tools = None,
    prompt: options.Prompt = None,
    guide: options.Guide = None,
    seed: options.Seed = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Play games and print the score. The same command again goes on where it stopped."""
    from framekeep import api

    values = options.gather(
        config,
        assignments,
        model=model,
        games_dir=games_dir,
        preset=preset,
        max_actions=max_actions,
        context_tokens=context_tokens,
        base_url=base_url,
        effort=effort,
        tools=tools,
        prompt=prompt,
        guide=guide,
        seed=seed,
    )
    options.print_json(api.run(envs or "demo:all", out=out, **values))
