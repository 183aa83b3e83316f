"""For each old frame, the later turns at which the player chose to look at it again."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent
from framekeep.shared.tools import PLAY


class Looks:
    """Of one run. Each call reads only the events that are new since the last."""

    def __init__(self) -> None:
        self._read = 0
        self._by_turn: dict[int, list[dict[str, Any]]] = {}

    def of(self, record: Record) -> dict[int, list[dict[str, Any]]]:
        """By the turn looked at: each call's `turn`, `event` and `tool`, and the `frames` seen."""
        for call in record.events(CallEvent, after=self._read):
            self._read = call.id
            if call.name == PLAY or not call.result.ok:
                continue
            addresses = set(_pictured(call)) or set(_named(call))
            for turn in {turn for turn, _ in addresses if turn < call.turn}:
                frames = sorted(f for t, f in addresses if t == turn and f is not None)
                look = {"turn": call.turn, "event": call.id, "tool": call.name, "frames": frames}
                self._by_turn.setdefault(turn, []).append(look)
        return {turn: list(looks) for turn, looks in self._by_turn.items()}


def _pictured(call: CallEvent) -> Iterator[tuple[int, int | None]]:
    """The frames that the result's pictures show. A map shows none of them as it was."""
    for picture in call.result.pictures:
        panels = [panel["recipe"] for panel in picture.recipe.get("panels", [])]
        for recipe in panels or [picture.recipe]:
            if "turn" in recipe and "map" not in recipe:
                yield recipe["turn"], recipe.get("frame")


def _named(call: CallEvent) -> Iterator[tuple[int, int | None]]:
    """The frames that the arguments name, for a tool that answers in words or its own picture."""
    arguments = json.loads(call.arguments.strip() or "{}")
    views = arguments.get("views")
    for view in views if isinstance(views, list) and views else [arguments]:
        if isinstance(view, Mapping) and view.get("show") != "map":
            turn, frame = (_number(view.get(key)) for key in ("turn", "frame"))
            if turn is not None:
                yield turn, frame


def _number(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None
