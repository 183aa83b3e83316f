"""The `turns` table: a row for each action and what followed it, less the frames."""

import json
from collections.abc import Sequence
from typing import Any

from framekeep.memory.database import decoding
from framekeep.memory.schema import Header, Mark
from framekeep.shared.game import Action, Gap, Observation, State, Turn
from framekeep.shared.jsonable import to_json


def turn_row(
    number: int, action: Action | None, label: str, observation: Observation, at: float
) -> tuple[object, ...]:
    """The row of the `turns` table that `read_turn` reads."""
    rest = {
        "args": action.args if action else None,
        "label": label,
        "available": observation.available,
        "text": observation.text,
        "role": observation.role,
        "info": observation.info,
        "gap": observation.gap,
        "server": observation.server,
    }
    return (
        number,
        action.name if action else None,
        len(observation.frames),
        observation.state,
        int(observation.levels_completed),
        None if observation.score is None else float(observation.score),
        at,
        to_json({key: value for key, value in rest.items() if value}),
    )


@decoding()
def read_turn(row: Sequence[Any], header: Header) -> Turn:
    number, action, frame_count, state, levels_completed, score, at, rest = row
    data = _upgrade_turn(json.loads(rest), header)
    return Turn(
        number=number,
        action=None if action is None else Action(action, data.get("args", {})),
        label=data.get("label", ""),
        frame_count=frame_count,
        state=State(state),
        levels_completed=levels_completed,
        available=data.get("available", []),
        text=data.get("text", ""),
        role=data.get("role", ""),
        score=score,
        info=data.get("info", {}),
        time=at,
        gap=Gap(data["gap"]) if "gap" in data else None,
        server=data.get("server", {}),
    )


def _upgrade_turn(stored: dict[str, Any], header: Header) -> dict[str, Any]:
    """A turn's JSON with `gap` and `server` as keys of its own.

    Release 0.1.0 kept them in `info`: in each turn played on a scorecard, and in the opening of an
    imported recording that had none. Any other `info` is the game's own.
    """
    info = stored.get("info", {})
    if Mark.IMPORTED in header.marks and info == {"gap": True} and not stored.get("label"):
        return stored | {"gap": Gap.UNCONFIRMED}
    if Mark.ONLINE not in header.marks:
        return stored
    server = info.get("server")
    if not (isinstance(server, dict) and {"card_id", "guid"} <= server.keys()):
        return stored
    if not info.get("gap"):
        return stored | {"server": server}
    return stored | {"server": server, "gap": Gap.LANDED if info.get("landed") else Gap.UNCONFIRMED}
