"""`framekeep check`."""

import json
import shlex
import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from framekeep.cli import options
from framekeep.cli.output import print_json
from framekeep.shared.errors import UsageError
from framekeep.shared.secrets import HIDDEN

if TYPE_CHECKING:
    from framekeep.env_adapters.check import CheckReport
    from framekeep.shared.settings import Settings

_OF_THE_MODEL = (
    "model",
    "base_url",
    "effort",
    "headers",
    "request",
    "price",
    "tool_pictures",
    "coordinates",
    "frames_as",
)


def command(
    envs: Annotated[list[str] | None, typer.Argument(metavar="[ENV...]")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Try this model, with a few paid requests.")
    ] = None,
    base_url: options.BaseUrl = None,
    effort: options.Effort = None,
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
    """Try an environment with random actions, or a model, and name what is likely wrong."""
    from framekeep.agent.presets import make_settings

    if not envs and not model:
        raise UsageError("Give an environment to check, or --model SPEC.")
    values = options.gather(
        config,
        assignments,
        model=model,
        base_url=base_url,
        effort=effort,
        games_dir=games_dir,
        seed=seed,
    )
    settings = make_settings(values)
    results = _check_environments(envs, settings, steps, seconds, as_json) if envs else []
    found: dict[str, Any] = {"ok": all(result["ok"] for result in results), "environments": results}
    if model:
        found["model"] = _check_model(settings, as_json)
        found["ok"] = found["ok"] and found["model"]["ok"]
    if as_json:
        print_json(found)
    raise typer.Exit(0 if found["ok"] else 1)


def _check_environments(
    envs: list[str], settings: "Settings", steps: int | None, seconds: float | None, as_json: bool
) -> list[dict[str, Any]]:
    from framekeep.env_adapters.check import SHORT_STEPS, check_environment
    from framekeep.env_adapters.registry import make_environment, resolve_environments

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
        print(f"ok      {name}: {_reach(report)}" if report.ok else f"FAILED  {name}")
        for problem in report.problems:
            print(f"        {problem}")
        for warning in report.warnings:
            print(f"        warning: {warning}")
    return results


def _reach(report: "CheckReport") -> str:
    """How much of the game the check has seen."""
    reach = (
        f"{report.actions_played} random actions, and no further than turn {report.longest_play}"
    )
    if report.won:
        return f"{reach}; they won"
    if report.levels and report.levels_completed + 1 < report.levels:
        level = f"level {report.levels_completed + 1} of {report.levels}"
        return f"{reach}; they reached {level}, so later levels are unchecked"
    return f"{reach}; they never won"


def _check_model(settings: "Settings", as_json: bool) -> dict[str, Any]:
    from framekeep.agent.model_check import OUTPUT_TOKENS, check_model, prompt_tokens
    from framekeep.evaluation.report.words import cost, counted
    from framekeep.models.kinds import require_provider

    require_provider(settings, "be checked", "--model")
    print(
        f"This sends {settings.model} 3 requests, or up to 8 and their retries if something is in "
        f"doubt. Each has about {prompt_tokens(settings):,} tokens and up to two pictures, and its "
        f"reply at most {settings.max_output_tokens or OUTPUT_TOKENS:,}. They are paid as usual.",
        file=sys.stderr,
        flush=True,
    )
    report = check_model(settings)
    if not as_json:
        for finding in report.findings:
            verdict = "FAILED" if finding.verdict == "failed" else finding.verdict
            print(f"{verdict:<8}{finding.name}: {finding.text}")
        tokens = report.usage.total_tokens
        dollars = f", {cost(report.usage)}" if report.usage.cost else ""
        print(f"Used: {counted(report.requests, 'request')}, {tokens:,} tokens{dollars}.")
        if report.ok or report.settings:
            flags = _as_flags(settings, report.settings)
            hint = f", with your own value for each {HIDDEN}" if HIDDEN in flags else ""
            print(f"Settings to use{hint}: {flags}")
    return {"model": settings.model, "ok": report.ok, **vars(report)}


def _as_flags(settings: "Settings", advised: dict[str, Any]) -> str:
    """The model's settings that were given, without their keys, and the advised ones."""
    from framekeep.agent.lifecycle.recorded import as_recorded

    shown = as_recorded(settings)
    given = [name for name in _OF_THE_MODEL if name in settings.model_fields_set]
    arguments = []
    for name, value in ({name: shown[name] for name in given} | advised).items():
        text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        has_flag = name in ("model", "base_url", "effort")
        arguments += (
            [f"--{name.replace('_', '-')}", text] if has_flag else ["--set", f"{name}={text}"]
        )
    return shlex.join(arguments)
