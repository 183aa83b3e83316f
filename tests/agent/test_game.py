"""Runs of a user's game whose code or declarations are at fault."""

import json
import sys

import pytest

from framekeep.agent.lifecycle.open import open_session
from framekeep.evaluation.scoring.scores import score_run
from framekeep.memory.record import Record
from framekeep.shared.errors import EndReason, RunStopped, UsageError
from framekeep.shared.messages import ToolCall
from framekeep.shared.settings import Settings

GAME = """
import sys
import numpy as np
from framekeep import ActionSpec, EnvSpec, Observation, State, UsageError

class Sound:
    spec = EnvSpec("Walk.", [ActionSpec("go"), ActionSpec("wait")], {spec})
    def reset(self, seed):
        self.steps = 0
        return self.observe()
    def step(self, action):
        self.steps += 1
        return self.observe()
    def observe(self):
        frame = np.full((4, 4, 3), self.steps, np.uint8)
        state = State.WIN if self.steps == 4 else State.PLAYING
        return Observation([frame], state, self.steps // 2, {observation})

class Game(Sound):
    {member}
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def start(spec="", observation="", member="pass"):
        file = tmp_path / "game.py"
        file.write_text(GAME.format(spec=spec, observation=observation, member=member))
        return open_session(f"py:{file}:Game", tmp_path / "run", Settings())

    return start


def play(controller, action):
    return controller.call(ToolCall("1", "play", json.dumps({"action": action})))


@pytest.mark.parametrize("levels", [None, 1, 2])
def test_baselines_give_the_levels_that_are_scored(levels, start, tmp_path):
    with start(spec=f"baselines=[2, 1], levels={levels}") as controller:
        for _ in range(4):
            play(controller, "go")
    with Record(tmp_path / "run") as record:
        score = score_run(record)
    assert (score.level_actions, score.level_scores, score.score) == ([2, 2], [100, 25], 50)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"member": "def validate(self, action): 1 / 0"}, "in `validate`: ZeroDivisionError"),
        ({"member": "def validate(self, action): sys.exit(3)"}, "in `validate`: SystemExit"),
        ({"member": "def step(self, action): sys.exit(3)"}, "failed: SystemExit"),
        ({"member": "def step(self, action): raise UsageError('No.')"}, "failed: No."),
        ({"member": "def validate(self, action): raise UsageError('No.')"}, "in `validate`: No."),
        ({"member": "spec = property(lambda self: 1 / 0)"}, "ZeroDivisionError"),
        ({"spec": "details={'seen': {1}}"}, "`spec.details` cannot be recorded"),
        ({"observation": "info={'seen': {1}}"}, "`info` cannot be recorded"),
        ({"observation": "info=self.steps and {(1, 2): 3}"}, "`info` cannot be recorded"),
        ({"observation": "info=[1]"}, "`info` is list"),
        ({"observation": "role=self.steps and object()"}, "`role` cannot be recorded"),
        ({"observation": "score='high'"}, "failed: TypeError"),
    ],
)
def test_a_fault_of_the_game_is_named_as_the_games(fault, words, start):
    with pytest.raises(RunStopped, match=words) as stop, start(**fault) as controller:
        play(controller, "go")
    assert stop.value.reason == EndReason.ENVIRONMENT_ERROR


def test_an_action_that_twice_broke_validate_is_refused_and_play_goes_on(start, tmp_path):
    member = "def validate(self, action): assert action.name == 'wait'"
    with start(member=member) as controller:
        play(controller, "wait")
    for _ in range(2):
        with pytest.raises(RunStopped), start(member=member) as controller:
            play(controller, "go")
        with Record(tmp_path / "run") as record:
            assert record.end_reason == EndReason.ENVIRONMENT_ERROR
    with start(member=member) as controller:
        assert not play(controller, "go").ok
        assert play(controller, "wait").ok


def test_a_wrong_setting_that_reset_finds_is_the_users_and_begins_no_run(start, tmp_path):
    member = "def reset(self, seed): raise UsageError('Set env.size.')"
    with pytest.raises(UsageError, match=r"^Set env\.size"), start(member=member):
        pass
    assert not (tmp_path / "run" / "run.sqlite").exists()
