"""Each test plants one mistake in a sound game."""

import itertools
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import framekeep
from framekeep.cli.check import _reach
from framekeep.env_adapters.check import check_environment
from framekeep.shared.errors import Refused
from framekeep.shared.game import POINT, ActionSpec, Colour, EnvSpec, Observation, Param, State

ACTIONS = [ActionSpec("left"), ActionSpec("right")]


class Sound:
    spec = EnvSpec("Walk.", ACTIONS)

    def reset(self, seed):
        self.x = seed % 8
        return self.observe()

    def step(self, action):
        self.x += {"left": -1, "right": 1}[action.name]
        return self.observe()

    def observe(self):
        return Observation([self.draw()], score=0, info={"x": np.int64(self.x)})

    def draw(self):
        frame = np.zeros((6, 8, 3), np.uint8)
        frame[0, self.x % 8] = 255
        return frame


def planted(**members):
    return type("Planted", (Sound,), members)


def drawing(change):
    return planted(draw=lambda self: change(Sound.draw(self)))


def observing(**fields):
    return planted(observe=lambda self: replace(Sound.observe(self), **fields))


def declaring(**fields):
    return planted(spec=replace(Sound.spec, **fields))


class ReusedBuffer(Sound):
    def __init__(self):
        self.buffer = np.zeros((6, 8, 3), np.uint8)

    def draw(self):
        self.buffer[:] = super().draw()
        return self.buffer[::-1]


class Unseeded(Sound):
    games = itertools.count()

    def reset(self, seed):
        return super().reset(next(self.games))


class DriftingScore(Sound):
    steps = itertools.count()

    def step(self, action):
        return replace(super().step(action), score=next(self.steps))


class ChangingSpec(Sound):
    def step(self, action):
        self.spec = replace(self.spec, objective="Run.")
        return super().step(action)


MISTAKES = {
    "not uint8": drawing(lambda frame: frame / 255),
    "not a numpy array": drawing(lambda frame: frame.tolist()),
    "put channels last": drawing(lambda frame: frame.transpose(2, 0, 1)),
    "drop an alpha channel": drawing(lambda frame: np.dstack([frame, frame[..., 0]])),
    "declare the palette": drawing(lambda frame: frame[..., 0]),
    "Observation([frame])": planted(observe=lambda self: Observation(self.draw())),
    "tuple, not an Observation": planted(step=lambda self, action: (self.draw(), 0, False, {})),
    "reuses a buffer": ReusedBuffer,
    "step(jump) failed: KeyError": declaring(actions=[*ACTIONS, ActionSpec("jump")]),
    "does not declare": observing(available=["up"]),
    "`available` is empty": observing(available=[]),
    "must hold ActionSpecs": declaring(actions=["left", "right"]),
    "a name that `play` uses": declaring(
        actions=[ActionSpec("go", "", [Param("steps", "integer")])]
    ),
    "six hex digits": declaring(palette=[Colour("red", "#FF0000")]),
    "must hold Colours": declaring(palette=[(255, 0, 0)]),
    "not finite": declaring(
        actions=[ActionSpec("go", "", [Param("far", "number", maximum=np.inf)])]
    ),
    "not a Param": declaring(actions=[ActionSpec("go", "", ["far"])]),
    "of kind 'int'": declaring(actions=[ActionSpec("go", "", [Param("far", "int")])]),
    "`choices` that are not text": declaring(
        actions=[ActionSpec("go", "", [Param("far", "integer", choices=(3, 7))])]
    ),
    "not a whole number": observing(levels_completed=None),
    "different frames at turn 0": Unseeded,
    "different outcome at turn 1": DriftingScore,
    "not a State": observing(state="done"),
    "`info` cannot be recorded": observing(info={"seen": {1}}),
    "`spec.details` cannot be recorded": declaring(details={"game": object()}),
    "`info` is list, not a dict": observing(info=[1]),
    "`role` cannot be recorded": observing(role=object()),
    "Reading `spec` failed: TypeError": declaring(actions=None),
    "Reading `spec` failed: ZeroDivisionError": planted(spec=property(lambda self: 1 / 0)),
    "validate raised SystemExit": planted(validate=lambda self, action: sys.exit(3)),
    "a positive number of actions": declaring(baselines=["5"]),
    "`spec.levels` is '2'": declaring(levels="2"),
    "not a string": observing(text=3),
    "`spec.objective` is empty": declaring(objective=""),
    "the refusal_action": declaring(refusal_action="wait"),
    "left needs arguments": declaring(
        actions=[ActionSpec("left", params=[Param("far", "boolean")])], refusal_action="left"
    ),
    "not an EnvSpec": planted(spec=None),
    "`spec` changed": ChangingSpec,
    "reset(seed) failed: TypeError": planted(reset=lambda self: None),
    "Raise Refused instead": planted(validate=lambda self, action: 1 / 0),
    "close() failed": planted(close=lambda self: 1 / 0),
    "reset(seed) failed: KeyError": planted(
        reset=lambda self, seed: {}["level"], close=lambda self: self.window.close()
    ),
    "KeyError: 'far'": planted(
        spec=EnvSpec("Go.", [ActionSpec("go", "", [Param("far", "integer", optional=True)])]),
        step=lambda self, action: replace(self.observe(), score=action.args["far"]),
    ),
}
DOUBTS = {
    "the very same frames": planted(step=lambda self, action: self.observe()),
    "unchecked: right": observing(available=["left"]),
    "No play ended with a score": observing(score=None),
    "declare levels=2": declaring(baselines=[3, 4]),
    "covers 1 of 2 levels": declaring(levels=2, baselines=[3]),
    "won with `levels_completed` below its 2 levels": planted(
        spec=replace(Sound.spec, levels=2),
        step=lambda self, action: replace(Sound.step(self, action), state=State.WIN),
    ),
    "`levels_completed` went down": planted(
        reset=lambda self, seed: replace(Sound.reset(self, seed), levels_completed=1)
    ),
    "declared not replayable": type(
        "Live", (Unseeded,), {"spec": replace(Sound.spec, replayable=False)}
    ),
}


