"""`framekeep improve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framekeep.cli import options
from framekeep.shared.errors import FramekeepError, UsageError

if TYPE_CHECKING:
    from framekeep.evaluation.improve.request import SearchRequest


def command(
    validate: Annotated[
        list[str], typer.Option(metavar="ENV", help="Games that choose the best. Repeatable.")
    ],
    test: Annotated[
        list[str], typer.Option(metavar="ENV", help="Games played once, at the end. Repeatable.")
    ],
    proposer: Annotated[str, typer.Option(metavar="SPEC", help="Who writes the new texts.")],
    max_plays: Annotated[
        int, typer.Option(metavar="N", help="The most runs, those of the test games included.")
    ],
    envs: Annotated[
        list[str] | None,
        typer.Argument(metavar="ENV...", help="Games whose runs the proposer sees."),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="SPEC", help="Who plays.")] = None,
    critic: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Who labels failures. New tools need one.")
    ] = None,
    out: options.Out = None,
    games_dir: options.GamesDir = None,
    preset: options.Preset = None,
    max_actions: options.MaxActions = None,
    max_total_cost: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="For player, proposer and critic.")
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
        bool, typer.Option("--dry-run", help="Check all, estimate the first plays, and stop.")
    ] = False,
    estimate_from: options.EstimateFrom = None,
    as_json: options.Json = False,
) -> None:
    """Search for a better prompt and tools. The same command again goes on where it stopped."""
    from framekeep.evaluation.improve.request import read_search

    if estimate_from and not dry_run:
        raise UsageError("--estimate-from goes with --dry-run. Add that, or leave it out.")
    given = options.gather(
        config,
        assignments,
        sweep=True,
        envs=envs or None,
        model=model,
        out=out,
        games_dir=games_dir,
        preset=preset,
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
    request = read_search(
        {"jobs": 1} | given,
        validate=validate,
        test=test,
        proposer=proposer,
        critic=critic,
        max_plays=max_plays,
    )
    if dry_run:
        _print_first_plays(request, estimate_from, as_json=as_json)
    else:
        raise typer.Exit(_search(request, events, as_json=as_json))


def _print_first_plays(request: "SearchRequest", earlier: Path | None, *, as_json: bool) -> None:
    from framekeep.cli.dry_run import print_plan
    from framekeep.cli.progress import say
    from framekeep.evaluation.improve.candidates import Candidate
    from framekeep.evaluation.improve.plays import plan_for
    from framekeep.evaluation.improve.request import VALIDATION

    say(f"{_opening(request)} It begins with these:")
    plan = plan_for(request, Candidate(), VALIDATION, request.games[VALIDATION])
    print_plan(plan, earlier, as_json=as_json)


def _search(request: "SearchRequest", events: Path | None, *, as_json: bool) -> int:
    """Returns the exit status."""
    from framekeep.cli import sweep
    from framekeep.cli.progress import say
    from framekeep.evaluation.improve.result import BEST
    from framekeep.evaluation.improve.search import improve
    from framekeep.evaluation.report.words import printable
    from framekeep.shared.secrets import without_secrets

    again = sweep.same_command(None if request.options.out else request.out)
    say(_opening(request))
    try:
        result = improve(request, lambda plan: sweep.play_shown(plan, events), say)
    except KeyboardInterrupt:
        say(f"Interrupted. To go on: {again}")
        return sweep.INTERRUPTED
    except UsageError:
        raise
    except (FramekeepError, OSError) as error:
        say(f"framekeep: {without_secrets(str(error))}")
        say(f"To go on: {again}")
        return 1
    if as_json:
        print(result.as_json())
    else:
        for line in "\n".join(["", *result.lines()]).splitlines():
            print(printable(line))
        print(f"The best settings, for --config: {request.out / BEST}")
    if result.test is None:
        say(f"To go on, raise the limit in: {again}")
    return 0


def _opening(request: "SearchRequest") -> str:
    sets = ", ".join(f"{len(games)} {name}" for name, games in request.games.items())
    return f"A search of at most {request.max_plays} plays in {request.out}. Games: {sets}."
