import json
from dataclasses import replace

import numpy as np
import pytest

from framekeep.agent.controller import Controller
from framekeep.agent.game import checked
from framekeep.env_adapters.demo import GAMES
from framekeep.env_adapters.registry import make_environment
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import Header
from framekeep.models import explorer
from framekeep.shared.errors import EndReason, RunStopped, UsageError
from framekeep.shared.game import POINT, ActionSpec, EnvSpec, Observation, Param, State
from framekeep.shared.model import Request
from framekeep.shared.settings import Settings


class Corridor:
    """Six RGB rooms in a row with no way out, a pit beside each, and perhaps a step counter."""

    spec = EnvSpec(
        "Get out.",
        [*map(ActionSpec, ["left", "right", "jump"]), ActionSpec("again", restarts=True)],
    )

    def __init__(self, counter=False):
        self.counter, self.falls = counter, []

    def reset(self, seed):
        self.room = self.steps = 0
        return self.show()

    def step(self, action):
        if action.name == "again":
            return self.reset(0)
        self.steps += 1
        if action.name == "jump":
            self.falls.append(self.room)
            return replace(self.show(), state=State.GAME_OVER)
        self.room = np.clip(self.room + (1 if action.name == "right" else -1), 0, 5)
        return self.show()

    def show(self):
        frame = np.zeros((48, 100, 3), np.uint8)
        frame[20:30, 10 * self.room : 10 * self.room + 10] = (200, 30, 90)
        frame[-1, self.steps * self.counter :] = (9, 250, 9)
        return Observation([frame])


class Panel:
    """One RGB screen with a small button. It keeps the actions that it is sent."""

    def __init__(self, *actions, size=(90, 150)):
        self.spec, self.played = EnvSpec("Press it.", actions), []
        self.frame = np.zeros((*size, 3), np.uint8)
        self.frame[size[0] - 30 : size[0] - 15, size[1] - 40 : size[1] - 25] = 255

    def reset(self, seed):
        return Observation([self.frame])

    def step(self, action):
        self.played.append(action)
        return self.reset(0)


@pytest.fixture
def start(tmp_path_factory):
    """Opens a run of an environment on the real controller."""
    recorders = []

    def start(env, **options):
        settings, folder = Settings(**options), tmp_path_factory.mktemp("run")
        env = make_environment(env, settings) if isinstance(env, str) else env
        opening = env.reset(0)
        header = Header("test:game", env.spec, settings.model_dump(mode="json"))
        with Recorder.creating(folder, header) as recorder:
            recorder.add_turn(None, "", checked(env.spec, opening))
        recorders.append(Recorder.open(folder))
        return Controller(env, recorders[-1], settings)

    yield start
    for recorder in recorders:
        recorder.close()


def answer(model, controller, handoff=False):
    """One reply, as the record would give it back. Its call must be accepted."""
    png, status = controller.renderer.png, controller.status()
    reply = model.reply(Request("", [], png, controller.tools, status=status, handoff=handoff))
    [call] = reply.calls
    result = controller.call(call)
    assert result.ok, result.text
    return replace(reply, native=json.loads(json.dumps(reply.native)))


def explore(controller):
    model = explorer.make(controller.settings)
    try:
        while not controller.ended:
            answer(model, controller)
    except RunStopped as stop:
        return stop.reason
    return controller.ended


@pytest.mark.parametrize("name", GAMES)
def test_it_solves_a_level_of_each_bundled_game(start, name):
    controller = start(f"demo:{name}", max_actions=200)
    explore(controller)
    assert controller.status().levels_completed >= 1


@pytest.mark.parametrize("options", [{"frames_as": "text"}, {"grid_lines": True}, {"scale": 3}])
def test_it_plays_the_same_however_frames_are_shown(start, options):
    def played(**options):
        controller = start("demo:prism", max_actions=40, **options)
        explore(controller)
        return [controller.recorder.turn(number).action for number in range(41)]

    assert played(**options) == played()


def test_it_tries_everything_dies_once_in_each_way_and_then_stops(start):
    corridor = Corridor()
    assert explore(start(corridor)) is EndReason.PLAYER_DONE
    assert sorted(corridor.falls) == [0, 1, 2, 3, 4, 5]


def test_it_goes_on_where_one_action_is_too_small_to_see(start):
    pytest.importorskip("gymnasium", reason="install the gym extra")
    assert explore(start("gym:CartPole-v1")) is EndReason.FINISHED


def test_a_step_counter_does_not_make_every_screen_new(start):
    corridor = Corridor(counter=True)
    assert explore(start(corridor, max_actions=150)) is EndReason.PLAYER_DONE
    assert set(corridor.falls) == {0, 1, 2, 3, 4, 5}


@pytest.mark.parametrize("size", [(90, 150), (1080, 1920)])
def test_it_clicks_each_object_of_an_enlarged_or_shrunken_picture(start, size):
    panel = Panel(ActionSpec("click", params=POINT), size=size)
    assert explore(start(panel)) is EndReason.PLAYER_DONE
    assert {panel.frame[a.args["y"], a.args["x"], 0] for a in panel.played} >= {0, 255}


def test_it_fills_required_arguments_and_skips_free_text(start):
    panel = Panel(
        ActionSpec("say", params=[Param("words", "text")]),
        ActionSpec("spell", params=[Param("runes", "text", items=(2, 2), example=["up", "on"])]),
        ActionSpec("press", params=[Param("keys", "text", choices="abc", items=(2, 3))]),
        ActionSpec("turn", params=[Param("by", "integer", minimum=2, maximum=8)]),
        ActionSpec("wait", params=[Param("time", "number", default=0.5)]),
        ActionSpec("drag", params=[*POINT, Param("to_x", "x"), Param("to_y", "y")]),
    )
    explore(start(panel))

    def sent(name):
        calls = [action.args for action in panel.played if action.name == name]
        return list({repr(args): args for args in calls}.values())

    assert sent("say") == []
    assert sent("spell") == [{"runes": ["up", "on"]}]
    assert sorted(args["keys"] for args in sent("press")) == [["a", "b"], ["b", "c"], ["c", "a"]]
    assert sorted(args["by"] for args in sent("turn")) == [2, 5, 8]
    assert sent("wait") == [{"time": 0.5}]
    assert [(a["x"], a["y"]) != (a["to_x"], a["to_y"]) for a in sent("drag")] == [True, True]


@pytest.mark.parametrize("make_env", [lambda: "demo:prism", lambda: Corridor(counter=True)])
def test_restored_at_any_point_it_gives_the_same_replies(start, make_env):
    def replies(*, forgetful):
        controller, model, given = start(make_env()), explorer.make(Settings()), []
        for number in range(30):
            if forgetful:
                model = explorer.make(Settings())
                model.restore(iter(given))
            given.append(answer(model, controller, handoff=number % 7 == 6))
        return given

    assert replies(forgetful=True) == replies(forgetful=False)


def test_a_handoff_saves_a_summary_for_free_and_plays_nothing(start):
    controller = start("demo:glacier")
    controller.handoff_due = True
    reply = answer(explorer.make(Settings()), controller, handoff=True)
    assert reply.calls[0].name == "save_compact_checkpoint"
    assert (reply.usage.cost, controller.status().turn) == (0.0, 0)


def test_it_declines_a_question_that_is_not_a_game():
    with pytest.raises(UsageError, match="only play games"):
        explorer.make(Settings()).reply(Request("Judge this.", [], png=bytes))
