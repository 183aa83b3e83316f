"""Playing a keyboard or mouse action on a page, with pictures taken on the way."""

from collections.abc import Mapping, Sequence
from typing import Any

from framekeep.env_adapters.browser.controls import Controls
from framekeep.env_adapters.browser.page import TICKS_PER_SECOND, GamePage
from framekeep.shared.game import Action, Frame

_TICKS_PER_PICTURE = 6


def perform(page: GamePage, action: Action, controls: Controls) -> list[Frame]:
    """Play one of `controls.actions()`. Returns a frame every tenth of a second, and the last."""
    take = _Take(page)
    args = action.args
    ticks = max(1, round(controls.seconds_of(action) * TICKS_PER_SECOND))
    keys = controls.keys_of(action)
    match action.name:
        case "press_key" | "press_keys":
            take.hold_keys(keys, ticks)
        case "type":
            for key in keys:
                take.hold_keys([key], max(1, ticks // len(keys) - 1))
        case "click":
            take.hold_button(args, 1)
            take.wait(ticks - 2)
        case "click_hold":
            take.hold_button(args, ticks)
        case "drag":
            take.drag(args, ticks)
        case "mouse_move":
            if args.get("from_x") is not None:
                page.move(args["from_x"], args["from_y"])
            page.move(args["x"], args["y"])
            take.wait(ticks)
        case "scroll":
            page.scroll(args.get("delta_x") or 0, args.get("delta_y") or 0)
            take.wait(ticks)
        case _:
            take.wait(ticks)
    return [*take.frames, page.screenshot()]


class _Take:
    """The frames of one action. Each release is followed by a tick, so that the game sees it."""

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
