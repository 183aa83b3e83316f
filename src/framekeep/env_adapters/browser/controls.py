"""The keyboard and mouse actions of a browser game: declaring, checking and performing them."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator

from framekeep.env_adapters.browser.page import TICKS_PER_SECOND, GamePage
from framekeep.shared.errors import Refused
from framekeep.shared.game import POINT, Action, ActionSpec, Frame, Param

USUAL_KEYS = (
    *("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"),
    *("Space", "Enter", "Escape", "Tab", "Backspace", "Shift", "Control"),
    *string.ascii_lowercase,
    *string.digits,
)
_RARE_KEYS = (
    *("Alt", "Meta", "CapsLock", "Delete", "Insert", "Home", "End", "PageUp", "PageDown"),
    *("Minus", "Equal", "Comma", "Period", "Slash", "Backslash", "Semicolon", "Quote"),
    *("Backquote", "BracketLeft", "BracketRight"),
)
_KEY_NAMES = {name.lower(): name for name in USUAL_KEYS + _RARE_KEYS} | {" ": "Space"}
_OTHER_KEYS = r"[!-~]|Key[A-Z]|(Digit|Numpad)\d|F([1-9]|1[0-2])|(Shift|Control|Alt)(Left|Right)"


def _key_name(key: str) -> str:
    if re.fullmatch(_OTHER_KEYS, key):
        return key
    if key.lower() not in _KEY_NAMES:
        raise ValueError("not the name of a key, such as ArrowUp, Space, Enter or w")
    return _KEY_NAMES[key.lower()]


type Key = Annotated[str, AfterValidator(_key_name)]
"""A key that the browser knows."""


@dataclass(frozen=True)
class Controls:
    """What a player may do, and for how many seconds."""

    keys: Sequence[str]
    mouse: bool
    hold: float
    """The length of an action that gives no `duration`."""
    key_holds: Mapping[str, float] = field(default_factory=dict)
    """The same, for single keys."""
    max_seconds: float = 10
    max_keys: int = 4
    max_text: int = 80

    def actions(self) -> list[ActionSpec]:
        duration = Param(
            "duration",
            "number",
            "Seconds of game time.",
            optional=True,
            minimum=0,
            maximum=self.max_seconds,
        )
        wait = ActionSpec("wait", "lets the game run", [duration])
        return [wait, *self._key_actions(duration), *self._mouse_actions(duration)]

    def timing(self, *, paused: bool = True) -> str:
        """How time passes, in words for the player."""
        holds = "".join(f", {key} {seconds:g} s" for key, seconds in self.key_holds.items())
        if not paused:
            return f"An action lasts for its `duration` (by default {self.hold:g} s{holds})."
        return (
            "The game stands still between your actions, and runs only for their `duration` "
            f"(by default {self.hold:g} s{holds})."
        )

    def check(self, action: Action) -> None:
        """Raise Refused if the action uses a key that is not allowed, or one key twice."""
        keys = self.keys_of(action)
        allowed = {*self.keys, *(key.swapcase() for key in self.keys if len(key) == 1)}
        if wrong := [key for key in keys if key not in allowed]:
            raise Refused(f"The key {wrong[0]!r} is not allowed. Keys: {', '.join(self.keys)}.")
        if action.name == "press_keys" and len(set(keys)) < len(keys):
            raise Refused("Name each key once.")
        if action.name == "type" and not keys:
            raise Refused("Give some text to type.")
        if (action.args.get("from_x") is None) != (action.args.get("from_y") is None):
            raise Refused("Give both from_x and from_y, or neither.")

    def keys_of(self, action: Action) -> list[str]:
        """The keys that an action presses, in order."""
        args = action.args
        if action.name == "type":
            typed = ["Space" if character == " " else character for character in args["text"]]
            return [*typed, "Enter"] if args.get("press_enter") else typed
        return [args["key"]] if action.name == "press_key" else list(args.get("keys", ()))

    def seconds_of(self, action: Action) -> float:
        if action.args.get("duration") is not None:
            return float(action.args["duration"])
        if action.name == "type":
            return min(self.hold * len(self.keys_of(action)), self.max_seconds)
        holds = [self.key_holds[key] for key in self.keys_of(action) if key in self.key_holds]
        return max(holds, default=self.hold)

    def ticks_of(self, action: Action) -> int:
        """The action's length, without the tick that follows a release."""
        return max(1, round(self.seconds_of(action) * TICKS_PER_SECOND))

    def _key_actions(self, duration: Param) -> list[ActionSpec]:
        actions = []
        if self.keys:
            key = Param("key", "text", choices=self.keys)
            actions.append(
                ActionSpec("press_key", "holds a key, then releases it", [key, duration])
            )
        if len(self.keys) > 1:
            keys = Param("keys", "text", choices=self.keys, items=(2, self.max_keys))
            actions.append(ActionSpec("press_keys", "holds keys together", [keys, duration]))
        if any(len(key) == 1 for key in self.keys):
            text = Param("text", "text", "Only allowed keys.", maximum=self.max_text)
            enter = Param("press_enter", "boolean", optional=True)
            actions.append(ActionSpec("type", "presses keys in turn", [text, enter, duration]))
        return actions

    def _mouse_actions(self, duration: Param) -> list[ActionSpec]:
        if not self.mouse:
            return []
        button = Param("button", "text", optional=True, choices=("left", "right", "middle"))
        origin = [Param("from_x", "x", optional=True), Param("from_y", "y", optional=True)]
        ends = [Param("x1", "x"), Param("y1", "y"), Param("x2", "x"), Param("y2", "y")]
        wheel = [
            Param(name, "number", meaning, optional=True, minimum=-10_000, maximum=10_000)
            for name, meaning in [("delta_x", "Pixels right."), ("delta_y", "Pixels down.")]
        ]
        return [
            ActionSpec("click", params=[*POINT, button]),
            ActionSpec("click_hold", "holds a mouse button", [*POINT, button, duration]),
            ActionSpec("mouse_move", "moves the pointer", [*POINT, *origin, duration]),
            ActionSpec("drag", params=[*ends, button, duration]),
            ActionSpec("scroll", "turns the wheel where the pointer is", [*wheel, duration]),
        ]


