"""AI GameStore, on a small game of our own and, given a checkout, on the real ten."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from framekeep.env_adapters import gamestore
from framekeep.env_adapters.gamestore import HUMAN_MEDIANS, Segment, read_segment
from framekeep.env_adapters.registry import resolve_environments
from framekeep.shared.errors import Refused, UsageError
from framekeep.shared.game import Action, State
from framekeep.shared.settings import Settings
from tests.conftest import folder_from

OURS = Path(__file__).parent / "games/gamestore"
RESTART = Action("restart")


def keys(*segments):
    return Action("keys", {"segments": [*segments, *["NOOP"] * (5 - len(segments))]})


def player_column(frame):
    return np.flatnonzero((frame[45] == (255, 0, 0)).all(axis=1))[0]


def test_a_game_is_played_to_the_end_of_its_decisions(make, monkeypatch):
    monkeypatch.setattr(gamestore, "DECISIONS", 6)
    env = make("gamestore:1", OURS)
    title, first = env.reset(0).frames
    assert first.shape == (100, 200, 3)
    assert (title[0, 0, 1], first[0, 0, 1]) == (0, 255)
    assert env.spec.objective.endswith("right edge wins.\n\nArrows: walk\nSpace: ten points")
    assert (env.spec.measure, env.spec.details["human_median"]) == ("gamestore", 465)

    walked = env.step(keys("HOLD_RIGHT", "RIGHT+SPACE", "NOOP", "HOLD_LEFT"))
    assert [player_column(frame) for frame in walked.frames] == [32, 33, 33, 21, 21]
    assert (walked.score, walked.available) == (23, ["keys", "wait"])
    lost = env.step(keys("HOLD_LEFT", "HOLD_LEFT"))
    assert (lost.state, lost.available) == (State.GAME_OVER, ["restart"])
    assert lost.text == "The game has ended: you lost."
    again = env.step(RESTART)
    assert (again.score, again.info["score"], again.state) == (23, 0, State.PLAYING)
    won = env.step(keys(*["HOLD_RIGHT"] * 5))
    assert (won.score, won.state, won.available) == (60, State.PLAYING, ["restart"])
    assert env.step(RESTART).state is State.PLAYING
    assert env.step(Action("wait")).state is State.FINISHED


def test_a_won_level_leads_on_as_in_the_benchmarks_own_harness(make):
    env = make("gamestore:3", OURS)
    env.reset(0)
    assert env.step(keys("SPACE")).text == "The game has ended: you won."
    assert env.step(RESTART).info == {"phase": "PLAYING", "score": 2}
    assert env.step(keys("SPACE", "ENTER")).info == {"phase": "PLAYING", "score": 3}


def test_without_arcade_a_restart_is_vistas(chromium):
    env = gamestore.make("3", Settings(games_dir=OURS, arcade=False))
    with closing(env):
        env.reset(0)
        assert env.step(keys("SPACE")).text == "The game has ended."
        assert env.step(RESTART).info == {"phase": "PLAYING", "score": 1}
        with pytest.raises(Refused, match="'ENTER' is not an input"):
            env.validate(keys("ENTER"))


def test_segments_are_read_as_players_write_them():
    assert read_segment("noop") == Segment([], [])
    assert read_segment("hold_left, LEFT + Z Z") == Segment(["ArrowLeft"], ["z"])
    with pytest.raises(Refused, match="'ENTER' is not an input"):
        read_segment("UP+ENTER")


@pytest.mark.parametrize(
    ("name", "folder", "words"),
    [
        ("game11", OURS, "Unknown AI GameStore game"),
        ("1", None, "--games-dir"),
        ("all", OURS, "game2"),
    ],
)
def test_a_wrong_call_is_explained(name, folder, words):
    with pytest.raises(UsageError, match=words):
        resolve_environments([f"gamestore:{name}"], Settings(games_dir=folder))


@pytest.mark.parametrize("name", HUMAN_MEDIANS)
def test_a_real_game_gives_a_score_and_the_same_frames_twice(make, name):
    checkout = folder_from("FRAMEKEEP_GAMESTORE", "a checkout of aigamestore_harness")
    env = make(f"gamestore:{name}", checkout)
    action = keys("HOLD_RIGHT+HOLD_D", "SPACE", "RIGHT+UP", "HOLD_SPACE", "Z")
    first, second = ([env.reset(0), env.step(action), env.step(action)] for _ in range(2))
    frames = [[frame.tobytes() for turn in run for frame in turn.frames] for run in (first, second)]
    assert frames[0] == frames[1]
    assert len(set(frames[0])) > 2
    assert first[-1].info["score"] >= 0
