"""Catch falling drops with a cup. Try it: framekeep check py:examples/catch.py:Catch"""

import numpy as np

from framekeep import Action, ActionSpec, Colour, EnvSpec, Observation, State

SIZE, DROPS = 8, 5
MOVES = {"left": -1, "stay": 0, "right": 1}


class Catch:
    spec = EnvSpec(
        objective="Catch every falling drop with the cup.",
        actions=[ActionSpec(name) for name in MOVES],
        palette=[Colour("black", "000000"), Colour("blue", "1E93FF"), Colour("white", "FFFFFF")],
        measure="drops_caught",
    )

    def reset(self, seed: int) -> Observation:
        self.columns = np.random.default_rng(seed).integers(SIZE, size=DROPS + 1)
        self.cup, self.row, self.caught = SIZE // 2, 0, 0
        return Observation([self.draw()], score=0)

    def step(self, action: Action) -> Observation:
        self.cup = min(max(self.cup + MOVES[action.name], 0), SIZE - 1)
        self.row += 1
        if self.row == SIZE - 1:
            if self.cup != self.columns[self.caught]:
                return Observation([self.draw()], State.GAME_OVER, score=self.caught)
            self.row, self.caught = 0, self.caught + 1
        state = State.WIN if self.caught == DROPS else State.PLAYING
        return Observation([self.draw()], state, score=self.caught)

    def draw(self) -> np.ndarray:
        frame = np.zeros((SIZE, SIZE), np.uint8)
        frame[self.row, self.columns[self.caught]] = 1
        frame[-1, self.cup] = 2
        return frame
