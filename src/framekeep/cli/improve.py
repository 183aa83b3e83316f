"""`framekeep improve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framekeep.cli import options
from framekeep.cli.output import say
from framekeep.shared.errors import UsageError

if TYPE_CHECKING:
    from framekeep.evaluation.improve.request import SearchRequest


@options.with_flags(
    *options.SETTING_FLAGS,
    max_total_cost=options.flag(float, "DOLLARS", "For player, proposer and critic."),
)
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
    *,
    flags: options.Flags,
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
    given = options.gather(sweep=True, envs=envs, model=model, **flags)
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
        _search(request, events, as_json=as_json)


def _print_first_plays(request: "SearchRequest", earlier: Path | None, *, as_json: bool) -> None:
    from framekeep.cli.dry_run import print_plan
    from framekeep.evaluation.improve.candidates import Candidate
    from framekeep.evaluation.improve.plays import plan_for
    from framekeep.evaluation.improve.request import VALIDATION

    say(f"{_opening(request)} It begins with these:")
    plan = plan_for(request, Candidate(), VALIDATION, request.games[VALIDATION])
    print_plan(plan, earlier, as_json=as_json)


def _search(request: "SearchRequest", events: Path | None, *, as_json: bool) -> None:
    from framekeep.cli.going_on import resumable, same_command
    from framekeep.cli.sweep import play_shown
    from framekeep.evaluation.improve.result import BEST
    from framekeep.evaluation.improve.search import improve
    from framekeep.evaluation.report.words import printable

    again = same_command(None if request.options.out else request.out)
    say(_opening(request))
    with resumable(again):
        result = improve(request, lambda plan: play_shown(plan, events), say)
    if as_json:
        print(result.as_json())
    else:
        for line in "\n".join(["", *result.lines()]).splitlines():
            print(printable(line))
        print(f"The best settings, for --config: {request.out / BEST}")
    if result.test is None:
        say(f"To go on, raise the limit in: {again}")


def _opening(request: "SearchRequest") -> str:
    sets = ", ".join(f"{len(games)} {name}" for name, games in request.games.items())
    return f"A search of at most {request.max_plays} plays in {request.out}. Games: {sets}."
