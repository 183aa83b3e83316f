"""The options that several commands share, and how they become settings."""

import contextlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from framekeep.shared.errors import UsageError
from framekeep.shared.files import read_text
from framekeep.shared.secrets import HIDDEN, game_settings_without_keys, plain_url, without_secrets

Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
RunPath = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run's folder, or a folder with one run in it.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder of runs.")]
GamesDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where the games are. Nothing is downloaded.")
]
Preset = Annotated[
    str | None, typer.Option(metavar="NAME", help="default, paper, toolbox; see `list`.")
]
MaxActions = Annotated[int | None, typer.Option(metavar="N", help="For each game (default 2000).")]
ContextTokens = Annotated[
    int | None, typer.Option(metavar="N", help="Hand off near this size (default 100000).")
]
BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The provider's endpoint.")]
Effort = Annotated[str | None, typer.Option(metavar="LEVEL", help="The model's reasoning effort.")]
Tools = Annotated[str | None, typer.Option(metavar="NAME,...", help="Optional tools to add.")]
Prompt = Annotated[Path | None, typer.Option(metavar="FILE", help="Replaces the general prompt.")]
Guide = Annotated[Path | None, typer.Option(metavar="FILE", help="The GUIDE.md to start with.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The game's seed (default 0).")]
Deadline = Annotated[
    str | None, typer.Option(metavar="WHEN", help="Stop after 8h, 90m, or at a date and time.")
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Games at a time (default 1).")]
Repeats = Annotated[
    int | None, typer.Option(metavar="N", help="Runs of each game, with rising seeds.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Play on this Dask cluster.")
]
Events = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Append what happens, as JSON lines.")
]
EstimateFrom = Annotated[
    Path | None, typer.Option(metavar="DIR", help="With --dry-run: an earlier sweep to go by.")
]
Config = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings in a file.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting. Repeatable.")
]


def gather(
    config: Path | None, assignments: Sequence[str] | None, *, sweep: bool = False, **flags: Any
) -> dict[str, Any]:
    """Values for `make_settings`. `--set` overrides the flags, and they override the file."""
    values: dict[str, Any] = {}
    if config:
        from framekeep.cli.config_file import read_config

        values = read_config(config, sweep=sweep)
    flagged = [name for name, value in flags.items() if value is not None]
    for name in flagged:
        values[name] = read_text(flags[name]) if name in ("prompt", "guide") else flags[name]
    in_file = _arm_names(values)
    for assignment in assignments or ():
        _assign(values, assignment)
    for name in _arm_names(values):
        if in_file and name not in in_file:
            message = "warning: %s has no arm %r, so --set adds one, which is played too."
            logging.getLogger(__name__).warning(message, config, name)
    for key in ("base_url", "request", "toolbox") if config else ():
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


def assignment_without_keys(assignment: str) -> str:
    """The argument of a `--set`, with HIDDEN for what its name or its form shows to be a key."""
    key, _, text = assignment.partition("=")
    if "headers" in key.strip().split("."):
        return f"{key}={HIDDEN}"
    value, name = _value_of(text), key.strip().rpartition(".")[2]
    shown = _hidden(name, value if isinstance(value, dict | list | str) else text)
    if shown in (value, text):
        return assignment
    return f"{key}={shown if isinstance(shown, str) else json.dumps(shown)}"


def _hidden(name: str, value: Any) -> Any:
    if name == "headers":
        return HIDDEN
    if isinstance(value, dict):
        return {key: _hidden(key, item) for key, item in value.items()}
    if name == "base_url" and isinstance(value, str):
        return without_secrets(plain_url(value))
    return game_settings_without_keys(without_secrets({name: value}))[name]


def print_json(data: Mapping[str, Any]) -> None:
    print(json.dumps(data, indent=2, default=vars))


@contextlib.contextmanager
def writing(path: Path, flag: str = "--to") -> Iterator[None]:
    """Turn a failure to write the file that `flag` names into one line."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Give another {flag}.") from error


def _assign(values: dict[str, Any], assignment: str) -> None:
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"--set takes KEY=VALUE, as in --set scale=4, not {assignment!r}.")
    *tables, name = _steps(key.strip(), _arm_names(values))
    for table in tables:
        values = values.setdefault(table, {})
        if not isinstance(values, dict):
            raise UsageError(f"Cannot set {key}: {table} is already set to a single value.")
    value = _value_of(text)
    values[name] = text if tables[-1:] == ["headers"] and not isinstance(value, str) else value


def _steps(key: str, arms: Sequence[str]) -> list[str]:
    """The parts of a dotted key. An arm's name is one part, though it may have dots itself."""
    for arm in sorted(arms, key=len, reverse=True):
        if key.startswith(prefix := f"arms.{arm}."):
            return ["arms", arm, *key.removeprefix(prefix).split(".")]
    return key.split(".")


def _value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
