"""Stepping a game through `framekeep.start`, beside the engine alone."""

import statistics
import time
from collections.abc import Sequence

import framekeep
from benchmarks.plays import Play, compared_play, play_arguments, scratch_folder
from framekeep.agent.presets import make_settings
from framekeep.env_adapters.arc.rules import perform
from framekeep.env_adapters.registry import make_environment

ROUNDS = 3


def measure(plays: Sequence[Play]) -> dict[str, float]:
    """The medians of rounds that take the two in turn, in CPU time."""
    play = compared_play(plays)
    rounds = [(_engine(play), _through_start(play)) for _ in range(ROUNDS)]
    engine, ours = (
        1000 * statistics.median(each) / len(play.actions) for each in zip(*rounds, strict=True)
    )
    return {
        f"the engine alone on {play.env}, ms an action": engine,
        "through start (reports off, no picture), ms": ours,
        "as a multiple of the engine": statistics.median(b / a for a, b in rounds),
    }


def _engine(play: Play) -> float:
    """The engine's own `perform_action`, without Framekeep's adapter."""
    adapter = make_environment(play.env, make_settings({"games_dir": play.games_dir}))
    adapter.reset(0)
    began = time.process_time()
    for action in play.actions:
        perform(adapter._game, action)
    return time.process_time() - began


def _through_start(play: Play) -> float:
    calls = [play_arguments(action) for action in play.actions]
    with (
        scratch_folder() as out,
        framekeep.start(play.env, out=out, games_dir=play.games_dir, reports=False) as game,
    ):
        began = time.process_time()
        for arguments in calls:
            if game.done or not game.call("play", arguments).ok:
                raise SystemExit(f"The benchmark's play stopped early, at {game}.")
        return time.process_time() - began
