"""ARC's own file format for a play: JSON lines, one for each action.

The lines are split into plays as the toolkit's scorecard counts them, each from an opening.
"""

import itertools
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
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
from framekeep.env_adapters.protocol import Environment
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action, Frame, Observation, State, Turn
from framekeep.shared.grouping import group_by

UNKNOWN = "UNKNOWN"
"""The name of an action that was played, but not logged."""


@dataclass(frozen=True)
class RecordedStep:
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


def read_steps(path: Path, *, keep_frames: bool = False) -> Iterator[RecordedStep]:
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


def _game_id(line: _Line, before: RecordedStep | None, place: str) -> str:
    data = line.action_input.data
    if found := line.game_id or (data and data.game_id) or (before and before.game_id):
        return found
    raise UsageError(f'{place}: the game is not named. Add "game_id" beside "action_input".')


def _time(timestamp: object) -> float | None:
    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _step(
    number: int, game_id: str, line: _Line, time: float | None, keep_frames: bool
) -> RecordedStep:
    given, frames = line.action_input, line.frame
    data = given.data if given.data and given.id == CLICK else _Data()
    reasoning = given.reasoning or ""
    return RecordedStep(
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


@dataclass(frozen=True)
class RecordedPlay:
    game_id: str
    guid: str
    opening: RecordedStep | None
    """The RESET that began it, which costs nothing. Some agents do not log it."""
    steps: list[RecordedStep] = field(default_factory=list)
    """Each costs one action, whether the game offered it or not."""

    @property
    def lines(self) -> list[RecordedStep]:
        return [self.opening, *self.steps] if self.opening else self.steps

    @property
    def last(self) -> RecordedStep:
        return self.steps[-1] if self.steps else self.lines[-1]

    @property
    def actions_known(self) -> bool:
        return all(step.action.name != UNKNOWN for step in self.steps)

    @property
    def level_untouched(self) -> bool:
        """Whether a RESET now would restart the whole game."""
        if not self.steps or self.last.action.name == RESET:
            return True
        before = self.steps[-2].levels_completed if len(self.steps) > 1 else 0
        return self.last.levels_completed != before

    def level_actions(self) -> list[int]:
        """The actions spent on each completed level, and then those since the last of them."""
        done = [0, *(step.levels_completed for step in self.steps)]
        ends = [count for count in range(1, len(done)) if done[count] != done[count - 1]]
        return [end - start for start, end in itertools.pairwise([0, *ends, len(self.steps)])]


def read_plays(path: Path, *, keep_frames: bool = False) -> list[RecordedPlay]:
    """Every play in a recording."""
    steps = read_steps(path, keep_frames=keep_frames)
    by_session = group_by(steps, lambda step: (step.game_id, step.guid))
    plays = [play for steps in by_session.values() for play in split(_unknown_named(steps))]
    if not plays:
        raise UsageError(f"{path} holds no action that a game took: every line's frame is empty.")
    return without_empty(plays)


def without_empty(plays: Sequence[RecordedPlay]) -> list[RecordedPlay]:
    """A game that was opened twice and played once has one play."""
    played = {play.game_id for play in plays if play.steps}
    empty = {play.game_id: play for play in plays if play.game_id not in played}
    return [*(play for play in plays if play.steps), *empty.values()]


def split(steps: Sequence[RecordedStep]) -> list[RecordedPlay]:
    """The plays in the steps of one session. A RESET that restarts the whole game opens one."""
    # The toolkit marks such a RESET, starting with the first. Its server never does.
    marked = any(step.full_reset for step in steps[:1])
    plays: list[RecordedPlay] = []
    for step in steps:
        play = plays[-1] if plays else None
        if step.frame_count == 0:
            continue
        if step.action.name == RESET and (play is None or _restarts(play, step, marked)):
            plays.append(RecordedPlay(step.game_id, step.guid, step))
        elif play is None:
            plays.append(RecordedPlay(step.game_id, step.guid, None, [step]))
        elif step.action.name in (RESET, UNKNOWN) or play.last.state in (None, State.PLAYING):
            play.steps.append(step)
    return plays


def _restarts(play: RecordedPlay, reset: RecordedStep, marked: bool) -> bool:
    if reset.full_reset or play.last.state == State.WIN:
        return True
    if reset.levels_completed < play.last.levels_completed:
        return True
    on_first_level = reset.state is not None and reset.levels_completed == 0
    return not marked and on_first_level and play.level_untouched


def _unknown_named(steps: list[RecordedStep]) -> list[RecordedStep]:
    """One official agent logs every action as RESET. Real ones would all show one screen."""
    if len({step.screen for step in steps if step.frame_count}) < 2:
        return steps
    if any(step.action.name != RESET for step in steps):
        return steps
    return [step if step.full_reset else replace(step, action=Action(UNKNOWN)) for step in steps]


def played_again(play: RecordedPlay, game: Environment, path: Path) -> list[RecordedPlay]:
    """The plays that these actions give on the game, for a file that does not hold the results."""
    return without_empty(split(list(_with_results(play, game, path))))


def _with_results(play: RecordedPlay, game: Environment, path: Path) -> Iterator[RecordedStep]:
    def result(step: RecordedStep, seen: Observation, full_reset: bool = False) -> RecordedStep:
        return replace(
            step,
            state=seen.state,
            levels_completed=seen.levels_completed,
            levels=game.spec.levels or 0,
            offered=seen.available or (),
            full_reset=full_reset,
            frame_count=len(seen.frames),
            frames=seen.frames,
        )

    seen = game.reset(0)
    yield result(replace(play.lines[0], action=Action(RESET), reasoning=""), seen, full_reset=True)
    for step in play.steps:
        is_reset = step.action.name == RESET
        if is_reset and (seen.state == State.WIN or RESET not in (seen.available or ())):
            seen = game.reset(0)
            yield result(step, seen, full_reset=True)
        elif is_reset or seen.state == State.PLAYING:
            try:
                seen = game.step(step.action)
            except Exception as error:
                raise UsageError(
                    f"{path}, line {step.line}: the game fails on this action ({error!r:.200})."
                ) from error
            yield result(step, seen)
