"""Telling the user how to go on after a stop: with the same command, shown without its keys."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from framekeep.cli.options import value_of
from framekeep.cli.output import say
from framekeep.evaluation.sweep.throttle import SweepLost
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.secrets import HIDDEN, game_settings_without_keys, plain_url, without_secrets


@contextlib.contextmanager
def resumable(again: str) -> Iterator[None]:
    """If the block is interrupted or meets a fault, print the command `again` and exit."""
    try:
        yield
    except KeyboardInterrupt:
        say(f"Interrupted. To go on: {again}")
        raise typer.Exit(130) from None
    except (UsageError, SweepLost):
        raise  # The same command would not help.
    except (FramekeepError, OSError) as error:
        say(f"framekeep: {without_secrets(str(error))}")
        say(f"To go on: {again}")
        raise typer.Exit(1) from None


def same_command(new_out: Path | None) -> str:
    """This process's command without its keys. `new_out` is its folder, if it named none."""
    line = command_line(*sys.argv[1:], *(["--out", str(new_out)] if new_out else []))
    return f"{line}  # with your own value for each {HIDDEN}" if HIDDEN in line else line


def command_line(*arguments: str) -> str:
    """A `framekeep` command as the user would type it, with HIDDEN for each key."""
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return quote(["framekeep", *map(_without_keys, ["", *arguments], arguments)])


def _without_keys(before: str, argument: str) -> str:
    """An argument with HIDDEN for each key in it. `before` is the argument that precedes it."""
    flag, equals, value = argument.partition("=")
    if equals and flag in ("--set", "--base-url"):
        return f"{flag}={_without_keys(flag, value)}"
    if before == "--base-url":
        argument = plain_url(argument)
    if before == "--set":
        return assignment_without_keys(argument)
    return str(without_secrets(argument))


def assignment_without_keys(assignment: str) -> str:
    """The argument of a `--set`, with HIDDEN for what its name or its form shows to be a key."""
    key, _, text = assignment.partition("=")
    if "headers" in key.strip().split("."):
        return f"{key}={HIDDEN}"
    value, name = value_of(text), key.strip().rpartition(".")[2]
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
