"""ARC's own file format for a play: JSON lines, one for each action."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from framekeep.shared.game import Frame, State, Turn

ACTION_NAMES = ("RESET", *(f"ACTION{number}" for number in range(1, 8)))
"""In the order of their ids."""


def recording_line(
    game_id: str,
    guid: str,
    levels: int,
    turn: Turn,
    frames: Sequence[Frame],
    offered: Sequence[str],
) -> str:
    """A turn as the toolkit records it. Turn 0 is the RESET that opens the game."""
    data = {
        "game_id": game_id,
        "state": turn.state if turn.state in (State.WIN, State.GAME_OVER) else "NOT_FINISHED",
        "levels_completed": turn.levels_completed,
        "win_levels": levels,
        "action_input": {
            "id": turn.action.name if turn.action else "RESET",
            "data": dict(turn.action.args) if turn.action else {},
            "reasoning": None,
        },
        "guid": guid,
        "full_reset": turn.action is None,
        "available_actions": [ACTION_NAMES.index(name) for name in offered if name != "RESET"],
        "frame": [frame.tolist() for frame in frames],
    }
    timestamp = datetime.fromtimestamp(turn.time, UTC).isoformat()
    return json.dumps({"timestamp": timestamp, "data": data})
