"""What ARC's server and toolkit write: the response to an action, and a scorecard."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, NonNegativeInt

from framekeep.shared.game import Frame, State

GRID = 64
COLOURS = 16
MAX_FRAMES = 2_000
"""For one action. The engine itself stops at about 1,000."""
MAX_LEVELS = 254
RESET = "RESET"
CLICK = "ACTION6"
ACTION_NAMES = (RESET, *(f"ACTION{number}" for number in range(1, 8)))
"""In the order of their ids."""


def _action_name(value: object) -> str:
    for number, name in enumerate(ACTION_NAMES):
        if str(value).upper().removeprefix("GAMEACTION.") in (name, str(number)):
            return name
    raise ValueError(f"{value!r:.40} is not an action: 0 to 7, RESET, or ACTION1 to ACTION7")


def _frames(value: object) -> list[Frame] | None:
    if value is None:
        return None
    if not isinstance(value, list) or len(value) > MAX_FRAMES:
        raise ValueError(f"it must be a list of at most {MAX_FRAMES:,} frames")
    return [_frame(rows) for rows in value]


def _frame(rows: object) -> Frame:
    if not (isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows)):
        raise ValueError("each frame must be a list of rows")
    if len(rows) > GRID or len(rows[0]) > GRID:
        raise ValueError(f"a frame is {len(rows[0])}x{len(rows)}, over the limit of {GRID}x{GRID}")
    if not rows[0] or len(set(map(len, rows))) > 1:
        raise ValueError("a frame's rows are empty or differ in length")
    problem = f"a frame's cells must be whole numbers from 0 to {COLOURS - 1}"
    try:
        cells = np.frombuffer(b"".join(map(bytes, rows)), np.uint8)
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if cells.max() >= COLOURS:
        raise ValueError(problem)
    return cells.reshape(len(rows), -1)


type ActionName = Annotated[str, BeforeValidator(_action_name)]
type GameId = Annotated[str, Field(pattern=r"^(demo:|novel:)?\w[\w.-]{0,79}$")]
type ArcState = Literal["NOT_PLAYED", "NOT_STARTED", "NOT_FINISHED", "WIN", "GAME_OVER"]


class Response(BaseModel):
    """Older files write `score` and `win_score`. Some have no frames, or nothing but the action."""

    guid: str | None = None
    state: ArcState | None = None
    levels_completed: int = Field(
        0, ge=0, le=MAX_LEVELS, validation_alias=AliasChoices("levels_completed", "score")
    )
    win_levels: int = Field(
        0, ge=0, le=MAX_LEVELS, validation_alias=AliasChoices("win_levels", "win_score")
    )
    full_reset: bool | None = False
    available_actions: Annotated[list[ActionName], Field(fail_fast=True)] | None = None
    frame: Annotated[Any, BeforeValidator(_frames)] = None


def our_state(state: str | None) -> State:
    return State(state) if state in (State.WIN, State.GAME_OVER) else State.PLAYING


class CardRun(BaseModel):
    guid: str | None = None
    levels_completed: int = Field(ge=0, le=MAX_LEVELS)
    actions: NonNegativeInt
    resets: int | None = None
    state: ArcState | None = None
    score: float | None = None
    level_actions: list[NonNegativeInt] | None = Field(None, max_length=MAX_LEVELS + 1)
    level_baseline_actions: list[int] | None = Field(None, max_length=MAX_LEVELS + 1)

    @property
    def baselines(self) -> list[int]:
        """Empty where the card has none: it then writes -1 for each."""
        given = self.level_baseline_actions or []
        return given if all(0 < actions < 2**31 for actions in given) else []


class CardGame(BaseModel):
    id: GameId
    runs: list[CardRun]
    level_count: int = Field(0, ge=0, le=MAX_LEVELS)

    @property
    def played(self) -> list[CardRun]:
        """A game that was opened twice and played once has one run."""
        return [run for run in self.runs if run.actions] or self.runs[:1]


class Card(BaseModel):
    card_id: str = ""
    score: float | None = None
    environments: list[CardGame]
    competition_mode: bool | None = None
    source_url: str | None = None

    def run(self, guid: str) -> CardRun | None:
        """The run that a session opened."""
        runs = [run for game in self.environments for run in game.runs if run.guid == guid]
        return runs[0] if runs else None
