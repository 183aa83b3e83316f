"""The options that several commands share, and how they become settings."""

import functools
import inspect
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from framekeep.shared.errors import UsageError
from framekeep.shared.files import read_text
from framekeep.shared.secrets import HIDDEN

Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
RunPath = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run's folder, or a folder with one run in it.")
]
Events = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Append what happens, as JSON lines.")
]
EstimateFrom = Annotated[
    Path | None, typer.Option(metavar="DIR", help="With --dry-run: an earlier sweep to go by.")
]


def flag(kind: Any, metavar: str, help: str) -> Any:
    """The annotation of an option that may be left out."""
    return Annotated[kind | None, typer.Option(metavar=metavar, help=help)]


Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder of runs.")]
GamesDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where the games are. Nothing is downloaded.")
]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The provider's endpoint.")]
Effort = Annotated[str | None, typer.Option(metavar="LEVEL", help="The model's reasoning effort.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The game's seed (default 0).")]
Config = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings in a file.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting. Repeatable.")
]

SETTING_FLAGS = {
    "out": Out,
    "games_dir": GamesDir,
    "preset": flag(str, "NAME", "default, paper, toolbox; see `list`."),
    "max_actions": flag(int, "N", "For each game (default 2000)."),
    "max_total_cost": flag(float, "DOLLARS", "For all the runs together."),
    "deadline": flag(str, "WHEN", "Stop after 8h, 90m, or at a date and time."),
    "context_tokens": flag(int, "N", "Hand off near this size (default 100000)."),
    "base_url": BaseUrl,
    "effort": Effort,
    "tools": flag(str, "NAME,...", "Optional tools to add."),
    "prompt": flag(Path, "FILE", "Replaces the general prompt."),
    "guide": flag(Path, "FILE", "The GUIDE.md to start with."),
    "seed": Seed,
    "jobs": flag(int, "N", "Games at a time (default 1)."),
    "repeats": flag(int, "N", "Runs of each game, with rising seeds."),
    "scheduler": flag(str, "ADDRESS", "Play on this Dask cluster."),
    "config": Config,
    "assignments": Assignments,
}
"""The options of a command that plays a sweep, in the order of its help. See `gather`."""

type Flags = Mapping[str, Any]
"""The value of each option that `with_flags` adds. None where it was left out."""
type Command = Callable[..., None]


def with_flags(*names: str, **own: Any) -> Callable[[Command], Command]:
    """Give a command these of SETTING_FLAGS as options, in the place of its parameter `flags`.

    That parameter gets their values. `own` has the annotations in which the command differs.
    """
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in (SETTING_FLAGS | own).items()
        if name in names
    ]

    def decorate(command: Command) -> Command:
        parameters = []
        for parameter in inspect.signature(command).parameters.values():
            parameters += added if parameter.name == "flags" else [parameter]

        @functools.wraps(command)
        def with_options(*arguments: Any, **given: Any) -> None:
            flags = {name: given.pop(name, None) for name in names}
            command(*arguments, **given, flags=flags)

        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def gather(
    config: Path | None = None,
    assignments: Sequence[str] | None = None,
    *,
    sweep: bool = False,
    **flags: Any,
) -> dict[str, Any]:
    """Values for `make_settings`. `--set` overrides the flags, and they override the file."""
    values: dict[str, Any] = {}
    if config:
        from framekeep.cli.config_file import read_config

        values = read_config(config, sweep=sweep)
    flagged = [name for name, value in flags.items() if value not in (None, [])]
    for name in flagged:
        values[name] = read_text(flags[name]) if name in ("prompt", "guide") else flags[name]
    in_file = _arm_names(values)
    for assignment in assignments or ():
        _assign(values, assignment)
    for name in _arm_names(values):
        if in_file and name not in in_file:
            message = "warning: %s has no arm %r, so --set adds one, which is played too."
            logging.getLogger(__name__).warning(message, config, name)
    for key in ("base_url", "request", "toolbox", "env") if config else ():
        if HIDDEN in str(values.get(key)):
            raise UsageError(
                f"{config} has {HIDDEN} in {key}, in place of what may be a key. "
                "Give that value again, with --set."
            )
    assigned = [assignment.partition("=")[0].strip() for assignment in assignments or ()]
    _warn_of_arms_own(values.get("arms"), [*flagged, *assigned])
    return values


def _arm_names(values: Mapping[str, Any]) -> list[str]:
    return list(values["arms"]) if isinstance(values.get("arms"), dict) else []


def _warn_of_arms_own(arms: Any, keys: Sequence[str]) -> None:
    """The command line sets what is above the arms, and so does not override an arm's own value."""
    for name, arm in arms.items() if isinstance(arms, dict) else ():
        for key in keys:
            own: Any = arm
            for step in key.split("."):
                own = own.get(step) if isinstance(own, dict) else None
            if own is not None and key != "jobs":
                message = "warning: the arm %r keeps its own %s. To change it: --set arms.%s.%s=..."
                logging.getLogger(__name__).warning(message, name, key, name, key)


def _assign(values: dict[str, Any], assignment: str) -> None:
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"--set takes KEY=VALUE, as in --set scale=4, not {assignment!r}.")
    *tables, name = _steps(key.strip(), _arm_names(values))
    for table in tables:
        values = values.setdefault(table, {})
        if not isinstance(values, dict):
            raise UsageError(f"Cannot set {key}: {table} is already set to a single value.")
    value = value_of(text)
    values[name] = text if tables[-1:] == ["headers"] and not isinstance(value, str) else value


def _steps(key: str, arms: Sequence[str]) -> list[str]:
    """The parts of a dotted key. An arm's name is one part, though it may have dots itself."""
    for arm in sorted(arms, key=len, reverse=True):
        if key.startswith(prefix := f"arms.{arm}."):
            return ["arms", arm, *key.removeprefix(prefix).split(".")]
    return key.split(".")


def value_of(text: str) -> Any:
    """The value in a `--set`: JSON if it reads as that, and else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
