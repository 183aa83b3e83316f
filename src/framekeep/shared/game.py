"""What an environment declares, takes and returns. Everything but frames is plain JSON data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type Frame = NDArray[np.uint8]
"""Palette indices of shape (height, width), or RGB of shape (height, width, 3)."""


class State(StrEnum):
    """Where the game stands after a turn."""

    PLAYING = "PLAYING"
    GAME_OVER = "GAME_OVER"
    """This attempt is lost. Only an action that `restarts` can follow; with none, the run ends."""
    WIN = "WIN"
    FINISHED = "FINISHED"
    """The game is over without a win: a question answered, a budget spent."""


@dataclass(frozen=True)
class Action:
    """One action as the environment receives it: validated, with defaults filled in.

    Arguments of kind "x" and "y" are a column and a row of the frame that the environment
    returned, whatever size the player saw it at.
    """

    name: str
    args: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Param:
    """An argument of an action. It is required unless it has a `default` or is `optional`.

    Actions that share an argument's name must agree on its `kind` and on `items`.
    """

    name: str
    kind: Literal["x", "y", "integer", "number", "boolean", "text"]
    description: str = ""
    default: Any = None
    optional: bool = False
    choices: Sequence[str] = ()
    minimum: float | None = None
    maximum: float | None = None
    """For text, the greatest length."""
    items: Sequence[int] = ()
    """(fewest, most) makes the argument a list of such values."""
    example: Any = None
    """A valid value, where the kind and the choices do not suggest one."""
    jitter: float | None = None
    """For a number: the most by which a retry changes it. By default a tenth of its value."""

    @property
    def required(self) -> bool:
        return self.default is None and not self.optional


POINT = (Param("x", "x"), Param("y", "y"))
"""The arguments of a click."""


@dataclass(frozen=True)
class ActionSpec:
    """An action that the player may name. `play`'s schema is built from these."""

    name: str
    description: str = ""
    params: Sequence[Param] = ()
    restarts: bool = False
    """It begins a new attempt, and is the only kind of action allowed after GAME_OVER."""
    short: str = ""
    """A shorter name for plans."""
    key: str = ""
    """The browser key (KeyboardEvent.key) with which a person plays it in the viewer."""


@dataclass(frozen=True)
class Colour:
    """An entry of a palette."""

    name: str
    rgb: str
    """Six hexadecimal digits."""


def palette_bytes(palette: Sequence[Colour]) -> bytes:
    """The red, green and blue of each colour in turn."""
    return bytes.fromhex("".join(colour.rgb for colour in palette))


@dataclass(frozen=True)
class EnvSpec:
    """What an environment says about itself. The player sees the objective, actions and roles."""

    objective: str
    actions: Sequence[ActionSpec]
    palette: Sequence[Colour] = ()
    """Needed when frames are palette indices."""
    scale: int | None = None
    """Picture pixels to a frame pixel. By default small frames are enlarged to about 512."""
    levels: int | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    """Instructions for each role, where the player takes several in turn."""
    measure: str = "score"
    """The name of what `Observation.score` holds. Ignored where there are `baselines`."""
    baselines: Sequence[int] = ()
    """Reference actions for each level. With these the run is scored by action efficiency.
    Where they cover only some levels, those are scored and the game is not."""
    baseline_source: str = "human"
    """Who set the baselines. The score is RHAE only for "human"."""
    replayable: bool = True
    """The same seed and actions give the same frames, so a run can be rebuilt and verified."""
    max_actions: int | None = None
    """The benchmark's own budget."""
    refusal_action: str | None = None
    """Where a refused `play` costs a step: the action that is played in its place."""
    still: bool = False
    """A question about a picture: no notes, history, plans or change reports."""
    version: str = ""
    """Changes whenever the game does. A run is resumed only on the version that began it."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Facts for scoring and reports. Recorded, and never shown to the player."""


def restart_names(spec: EnvSpec) -> set[str]:
    """The actions that begin a new attempt."""
    return {action.name for action in spec.actions if action.restarts}


class Gap(StrEnum):
    """What is known of an action whose frames never arrived."""

    LANDED = "landed"
    UNCONFIRMED = "unconfirmed"
    """It was not played, or may not have been."""


@dataclass(frozen=True)
class Observation:
    """What an action led to."""

    frames: Sequence[Frame]
    """Every frame drawn since the last observation, at least one. The player is shown the last."""
    state: State = State.PLAYING
    levels_completed: int = 0
    available: Sequence[str] | None = None
    """The actions allowed next. None allows all that are declared."""
    text: str = ""
    """Words for the player."""
    role: str = ""
    """Whose turn is next, where there are roles."""
    score: float | None = None
    """The run's score if it ended now. Never shown to the player."""
    info: Mapping[str, Any] = field(default_factory=dict)
    """An evaluator's state. Recorded, never shown to the player, and without effect on play."""
    gap: Gap | None = None
    """For a game on a server: the reply was lost, so `frames` holds the last known screen."""
    server: Mapping[str, Any] = field(default_factory=dict)
    """For a game on a server: what it needs to find this play again. Recorded."""


@dataclass(frozen=True)
class Turn:
    """A recorded action and its observation, without the frames. Turn 0 is the opening screen."""

    number: int
    action: Action | None
    label: str
    """The action as the player would write it, in picture pixels."""
    frame_count: int
    state: State
    levels_completed: int
    available: Sequence[str]
    text: str
    role: str
    score: float | None
    info: Mapping[str, Any]
    time: float
    gap: Gap | None = None
    server: Mapping[str, Any] = field(default_factory=dict)
