"""One episode of a Gymnasium environment, played from its rendered frames."""

import inspect
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from framekeep.env_adapters.gym import wording
from framekeep.env_adapters.gym.controls import controls_for
from framekeep.env_adapters.gym.options import Options
from framekeep.env_adapters.versions import source_version
from framekeep.shared.errors import FramekeepError
from framekeep.shared.game import Action, EnvSpec, Frame, Observation, State


class GymGame:
    """The score is the episode's return. The observation vector is never shown."""

    spec: EnvSpec

    def __init__(self, env: wording.Env, options: Options) -> None:
        self._env = env
        self._options = options

    def reset(self, seed: int) -> Observation:
        env, options = self._env, self._options
        self._controls = controls_for(env.action_space, wording.control_names(env), options)
        self._return, self._steps = 0.0, 0
        with redirect_stdout(sys.stderr):
            observation, _ = env.reset(seed=seed)
            opening = self._render()
        self.spec = EnvSpec(
            objective=options.objective or wording.objective(env, observation),
            actions=self._controls.actions,
            measure="episode_return",
            replayable=not (env.spec and env.spec.nondeterministic),
            version=_version(env),
        )
        return Observation([opening], score=0.0)

    def step(self, action: Action) -> Observation:
        commands = self._controls.commands(action)
        frames, earned, state = [], 0.0, State.PLAYING
        with redirect_stdout(sys.stderr):
            for command in commands.steps:
                _, reward, terminated, truncated, info = self._env.step(command)
                earned += float(reward)
                frames.append(self._render())
                if terminated or truncated:
                    state = self._ending(float(reward), terminated, info)
                    break
        self._return += earned
        self._steps += len(frames)
        notes = list(commands.notes)
        if self._options.show_reward and earned:
            notes.append(f"Reward: {earned:.4g}.")
        if state is not State.PLAYING:
            notes.append("The episode has ended." if terminated else "The episode's time is up.")
        return Observation(
            frames, state, text=" ".join(notes), score=self._return, info={"steps": self._steps}
        )

    def close(self) -> None:
        self._env.close()

    def _ending(self, reward: float, terminated: bool, info: Mapping[str, Any]) -> State:
        """Gymnasium has no notion of winning, apart from these two conventions."""
        mission_done = terminated and reward > 0 and hasattr(self._env.unwrapped, "mission")
        return State.WIN if info.get("is_success") or mission_done else State.FINISHED

    def _render(self) -> Frame:
        picture: Any = self._env.render()
        if not isinstance(picture, np.ndarray):
            raise FramekeepError(
                "The environment drew no picture. It must support render_mode='rgb_array'."
            )
        return np.array(picture, order="C")


def _version(env: wording.Env) -> str:
    """The release of the package that holds the environment, and the hash of its source file."""
    kind = type(env.unwrapped)
    release = getattr(sys.modules.get(kind.__module__.partition(".")[0]), "__version__", "0")
    file = getattr(inspect.getmodule(kind), "__file__", None)
    return f"{release}+{source_version([Path(file)])}" if file else str(release)
