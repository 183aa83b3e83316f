"""A small game for the ARC toolkit to load: three levels, each a walk to the right."""

import numpy as np
from arcengine import ARCBaseGame, GameAction, Level, Sprite


class Walk(ARCBaseGame):
    """ACTION3 and ACTION4 walk, ACTION5 is fatal, and a click paints after a random sparkle.

    ACTION1 is not offered, and yet changes the picture.
    """

    def __init__(self):
        super().__init__("walk", [Level() for _ in range(3)], available_actions=[3, 4, 5, 6])

    def on_set_level(self, level):
        self.place, self.sparkled = 0, False
        self.board = np.full((64, 64), self.level_index + 1, np.int8)
        self.show()

    def show(self, sparkle=()):
        picture = self.board.copy()
        picture[30:34, 4 * self.place : 4 * self.place + 4] = 8
        picture[0, : len(sparkle)] = sparkle
        self.current_level.remove_all_sprites()
        self.current_level.add_sprite(Sprite(picture, name="board"))

    def step(self):
        action = self.action.id
        if action is GameAction.ACTION6 and not self.sparkled:
            print("a debugging line")
            self.sparkled = True
            self.show(np.random.randint(0, 16, 32))
            return
        self.sparkled = False
        if action is GameAction.ACTION6:
            self.board[self.action.data["y"], self.action.data["x"]] = 9
        elif action is GameAction.ACTION1:
            self.board[63] = 11
        elif action is GameAction.ACTION5:
            self.lose()
        step = (action is GameAction.ACTION4) - (action is GameAction.ACTION3)
        self.place = max(0, self.place + step)
        self.show()
        if self.place == self.level_index + 2:
            self.next_level()
        self.complete_action()
