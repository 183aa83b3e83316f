"""ARC's own file format for a play: JSON lines, one for each action."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from framekeep.env_adapters.arc.files import parse, read_json_lines
from framekeep.env_adapters.arc.responses import (
    ACTION_NAMES,
    CLICK,
    RESET,
    ActionName,
    GameId,
    Response,
    our_state,
)
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action, Frame, State, Turn


@dataclass(frozen=True)
class Step:
    """A line that holds an action."""

    line: int
    game_id: str
    guid: str
    action: Action
    state: State | None
    """None where the file holds only actions."""
    levels_completed: int
    levels: int
    offered: Sequence[str]
    full_reset: bool
    frame_count: int | None
    """None where the file holds no frames. Zero for an action that the game did not take."""
    frames: Sequence[Frame]
    screen: int | None
    """A checksum of the last frame."""
    time: float | None
    reasoning: str


type _Named = Annotated[GameId | None, BeforeValidator(lambda name: name or None)]


class _Data(BaseModel):
    game_id: _Named = None
    x: int | None = Field(default=None, gt=-(2**31), lt=2**31)
    y: int | None = Field(default=None, gt=-(2**31), lt=2**31)


class _Input(BaseModel):
    id: ActionName
    data: _Data | None = None
    reasoning: Any = None


class _Line(Response):
    game_id: _Named = None
    action_input: _Input


def read_steps(path: Path, *, keep_frames: bool = False) -> Iterator[Step]:
    """The actions of a recording. Lines of other kinds, such as token counts, are skipped."""
    step = None
    for number, line in read_json_lines(path):
        place = f"{path}, line {number}"
        if not isinstance(line, dict):
            raise UsageError(f"{place}: a recording's lines are JSON objects, and this is not one.")
        data = line.get("data", line)
        if isinstance(data, dict) and data.get("action_input") is not None:
            parsed = parse(_Line, data, place)
            game_id = _game_id(parsed, step, place)
            step = _step(number, game_id, parsed, _time(line.get("timestamp")), keep_frames)
            yield step
    if step is None:
        raise UsageError(
            f"{path} is not an ARC recording or scorecard: from line 1 to its end, "
            'nothing has "action_input" or "environments".'
        )


def _game_id(line: _Line, before: Step | None, place: str) -> str:
    data = line.action_input.data
    if found := line.game_id or (data and data.game_id) or (before and before.game_id):
        return found
    raise UsageError(f'{place}: the game is not named. Add "game_id" beside "action_input".')


def _time(timestamp: object) -> float | None:
    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _step(number: int, game_id: str, line: _Line, time: float | None, keep_frames: bool) -> Step:
    given, frames = line.action_input, line.frame
    data = given.data if given.data and given.id == CLICK else _Data()
    reasoning = given.reasoning or ""
    return Step(
        line=number,
        game_id=game_id,
        guid=line.guid or "",
        action=Action(given.id, data.model_dump(include={"x", "y"}, exclude_none=True)),
        state=our_state(line.state) if line.state else None,
        levels_completed=line.levels_completed,
        levels=line.win_levels,
        offered=line.available_actions or ACTION_NAMES,
        full_reset=bool(line.full_reset),
        frame_count=None if frames is None else len(frames),
        frames=frames if frames and keep_frames else (),
        screen=zlib.crc32(frames[-1]) if frames else None,
        time=time,
        reasoning=reasoning if isinstance(reasoning, str) else json.dumps(reasoning),
    )


def recording_line(
    game_id: str,
    guid: str,
    levels: int,
    turn: Turn,
    frames: Sequence[Frame],
    offered: Sequence[str],
) -> str:
    """A turn as the toolkit records it. Turn 0 is the RESET that opens the game."""
    action = turn.action or Action(RESET)
    data = {
        "game_id": game_id,
        "state": turn.state if turn.state in (State.WIN, State.GAME_OVER) else "NOT_FINISHED",
        "levels_completed": turn.levels_completed,
        "win_levels": levels,
        "action_input": {
            # An imported action that its file did not name goes back as it came.
            "id": action.name if action.name in ACTION_NAMES else RESET,
            "data": dict(action.args),
            "reasoning": None,
        },
        "guid": guid,
        "full_reset": turn.action is None,
        "available_actions": [ACTION_NAMES.index(name) for name in offered if name != RESET],
        "frame": [frame.tolist() for frame in frames],
    }
    timestamp = datetime.fromtimestamp(turn.time, UTC).isoformat()
    return json.dumps({"timestamp": timestamp, "data": data})
