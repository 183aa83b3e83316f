"""Levels, a click, an animation and a retry: framekeep play py:examples/balloons.py:Balloons"""

import numpy as np

from framekeep import POINT, Action, ActionSpec, Colour, EnvSpec, Observation, State

BALLOON, BOMB, FLASH = 1, 2, 3
LEVELS = [[BALLOON, BOMB], [BALLOON, BALLOON, BOMB], [BALLOON] * 3 + [BOMB] * 3]


class Balloons:
    spec = EnvSpec(
        objective="Clear every level in as few clicks as you can.",
        actions=[ActionSpec("click", params=POINT), ActionSpec("retry", restarts=True, key="r")],
        palette=[
            Colour("black", "000000"),
            Colour("green", "4FCC30"),
            Colour("red", "F93C31"),
            Colour("white", "FFFFFF"),
        ],
        levels=len(LEVELS),
        baselines=[things.count(BALLOON) for things in LEVELS],
        baseline_source="shortest solution",
    )

    def reset(self, seed: int) -> Observation:
        self.seed, self.level = seed, 0
        return Observation([self.begin_level()])

    def step(self, action: Action) -> Observation:
        if action.name == "retry":
            return Observation([self.begin_level()], levels_completed=self.level)
        place = action.args["y"], action.args["x"]
        hit, frames = self.board[place], []
        for colour in (FLASH, 0):  # Each frame but the last is the action's animation.
            self.board[place] = colour
            frames.append(self.board.copy())
        state = State.GAME_OVER if hit == BOMB else State.PLAYING
        if BALLOON not in self.board:
            self.level += 1
            if self.level == len(LEVELS):
                state = State.WIN
            else:
                frames.append(self.begin_level())
        return Observation(frames, state, levels_completed=self.level)

    def begin_level(self) -> np.ndarray:
        self.board = np.zeros((4, 4), np.uint8)
        places = np.random.default_rng([self.seed, self.level]).permutation(self.board.size)
        self.board.flat[places[: len(LEVELS[self.level])]] = LEVELS[self.level]
        return self.board.copy()
