"""The messages between Framekeep and a game's process, and the names of keys and buttons."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from framekeep.shared.game import Frame

# A player's name for a key: pygame's name for it (after K_), and the character that it types.
KEYS = {
    **{name: (name.upper(), "") for name in ("up", "down", "left", "right")},
    "space": ("SPACE", " "),
    "enter": ("RETURN", "\r"),
    "escape": ("ESCAPE", "\x1b"),
    "tab": ("TAB", "\t"),
    "backspace": ("BACKSPACE", "\b"),
    "shift": ("LSHIFT", ""),
    "ctrl": ("LCTRL", ""),
    "alt": ("LALT", ""),
    "minus": ("MINUS", "-"),
    "equals": ("EQUALS", "="),
    "comma": ("COMMA", ","),
    "period": ("PERIOD", "."),
    **{name: (name, name) for name in string.ascii_lowercase + string.digits},
    **{f"f{number}": (f"F{number}", "") for number in range(1, 13)},
}
BUTTONS = {"left": 1, "middle": 2, "right": 3}


@dataclass(frozen=True)
class Start:
    file: str
    seed: int
    score: str | None
    frame_ms: int


@dataclass(frozen=True)
class Input:
    at: int
    """Milliseconds into the action."""
    kind: Literal["key_down", "key_up", "move", "button_down", "button_up"]
    """A method of `Devices`, which takes `value`."""
    value: Any


@dataclass(frozen=True)
class Advance:
    milliseconds: int
    inputs: Sequence[Input] = ()


@dataclass(frozen=True)
class Snapshot:
    """The answer to an Advance."""

    frames: Sequence[Frame]
    milliseconds: int
    score: float | None
    sources: Sequence[str]
    """The game's own Python files; only in the snapshot with its first frame."""
    ended: bool = False
    crash: str = ""
