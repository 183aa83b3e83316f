"""One episode of a Gymnasium environment, played from its rendered frames."""

import inspect
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from enum import EnumType
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from framekeep.env_adapters.gym import GymOptions
from framekeep.env_adapters.gym.controls import controls_for
from framekeep.env_adapters.realtime import IDLE, Pace
from framekeep.env_adapters.versions import source_version
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.game import Action, EnvSpec, Frame, Observation, State

type GymEnv = gymnasium.Env[Any, Any]

_ATARI_FPS = 60
_OBJECTIVE = "Earn as much reward as you can before the episode ends."
# Atari and MiniGrid name their own actions. Gymnasium's built-in environments only document
# theirs, so they are listed here by class.
_BUILT_IN = {
    "AcrobotEnv": ("torque_negative no_torque torque_positive", "Swing the tip above the line."),
    "BlackjackEnv": ("stick hit", "Beat the dealer at blackjack."),
    "CarRacing": ("steer gas brake", "Drive the whole track quickly."),
    "CartPoleEnv": ("left right", "Push the cart to keep the pole upright."),
    "CliffWalkingEnv": ("up right down left", "Reach the goal in few steps."),
    "Continuous_MountainCarEnv": ("force", "Drive the car to the flag."),
    "FrozenLakeEnv": ("left down right up", "Reach the goal."),
    "LunarLander": ("noop left_engine main_engine right_engine", "Land between the flags."),
    "MountainCarEnv": ("left coast right", "Drive the car to the flag."),
    "PendulumEnv": ("torque", "Swing the pendulum upright and keep it there."),
    "TaxiEnv": ("down up right left pickup dropoff", "Take the passenger to the destination."),
}


def control_names(env: GymEnv) -> list[str]:
    """What the environment calls its actions, or its axes; empty where it does not say."""
    core = env.unwrapped
    if hasattr(core, "get_action_meanings"):
        return list(core.get_action_meanings())
    if isinstance(actions := getattr(core, "actions", None), EnumType):
        return list(actions.__members__)
    return _built_in(env)[0].split()


def objective(env: GymEnv, observation: object) -> str:
    mission = observation.get("mission") if isinstance(observation, Mapping) else None
    task = f"Your mission: {mission}." if isinstance(mission, str) else _built_in(env)[1]
    return f"{task} {_OBJECTIVE}".strip()


def step_rate(env: GymEnv) -> float:
    """The steps in a second of the game's own time."""
    core = env.unwrapped
    skip = core.spec.kwargs.get("frameskip") if core.spec and hasattr(core, "ale") else None
    if skip:
        return float(_ATARI_FPS / np.mean(skip))
    if isinstance(seconds := getattr(core, "dt", None), float) and seconds > 0:
        return 1 / seconds
    if fps := core.metadata.get("render_fps"):
        return float(fps)
    raise UsageError("env.realtime needs env.step_rate, as this game does not state its own.")


def _built_in(env: GymEnv) -> tuple[str, str]:
    kind = type(env.unwrapped)
    ours = kind.__module__.startswith("gymnasium.")
    return _BUILT_IN.get(kind.__name__ if ours else "", ("", ""))


class GymGame:
    """One episode, scored by its return. The observation vector is never shown."""

    spec: EnvSpec

    def __init__(self, env: GymEnv, options: GymOptions, *, strict: bool = True) -> None:
        self._env = env
        self._options = options
        self._strict = strict
        self.pace: Pace | None = None

    def reset(self, seed: int) -> Observation:
        env, options = self._env, self._options
        names = control_names(env)
        self._controls = controls_for(env.action_space, names, options, strict=self._strict)
        self._return, self._steps, self._penalised = 0.0, 0, False
        if options.realtime:
            self.pace = options.pace(options.step_rate or step_rate(env))
        with redirect_stdout(sys.stderr):
            observation, _ = env.reset(seed=seed)
            opening = self._render()
        task = options.objective or objective(env, observation)
        task = options.explained(task, self._controls.when_idle)
        if self.pace:
            task += f" A second of game time has {self.pace.step_rate:g} steps."
        self.spec = EnvSpec(
            objective=task,
            actions=self._controls.actions,
            measure="episode_return",
            replayable=not (env.spec and env.spec.nondeterministic),
            version=_version(env),
        )
        return Observation([opening], text=self._steps_left(), score=0.0)

    def steps_of(self, action: Action) -> int:
        return int(action.args["hold"])

    def reason_to_look(self, action: Action) -> str | None:
        least = self._options.min_confidence
        if least and action.args.get("confidence", 1) < least:
            return f"its confidence is below {least:g}, so look before you go on"
        return None

    def step(self, action: Action) -> Observation:
        if self.pace and action.name == IDLE:
            commands = self._controls.idle(action.args["steps"])
        else:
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
        # That a penalty has stopped is news.
        if self._options.show_reward and (earned or self._penalised):
            notes.append(f"Reward: {earned:.4g}.")
        self._penalised = earned < 0
        if state is State.PLAYING and (left := self._steps_left()):
            notes.append(left)
        if state is not State.PLAYING:
            notes.append("The episode has ended." if terminated else "The episode's time is up.")
        return Observation(
            frames, state, text=" ".join(notes), score=self._return, info={"steps": self._steps}
        )

    def close(self) -> None:
        self._env.close()

    def _steps_left(self) -> str:
        limit = self._env.spec and self._env.spec.max_episode_steps
        return f"Steps left: {limit - self._steps}." if limit and self._options.show_steps else ""

    def _ending(self, reward: float, terminated: bool, info: Mapping[str, Any]) -> State:
        """The state after a step. Gymnasium has no notion of a win, so two conventions decide."""
        mission_done = terminated and reward > 0 and hasattr(self._env.unwrapped, "mission")
        return State.WIN if info.get("is_success") or mission_done else State.FINISHED

    def _render(self) -> Frame:
        """The game's picture, with any second view to its right."""
        first, view = self._picture(), self._options.second_view
        if not view:
            return first
        renderer = getattr(self._env.unwrapped, "mujoco_renderer", None)
        if renderer is None:
            raise UsageError("env.second_view is for MuJoCo environments, and this is none.")
        camera = renderer.viewer.cam
        usual = {name: getattr(camera, name) for name in view}
        for name, value in view.items():
            setattr(camera, name, value)
        second = self._picture()
        for name, value in usual.items():
            setattr(camera, name, value)
        return np.hstack([first, second])

    def _picture(self) -> Frame:
        picture: Any = self._env.render()
        if not isinstance(picture, np.ndarray):
            raise FramekeepError(
                "The environment drew no picture. It must support render_mode='rgb_array'."
            )
        return _as_frame(picture)


def _as_frame(picture: NDArray[Any]) -> Frame:
    """A copy as uint8, of whole numbers from 0 to 255 or of floats from 0 to 1.

    Any other picture keeps its type, so that the check of the observation names it.
    """
    levels = np.rint(picture * 255) if picture.dtype.kind == "f" else picture
    if levels.dtype.kind in "fi" and levels.size and 0 <= levels.min() <= levels.max() <= 255:
        return levels.astype(np.uint8, order="C")
    return np.array(picture, order="C")


def _version(env: GymEnv) -> str:
    """The release of the package that holds the environment, and the hash of its source file."""
    kind = type(env.unwrapped)
    release = getattr(sys.modules.get(kind.__module__.partition(".")[0]), "__version__", "0")
    file = getattr(inspect.getmodule(kind), "__file__", None)
    return f"{release}+{source_version([Path(file)])}" if file else str(release)