def test_a_sound_game_passes():
    report = check_environment(Sound, seconds=600)
    assert (report.problems, report.warnings) == ([], [])
    assert (report.actions_played, report.longest_play) == (2040, 2000)


def test_it_says_which_levels_it_has_seen():
    stuck = check_environment(declaring(levels=3), seconds=0)
    assert "reached level 1 of 3, so later levels are unchecked" in _reach(stuck)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/balloons.py"))["Balloons"]
    whole = check_environment(example, steps=2000)
    assert (whole.problems, whole.warnings, whole.levels_completed) == ([], [], 3)
    assert _reach(whole).endswith("they won")


class RandomLater(Sound):
    games = itertools.count()

    def reset(self, seed):
        self.steps, self.drift = 0, next(self.games) % 2
        return super().reset(seed)

    def step(self, action):
        self.steps += 1
        self.x += self.drift * (self.steps == 60)
        return super().step(action)


def test_randomness_that_shows_late_is_found_by_the_longer_plays():
    short = check_environment(RandomLater, steps=30)
    assert (short.ok, short.longest_play) == (True, 30)
    assert "different frames at turn 60" in check_environment(RandomLater, seconds=600).problems[0]


def test_a_failed_rebuild_names_nondeterminism(tmp_path):
    with framekeep.start(RandomLater, out=tmp_path, reports=False) as game:
        game.call("play", plan="right*61")
    with pytest.raises(framekeep.FramekeepError, match=r"turn 60.*nondeterministic.*replayable=F"):
        framekeep.start(RandomLater, out=tmp_path, reports=False)


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named(words):
    report = check_environment(MISTAKES[words])
    assert not report.ok
    assert words in report.problems[0]


@pytest.mark.parametrize("words", DOUBTS)
def test_a_doubt_is_a_warning(words):
    report = check_environment(DOUBTS[words], seconds=0)
    assert report.ok
    assert [words in warning for warning in report.warnings] == [True]


def test_it_plays_only_what_the_controller_would_allow():
    params = [
        *POINT,
        Param("count", "integer", minimum=3, maximum=4),
        Param("keys", "text", choices=["a", "b"], items=(2, 3)),
    ]

    class Strict(Sound):
        spec = EnvSpec("Try.", [ActionSpec("try", "", params), ActionSpec("again", restarts=True)])
        lost = False

        def step(self, action):
            if action.name == "try":
                args = action.args
                assert not self.lost and args["x"] < 8 and args["y"] < 6
                assert args["count"] in (3, 4) and len(args["keys"]) == 2
            self.lost = action.name == "try"
            return replace(self.observe(), state=State.GAME_OVER if self.lost else State.PLAYING)

    assert check_environment(Strict).problems == []


def test_an_argument_with_its_own_grammar_is_played_by_its_example():
    def validate(self, action):
        if action.args["move"] != "e2e4":
            raise Refused("That is no move.")

    spec = EnvSpec("Mate.", [ActionSpec("left", "", [Param("move", "text", example="e2e4")])])
    report = check_environment(planted(spec=spec, validate=validate), seconds=0)
    assert (report.problems, report.warnings, report.actions_played) == ([], [], 40)


def test_a_failed_game_is_closed():
    closed = []
    check_environment(planted(step=None, close=lambda self: closed.append(True)))
    assert closed == [True]
