"""What all ARC-AGI-3 games share: palette, actions, and the guard against a full restart."""

import contextlib
import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from arcengine import ActionInput, ARCBaseGame, FrameDataRaw, GameAction

from framekeep.env_adapters.arc.responses import ACTION_NAMES, CLICK, RESET, our_state
from framekeep.shared.errors import FramekeepError
from framekeep.shared.game import POINT, Action, ActionSpec, Colour, EnvSpec, Observation, State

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
    ActionSpec(RESET, "restarts the level, once you have acted in it", restarts=True, key="r"),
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
    state: State,
    levels_completed: int,
    offered: Sequence[str],
    *,
    level_untouched: bool,
) -> Observation:
    """An ARC response as an observation.

    RESET is withheld while the level is untouched: there it would restart the whole game.
    """
    return Observation(
        frames=[np.asarray(frame).astype(np.uint8) for frame in frames],
        state=state,
        levels_completed=levels_completed,
        available=[*sorted(set(offered) - {RESET}), *([] if level_untouched else [RESET])],
        score=levels_completed,
    )


class _OwnGlobals:
    """One game's own state of the global random generators, which the toolkit leaves unseeded.

    While it is `entered`, the game draws on that state, and what it prints goes to standard error.
    """

    _one_at_a_time = threading.RLock()

    def __init__(self, seed: int) -> None:
        self._states: Any = np.random.RandomState(seed).get_state(), random.Random(seed).getstate()

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        with self._one_at_a_time, contextlib.redirect_stdout(sys.stderr):
            self._swap()
            try:
                yield
            finally:
                self._swap()

    def _swap(self) -> None:
        incoming, self._states = self._states, (np.random.get_state(), random.getstate())
        name, key, *rest = incoming[0]
        np.random.set_state((name, key.tolist(), *rest))  # It reads a list in half the time.
        random.setstate(incoming[1])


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
        self._globals = _OwnGlobals(seed)
        with self._globals.entered():
            self._game, opening = self._build(seed)
        self.spec = replace(self.spec, levels=opening.win_levels)
        return self._observe(opening)

    def step(self, action: Action) -> Observation:
        with self._globals.entered():
            return self._observe(perform(self._game, action))

    def _observe(self, response: FrameDataRaw) -> Observation:
        return observe(
            response.frame,
            our_state(response.state.name),
            response.levels_completed,
            [ACTION_NAMES[number] for number in response.available_actions],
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
