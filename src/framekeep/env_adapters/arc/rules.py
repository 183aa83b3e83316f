"""What all ARC-AGI-3 games share: palette, actions, and the guard against a full restart."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from arcengine import ActionInput, ARCBaseGame, FrameDataRaw, GameAction

from framekeep.env_adapters.arc.recordings import ACTION_NAMES
from framekeep.shared.errors import FramekeepError
from framekeep.shared.game import POINT, Action, ActionSpec, Colour, EnvSpec, Observation, State

GRID = 64
RESET = "RESET"
CLICK = "ACTION6"

PALETTE = (
    Colour("white", "FFFFFF"),
    Colour("silver", "CCCCCC"),
    Colour("grey", "999999"),
    Colour("slate", "666666"),
    Colour("charcoal", "333333"),
    Colour("black", "000000"),
    Colour("magenta", "E53AA3"),
    Colour("pink", "FF7BCC"),
    Colour("red", "F93C31"),
    Colour("blue", "1E93FF"),
    Colour("sky", "88D8F1"),
    Colour("yellow", "FFDC00"),
    Colour("orange", "FF851B"),
    Colour("maroon", "921231"),
    Colour("green", "4FCC30"),
    Colour("purple", "A356D6"),
)

ACTIONS = (
    ActionSpec(RESET, "restarts the level", restarts=True, key="r"),
    ActionSpec("ACTION1", "usually up", short="A1", key="ArrowUp"),
    ActionSpec("ACTION2", "usually down", short="A2", key="ArrowDown"),
    ActionSpec("ACTION3", "usually left", short="A3", key="ArrowLeft"),
    ActionSpec("ACTION4", "usually right", short="A4", key="ArrowRight"),
    ActionSpec("ACTION5", "usually interact", short="A5", key=" "),
    ActionSpec(CLICK, "click", POINT, short="A6"),
    ActionSpec("ACTION7", "usually undo", short="A7", key="z"),
)

SPEC = EnvSpec(
    objective="Complete every level in as few actions as you can. "
    "The rules and the goal are yours to discover.",
    actions=ACTIONS,
    palette=PALETTE,
    scale=8,
    measure="levels_completed",
)


def observe(
    frames: Sequence[Any],
    state: str,
    levels_completed: int,
    available_ids: Sequence[int],
    *,
    level_untouched: bool,
) -> Observation:
    """An ARC response as an observation.

    RESET is withheld while the level is untouched: there it would restart the whole game.
    """
    ours = State(state) if state in ("WIN", "GAME_OVER") else State.PLAYING
    ids = [*sorted(set(available_ids) - {0}), *([] if level_untouched else [0])]
    return Observation(
        frames=[np.asarray(frame).astype(np.uint8) for frame in frames],
        state=ours,
        levels_completed=levels_completed,
        available=[ACTION_NAMES[i] for i in ids],
        score=levels_completed,
    )


class EngineGame:
    """A game that runs on `arcengine` in this process.

    `build(seed)` returns the game and its opening response. `spec` is SPEC with the game's own
    version and baselines.
    """

    def __init__(
        self, build: Callable[[int], tuple[ARCBaseGame, FrameDataRaw]], spec: EnvSpec
    ) -> None:
        self._build = build
        self.spec = spec

    def reset(self, seed: int) -> Observation:
        # Games may draw on numpy's global generator, which the toolkit leaves unseeded.
        np.random.seed(seed)
        self._game, opening = self._build(seed)
        self.spec = replace(self.spec, levels=opening.win_levels)
        return self._observe(opening)

    def step(self, action: Action) -> Observation:
        return self._observe(perform(self._game, action))

    def _observe(self, response: FrameDataRaw) -> Observation:
        return observe(
            response.frame,
            response.state.name,
            response.levels_completed,
            response.available_actions,
            # The very count by which the engine decides what a RESET does.
            level_untouched=self._game._action_count == 0,
        )


def perform(game: ARCBaseGame, action: Action) -> FrameDataRaw:
    """Step the engine. The toolkit's own `step` would swallow the cause of a failure."""
    move = ActionInput(id=GameAction.from_name(action.name), data=dict(action.args))
    response = game.perform_action(move, raw=True)
    if not isinstance(response, FrameDataRaw):
        raise FramekeepError(f"The game is over and took no {action.name}.")
    return response
