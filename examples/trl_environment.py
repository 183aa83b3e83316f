"""A game for TRL: GRPOTrainer(..., environment_factory=GameEnvironment), with no reward function.

Each row of the data set has a `prompt`, and may have a `game` and a `seed`. TRL makes a tool of
each public method besides `reset` and `get_reward`, from its type hints and its docstring.
"""

import framekeep


class GameEnvironment:
    def __init__(self, out: str = "runs/trl", max_actions: int = 50) -> None:
        self._options = {"out": out, "max_actions": max_actions, "notes": False, "inspect": False}
        self._game: framekeep.LiveGame | None = None

    def reset(self, game: str = "demo:glacier", seed: int = 0, **row: object) -> list[dict]:
        if self._game:
            self._game.close()
        self._game = framekeep.start(game, seed=seed, new=True, player="trl", **self._options)
        actions = {"type": "text", "text": self._game.tools[0].description}
        return [actions, *_blocks(self._game.call("briefing"))]

    def play(self, plan: str) -> list[dict]:
        """Act in the game, and see what changed.

        Args:
            plan: Actions in order, such as "ACTION1*3 ACTION6(100,60)".
        """
        return _blocks(self._game.call("play", plan=plan))

    def get_reward(self) -> float:
        return self._game.score or 0.0


def _blocks(result: framekeep.CallResult) -> list[dict]:
    pictures = [{"type": "image", "image": image} for image in result.images]
    return [{"type": "text", "text": result.text}, *pictures]
