"""Small environments for tests, played as `py:tests.games:CLASS`."""

import numpy as np

from framekeep import POINT, Action, ActionSpec, EnvSpec, Observation, Param, Refused, State

CORRIDOR = "py:tests.games:Corridor"
RED, BLUE, GREY = (220, 40, 40), (40, 80, 220), (90, 90, 90)


class Corridor:
    """Non-square RGB, without levels: walk to the right end. PAINT leaves a dot, JUMP is fatal."""

    length = 12
    spec = EnvSpec(
        objective="Reach the right end.",
        actions=[
            ActionSpec("LEFT"),
            ActionSpec("RIGHT"),
            ActionSpec("PAINT", "leave a dot", POINT),
            ActionSpec("WAIT", params=[Param("ticks", "integer", default=1, minimum=1, maximum=5)]),
            ActionSpec("SAY", params=[Param("words", "text", maximum=20, items=(1, 3))]),
            ActionSpec("JUMP"),
            ActionSpec("AGAIN", restarts=True),
        ],
        measure="distance",
    )

    def reset(self, seed):
        self.place, self.dots = 0, []
        return self.observe()

    def validate(self, action):
        if "forbidden" in action.args.get("words", ()):
            raise Refused("That word is forbidden.")

    def step(self, action: Action):
        if action.name == "AGAIN":
            return self.reset(0)
        if action.name == "PAINT":
            self.dots.append((action.args["y"], action.args["x"]))
        self.place = max(0, self.place + (action.name == "RIGHT") - (action.name == "LEFT"))
        if action.name == "JUMP":
            return self.observe(State.GAME_OVER)
        state = State.WIN if self.place == self.length - 1 else State.PLAYING
        return self.observe(
            state, action.args.get("ticks", 1), " ".join(action.args.get("words", ()))
        )

    def observe(self, state=State.PLAYING, count=1, text=""):
        frame = np.full((40, 120, 3), GREY, np.uint8)
        frame[15:25, self.place * 10 : self.place * 10 + 10] = RED
        for dot in self.dots:
            frame[dot] = BLUE
        return Observation([frame] * count, state, text=text, score=self.place)


class Charging(Corridor):
    """A refused action costs a step."""

    spec = EnvSpec("Reach the right end.", Corridor.spec.actions, refusal_action="WAIT")


class Noise:
    """Thousands of colours, in a frame larger than a provider takes."""

    spec = EnvSpec("Click.", [ActionSpec("CLICK", params=POINT)], replayable=False)

    def reset(self, seed):
        self.frame = np.random.default_rng(seed).integers(0, 256, (1000, 2400, 3), np.uint8)
        return Observation([self.frame])

    def step(self, action):
        return Observation([self.frame])


class Board:
    """Tiles of 10x10 from (4, 6), some of them with a dot."""

    spec = EnvSpec("Look.", [ActionSpec("LOOK")], scale=4)
    kinds = np.random.default_rng(0).integers(0, 3, (6, 9))

    def reset(self, seed):
        tiles = np.array([np.full((10, 10, 3), colour, np.uint8) for colour in (RED, BLUE, GREY)])
        tiles[2, 5, 5] = RED
        frame = np.zeros((70, 100, 3), np.uint8)
        frame[6:66, 4:94] = tiles[self.kinds].swapaxes(1, 2).reshape(60, 90, 3)
        return Observation([frame])

    def step(self, action):
        return self.reset(0)


class Broken(Corridor):
    def step(self, action):
        if self.place == 2:
            raise ZeroDivisionError("a bug in the game")
        return super().step(action)
