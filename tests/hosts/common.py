"""What the tests of every host compare with: the same actions through the API loop."""

import sys
from pathlib import Path

import numpy as np

import framekeep
from tests.players import Scripted, arguments_of, calling, run_loop
from tests.solutions import solution

ROOT = Path(__file__).parents[2]
FRAMEKEEP = [sys.executable, "-m", "framekeep"]
GAME = "demo:prism"


def winning_moves():
    return [arguments_of(action) for action in solution(GAME)]


def assert_same_as_the_api_loop(out, scratch):
    moves = winning_moves()
    model = Scripted(lambda request: calling("play", **moves[request.status.turn]))
    run_loop(GAME, scratch, model).close()
    with framekeep.open_run(out) as run, framekeep.open_run(scratch) as reference:
        for ours, theirs in zip(run.all_frames(), reference.all_frames(), strict=True):
            assert np.array_equal(ours, theirs)
        for field in ("end_reason", "score", "level_actions", "frames"):
            assert getattr(run.score, field) == getattr(reference.score, field)
        assert run.score.end_reason == "win"
