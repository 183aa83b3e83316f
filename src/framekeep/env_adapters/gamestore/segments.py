"""AI GameStore's decision: one second of play, written as five segments of inputs."""

import re
from dataclasses import dataclass

from framekeep.shared.errors import Refused
from framekeep.shared.game import ActionSpec, Param

SEGMENTS = 5
_KEYS = {
    "UP": "ArrowUp",
    "DOWN": "ArrowDown",
    "LEFT": "ArrowLeft",
    "RIGHT": "ArrowRight",
    "SPACE": "Space",
    "Z": "z",
    "SHIFT": "Shift",
    "W": "w",
    "A": "a",
    "S": "s",
    "D": "d",
}
_GRAMMAR = (
    f"A segment is NOOP, or inputs joined by +. An input is a tap ({', '.join(_KEYS)}) or the "
    "same with HOLD_ before it, which holds the key for the segment's 12 ticks. A tap lasts 1."
)

KEYS = ActionSpec(
    "keys",
    "plays one second as five segments of 0.2 s, with a frame for each",
    [
        Param(
            "segments",
            "text",
            _GRAMMAR,
            maximum=200,
            items=(SEGMENTS, SEGMENTS),
            example=["HOLD_RIGHT", "HOLD_RIGHT+UP", "NOOP", "SPACE", "NOOP"],
        )
    ],
)


@dataclass(frozen=True)
class Segment:
    """The browser keys of a fifth of a second."""

    held: list[str]
    tapped: list[str]


def read_segment(text: str) -> Segment:
    """Raises Refused for an unknown input. A key that is both tapped and held is held."""
    words = [word for word in re.split(r"[+,\s]+", text.upper()) if word not in ("", "NOOP")]
    for word in words:
        if word.removeprefix("HOLD_") not in _KEYS:
            raise Refused(f"{word[:40]!r} is not an input. {_GRAMMAR}")
    held = [key for name, key in _KEYS.items() if f"HOLD_{name}" in words]
    tapped = dict.fromkeys(_KEYS[word] for word in words if word in _KEYS)
    return Segment(held, [key for key in tapped if key not in held])
