"""Names for an environment's controls and words for its objective.

Atari and MiniGrid name their own actions. Gymnasium's built-in environments only document theirs,
so they are listed here by class.
"""

from collections.abc import Mapping
from enum import EnumType
from typing import Any

import gymnasium

type Env = gymnasium.Env[Any, Any]

_OBJECTIVE = "Earn as much reward as you can before the episode ends."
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


def control_names(env: Env) -> list[str]:
    """What the environment calls its actions, or its axes; empty where it does not say."""
    core = env.unwrapped
    if hasattr(core, "get_action_meanings"):
        return list(core.get_action_meanings())
    if isinstance(actions := getattr(core, "actions", None), EnumType):
        return list(actions.__members__)
    return _built_in(env)[0].split()


def objective(env: Env, observation: object) -> str:
    mission = observation.get("mission") if isinstance(observation, Mapping) else None
    task = f"Your mission: {mission}." if isinstance(mission, str) else _built_in(env)[1]
    return f"{task} {_OBJECTIVE}".strip()


def _built_in(env: Env) -> tuple[str, str]:
    kind = type(env.unwrapped)
    ours = kind.__module__.startswith("gymnasium.")
    return _BUILT_IN.get(kind.__name__ if ours else "", ("", ""))
