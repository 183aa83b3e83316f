"""A sweep's TOML file. The paths in it are relative to the file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from framekeep.cli import options
from framekeep.shared.errors import UsageError
from framekeep.shared.text import read_text

_PLURALS = {"models": "model", "presets": "preset"}
_TEXT_FILES = {"prompt_file": "prompt", "guide_file": "guide"}
_ENVS_IN_FILES = ("pygame", "web", "image", "py")


def read_sweep_file(path: Path) -> dict[str, Any]:
    from framekeep.evaluation.sweep.request import check_names

    given = options.gather(path, None)
    try:
        check_names(given, also=[*_PLURALS, *_TEXT_FILES])
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    if not isinstance(given.get("env", {}), dict):
        raise UsageError(f"{path}: env is the table of a game's options. Name games with envs.")
    folder = path.resolve().parent
    values: dict[str, Any] = {}
    for key, value in given.items():
        name = (_PLURALS | _TEXT_FILES).get(key, key)
        if name in values:
            raise UsageError(f"{path} sets {name} twice, once as {key}. Keep one.")
        if key in _TEXT_FILES:
            values[name] = read_text(_place(folder, str(value)))
        elif isinstance(value, list):
            values[name] = [_anchored(name, item, folder) for item in value]
        else:
            values[name] = _anchored(name, value, folder)
    return values


def overlaid(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `top` over it. Tables are merged key by key."""
    merged = dict(base)
    for key, value in top.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlaid(base[key], value) if both_tables else value
    return merged


def _anchored(key: str, value: Any, folder: Path) -> Any:
    if not isinstance(value, str):
        return value
    if key in ("out", "games_dir"):
        return _place(folder, value)
    if key == "model" and value.startswith("replay/"):
        return f"replay/{_place(folder, value.removeprefix('replay/'))}"
    kind, _, name = value.partition(":")
    if key == "envs" and kind in _ENVS_IN_FILES and (kind != "py" or ".py:" in name):
        return f"{kind}:{_place(folder, name)}"
    return value


def _place(folder: Path, text: str) -> Path:
    return folder / Path(text).expanduser()