_TICKS_PER_PICTURE = 6


def perform(page: GamePage, action: Action, controls: Controls) -> list[Frame]:
    """Play one of `controls.actions()`. Returns a frame every tenth of a second, and the last."""
    timed = _TimedInput(page)
    args = action.args
    ticks = controls.ticks_of(action)
    keys = controls.keys_of(action)
    match action.name:
        case "press_key" | "press_keys":
            timed.hold_keys(keys, ticks)
        case "type":
            for key in keys:
                timed.hold_keys([key], max(1, ticks // len(keys) - 1))
        case "click":
            timed.hold_button(args, 1)
            timed.wait(ticks - 2)
        case "click_hold":
            timed.hold_button(args, ticks)
        case "drag":
            timed.drag(args, ticks)
        case "mouse_move":
            if args.get("from_x") is not None:
                page.move(args["from_x"], args["from_y"])
            page.move(args["x"], args["y"])
            timed.wait(ticks)
        case "scroll":
            page.scroll(args.get("delta_x") or 0, args.get("delta_y") or 0)
            timed.wait(ticks)
        case _:
            timed.wait(ticks)
    return [*timed.frames, page.screenshot()]


def run_on(page: GamePage, ticks: int) -> list[Frame]:
    """Let time pass with the keys as they are. Returns frames as `perform` does."""
    timed = _TimedInput(page)
    timed.wait(ticks)
    return [*timed.frames, page.screenshot()]


class _TimedInput:
    """Gives one action's input to the page, and keeps a frame every tenth of a second.

    Each release is followed by a tick, so that the game sees it.
    """

    def __init__(self, page: GamePage) -> None:
        self.frames: list[Frame] = []
        self._page = page
        self._since_picture = 0

    def wait(self, ticks: int) -> None:
        while ticks > 0:
            if self._since_picture == _TICKS_PER_PICTURE:
                self.frames.append(self._page.screenshot())
                self._since_picture = 0
            stretch = min(ticks, _TICKS_PER_PICTURE - self._since_picture)
            self._page.advance(stretch)
            self._since_picture += stretch
            ticks -= stretch

    def hold_keys(self, keys: Sequence[str], ticks: int) -> None:
        for key in keys:
            self._page.key(key, down=True)
        self.wait(ticks)
        for key in reversed(keys):
            self._page.key(key, down=False)
        self._let_go()

    def hold_button(self, args: Mapping[str, Any], ticks: int) -> None:
        self._page.move(args["x"], args["y"])
        self._page.button(args.get("button") or "left", down=True)
        self.wait(ticks)
        self._page.button(args.get("button") or "left", down=False)
        self._let_go()

    def drag(self, args: Mapping[str, Any], ticks: int) -> None:
        x1, y1, x2, y2 = (args[name] for name in ("x1", "y1", "x2", "y2"))
        self._page.move(x1, y1)
        self._page.button(args.get("button") or "left", down=True)
        for tick in range(1, ticks + 1):
            self.wait(1)
            self._page.move(x1 + (x2 - x1) * tick / ticks, y1 + (y2 - y1) * tick / ticks)
        self.wait(1)
        self._page.button(args.get("button") or "left", down=False)
        self._let_go()

    def _let_go(self) -> None:
        # This tick takes no picture first: it would be all but the same as the action's last.
        self._page.advance(1)
