"""Named settings: ours, the VISTA paper's with each rung of its ablation ladder, and a user's."""

import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from framekeep.env_adapters.versions import fingerprint
from framekeep.models.kinds import agent_class
from framekeep.shared import user_code
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.files import expanded, read_text
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options, split_commas

PRESET_PLUGINS = "framekeep.presets"

_EXTRAS = (
    *("reports", "tiles", "key_frames", "arcade", "recall"),
    *("plans", "fold_plans", "stops", "note_edits"),
    *("rich_views", "objects", "grids", "closer_look", "map"),
)
"""What Framekeep adds to the paper's harness."""

# Each rung adds one thing to the rung before it.
_OFFICIAL: dict[str, Any] = dict.fromkeys(_EXTRAS, False) | {
    "frames_as": "text",
    "scale": 1,
    "frames_shown": 7,
    "notes": False,
    "inspect": False,
    "read_pixels": False,
    "context_policy": "rolling",
    "trim_to": 1.0,
    "context_tokens": 175_000,
    "max_level_factor": 5,
    "max_actions": 100_000,
}
_IMAGES = _OFFICIAL | {"frames_as": "image", "scale": None, "grid_lines": True}
_LONG = _IMAGES | {"max_level_factor": None, "max_actions": 2_000, "max_seconds": 48 * 3600}
_COMPACTION = _LONG | {"context_policy": "provider", "context_tokens": 200_000}
_NOTES = _COMPACTION | {"context_policy": "handoff", "notes": True}
_MEMORY = _NOTES | {"inspect": True, "frames_shown": 1}
_PIXELS = _MEMORY | {"read_pixels": True}

PRESETS: Mapping[str, Mapping[str, Any]] = {
    "default": {},
    "paper": _PIXELS,
    "toolbox": {"tools": ("auto",)},
    "ladder-1-official": _OFFICIAL,
    "ladder-2-images": _IMAGES,
    "ladder-3-long": _LONG,
    "ladder-4-compaction": _COMPACTION,
    "ladder-5-notes": _NOTES,
    "ladder-6-memory": _MEMORY,
    "ladder-7-pixels": _PIXELS,
}


def make_settings(values: Mapping[str, Any]) -> Settings:
    """The preset that `values` names, changed by the rest. Their tools and tables add to its own.

    The result's `model_fields_set` names what `values` gave, and nothing that the preset did.
    """
    name, preset = _find_preset(str(values.get("preset", "default")))
    merged = _laid_over(preset, values)
    settings = parse_options(Settings, {**merged, "preset": name})
    resolved = dict(settings) | {
        **_tools(settings),
        "games_dir": settings.games_dir and expanded(settings.games_dir).resolve(),
        **_own_classes(settings),
    }
    return Settings.model_construct(set(values), **resolved)


def all_presets() -> dict[str, Mapping[str, Any]]:
    """Ours, and those that other packages add. One that fails to load has only its `error`."""
    presets = dict(PRESETS)
    for name in _installed():
        try:
            presets[name] = _find_preset(name)[1]
        except UsageError as error:
            presets[name] = {"error": str(error)}
    return presets


def anchored_tools(tools: Any, folder: Path) -> Any:
    """The setting `tools`, with each tool file's path taken from `folder`."""
    tools = split_commas(tools)
    if not isinstance(tools, list):
        return tools
    return [
        str(folder / expanded(tool)) if str(tool).lower().endswith(".toml") else tool
        for tool in tools
    ]


def _installed() -> list[str]:
    return sorted(entry_points(group=PRESET_PLUGINS).names - PRESETS.keys())


def _laid_over(base: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **values}
    for key, value in values.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            merged[key] = {**base[key], **value}
    own_tools = split_commas(values.get("tools", ()))
    if isinstance(own_tools, list | tuple):
        merged["tools"] = [*base.get("tools", ()), *own_tools]
    return merged


def _find_preset(name: str) -> tuple[str, Mapping[str, Any]]:
    """The full name and the values of one of ours, of a TOML file, or of an installed one."""
    if name in PRESETS:
        return name, PRESETS[name]
    if name.lower().endswith(".toml"):
        path = expanded(name).resolve()
        name, values = str(path), _read_preset(path)
    elif name in _installed():
        plugin = entry_points(group=PRESET_PLUGINS)[name]
        values = user_code.run_user_code(f"load the preset {name}", lambda: dict(plugin.load()))
    else:
        raise UsageError(unknown("preset", name, [*PRESETS, *_installed(), "FILE.toml"]))
    try:
        base = values.pop("preset", "default")
        if not isinstance(base, str) or base not in PRESETS:
            raise UsageError(unknown("preset to build on", str(base), PRESETS))
        if "model" in values:
            raise UsageError("A preset is for any model. Give that with --model.")
        values = _laid_over(PRESETS[base], values)
        parse_options(Settings, values)
    except UsageError as error:
        raise UsageError(f"The preset {name}: {error}") from None
    return name, values


def _read_preset(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    if isinstance(values.get("games_dir"), str):
        values["games_dir"] = path.parent / expanded(values["games_dir"])
    if "tools" in values:
        values["tools"] = anchored_tools(values["tools"], path.parent)
    if isinstance(values.get("context_policy"), str):
        values["context_policy"] = user_code.anchored(values["context_policy"], path.parent)
    return values


def _tools(settings: Settings) -> dict[str, tuple[str, ...]]:
    tools = tuple(dict.fromkeys(filter(None, settings.tools)))
    if not tools and not settings.tool_sources:
        return {"tools": ()}
    from framekeep.inspect_tools.toolbox.python.tool_file import with_files_read

    return with_files_read(tools, settings.tool_sources)


def _own_classes(settings: Settings) -> dict[str, Any]:
    """The full names of the user's own agent and context policy, and their `code_versions`."""
    loaders: dict[str, Callable[[str], type]] = {
        "model": agent_class,
        "context_policy": partial(user_code.load_class, method="make_room"),
    }
    names, versions = {}, {}
    for key, load in loaders.items():
        if getattr(settings, key).startswith(user_code.PY):
            names[key] = user_code.anchored(getattr(settings, key))
            kind = load(names[key].removeprefix(user_code.PY))
            versions[key] = fingerprint(user_code.source_of(kind))
    return {**names, "code_versions": versions}
