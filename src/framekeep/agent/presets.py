"""Named settings: ours, the VISTA paper's, and each rung of that paper's ablation ladder."""

from collections.abc import Mapping
from typing import Any

from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.files import expanded
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options

_NO_EXTRAS = dict.fromkeys(
    ("plans", "reports", "tiles", "key_frames", "rich_views", "note_edits"), False
)

# Each rung adds one thing to the rung before it.
_OFFICIAL: dict[str, Any] = _NO_EXTRAS | {
    "frames_as": "text",
    "scale": 1,
    "frames_shown": 7,
    "notes": False,
    "inspect": False,
    "read_pixels": False,
    "context_policy": "rolling",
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
    """The preset that `values` names, changed by the rest of them. Their tools add to its own.

    The result's `model_fields_set` names what `values` gave, and nothing that the preset did.
    """
    name = str(values.get("preset", "default"))
    if name not in PRESETS:
        raise UsageError(unknown("preset", name, PRESETS))
    preset = PRESETS[name]
    given = values.get("tools", ())
    added = [tool.strip() for tool in given.split(",")] if isinstance(given, str) else given
    settings = parse_options(Settings, {**preset, **values, "tools": added})
    tools = tuple(dict.fromkeys(filter(None, [*preset.get("tools", ()), *settings.tools])))
    games_dir = settings.games_dir and expanded(settings.games_dir).resolve()
    resolved = dict(settings) | {"tools": tools, "games_dir": games_dir}
    return Settings.model_construct(set(values), **resolved)
