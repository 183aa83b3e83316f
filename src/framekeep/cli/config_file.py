"""The TOML file of `--config`. The paths in it are relative to the file."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from framekeep.agent.presets import anchored_tools
from framekeep.evaluation.sweep.request import SweepOptions, check_names
from framekeep.models.kinds import argument_of, kind_of
from framekeep.shared.errors import UsageError
from framekeep.shared.files import expanded, read_text
from framekeep.shared.settings import Settings
from framekeep.shared.user_code import anchored

_PLURALS = {"models": "model", "presets": "preset"}
_TEXT_FILES = {
    "prompt_file": "prompt",
    "guide_file": "guide",
    "handoff_prompt_file": "handoff_prompt",
}
_ENVS_IN_FILES = ("pygame", "web", "image", "questions", "py")


def read_config(path: Path, *, sweep: bool) -> dict[str, Any]:
    """A sweep's own settings are refused for a command that plays one run."""
    try:
        given = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    try:
        return _values(given, path.resolve().parent, sweep)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _values(given: Mapping[str, Any], folder: Path, sweep: bool) -> dict[str, Any]:
    _check(given, folder, sweep)
    values: dict[str, Any] = {}
    for key, value in given.items():
        name = (_PLURALS | _TEXT_FILES).get(key, key)
        if name in values:
            raise UsageError(f"it sets {name} twice, once as {key}. Keep one.")
        if key == "arms":
            values[name] = _arms(value, folder)
        elif key == "tools":
            values[name] = anchored_tools(value, folder)
        elif key in _TEXT_FILES:
            values[name] = read_text(_place(folder, str(value)))
        elif isinstance(value, list):
            values[name] = [_anchored(name, item, folder) for item in value]
        else:
            values[name] = _anchored(name, value, folder)
    return values


def _arms(given: Any, folder: Path) -> dict[str, Any]:
    if not isinstance(given, dict) or not all(isinstance(arm, dict) for arm in given.values()):
        raise UsageError("each arm is a table of its own. Begin it with [arms.NAME].")
    arms = {}
    for name, arm in given.items():
        tables = [key for key in arm if isinstance(arm[key], dict)]
        dotted = [key for key in tables if key not in Settings.model_fields]
        try:
            arms[name] = _values(arm, folder, sweep=True)
        except UsageError as error:
            hint = (
                f' A name with a dot needs quotes: [arms."{name}.{dotted[0]}"].' if dotted else ""
            )
            raise UsageError(f"In the arm {name!r:.80}: {error}{hint}") from None
    return arms


def _check(given: Mapping[str, Any], folder: Path, sweep: bool) -> None:
    check_names(given, also=[*_PLURALS, *_TEXT_FILES])
    if not isinstance(given.get("env", {}), dict):
        raise UsageError("env is the table of a game's options. Name games with envs.")
    for key, name in _TEXT_FILES.items():
        # Unlike Path.is_file, this takes text that is too long to be a name.
        if name in given and os.path.isfile(_place(folder, str(given[name]))):  # noqa: PTH113
            raise UsageError(f"{name} is the text itself. To name a file, write {key}.")
    of_sweeps = {*_PLURALS, *SweepOptions.model_fields} - Settings.model_fields.keys()
    if not sweep and (keys := [key for key in given if key in of_sweeps]):
        raise UsageError(
            f"only `framekeep run` takes {', '.join(keys)}. Give a file with one run's settings."
        )


def _anchored(key: str, value: Any, folder: Path) -> Any:
    if not isinstance(value, str):
        return value
    if key in ("out", "games_dir"):
        return _place(folder, value)
    if key == "model" and kind_of(value).reads_path and argument_of(value):
        return f"{kind_of(value).name}/{_place(folder, argument_of(value))}"
    if key in ("model", "context_policy"):
        return anchored(value, folder)
    if key == "preset" and value.lower().endswith(".toml"):
        return str(_place(folder, value))
    kind, _, name = value.partition(":")
    if key == "envs" and kind in _ENVS_IN_FILES and (kind != "py" or ".py:" in name):
        return f"{kind}:{_place(folder, name)}"
    return value


def _place(folder: Path, text: str) -> Path:
    return folder / expanded(text)
