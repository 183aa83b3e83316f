import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framekeep.env_adapters.check import check_environment
from framekeep.env_adapters.registry import resolve_environments
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action, State
from framekeep.shared.settings import Settings
from tests.env_adapters.ports import act, build, opened

gymnasium = pytest.importorskip("gymnasium", reason="install the gym extra")
spaces = gymnasium.spaces


def controls(space, **options):
    from framekeep.env_adapters.gym import GymOptions
    from framekeep.env_adapters.gym.controls import controls_for

    return controls_for(space, [], GymOptions(**options))


@pytest.mark.parametrize("name", ["ALE/Breakout-v5", "MiniGrid-DoorKey-5x5-v0", "Pendulum-v1"])
def test_real_environments_pass_the_check(name, capfd):
    report = check_environment(lambda: build(f"gym:{name}"), steps=4)
    assert (report.problems, report.warnings) == ([], [])
    assert capfd.readouterr().out == ""


def test_a_hold_keeps_every_frame_of_the_real_environment():
    with opened("gym:ALE/Breakout-v5", seed=3, hold=5) as (env, _):
        assert [action.name for action in env.spec.actions] == ["NOOP", "FIRE", "RIGHT", "LEFT"]
        assert "breakout" not in env.spec.objective.lower()
        frames = [*act(env, "FIRE").frames, *act(env, "LEFT", hold=3).frames]
    with gymnasium.make("ALE/Breakout-v5", render_mode="rgb_array") as plain:
        plain.reset(seed=3)
        expected = [plain.step(action)[0] for action in [1] * 5 + [3] * 3]
    assert np.array_equal(frames, expected)


def test_a_mission_is_the_objective_and_can_be_won():
    with opened("gym:MiniGrid-Empty-5x5-v0") as (env, _):
        assert "green goal" in env.spec.objective
        act(env, "forward", hold=2)
        act(env, "right")
        end = act(env, "forward", hold=9)
    assert (end.state, len(end.frames)) == (State.WIN, 2)
    assert end.score == pytest.approx(1 - 0.9 * 5 / 100)
    assert "Reward: 0.955" in end.text


def test_options():
    options = {"names": ["a", "b"], "objective": "Go.", "kwargs": {"max_episode_steps": 3}}
    with opened("gym:CartPole-v1", show_reward=False, **options) as (env, _):
        end = act(env, "b", hold=5)
    assert env.spec.objective == "Go."
    assert (end.state, end.score, end.text) == (State.FINISHED, 3, "The episode's time is up.")


def test_the_player_hears_how_its_command_was_changed():
    with opened("gym:Pendulum-v1", show_reward=False) as (env, _):
        assert act(env, "set", torque=5).text == (
            "torque 5 was clamped to its bound, 2. "
            "torque changes by at most 1 a step, so its ramp ends at 1, not 2."
        )
        assert act(env, "set", torque=-1, hold=2).text == ""


def test_a_ramp_is_even_and_an_omitted_control_keeps_its_value():
    axes = controls(spaces.Box(-1, 1, (2,)), names=["a", "b"])
    first = axes.commands(Action("set", {"a": 1, "hold": 4}))
    second = axes.commands(Action("set", {"b": -0.5, "hold": 2}))
    assert np.array(first.steps).tolist() == [[0.25, 0], [0.5, 0], [0.75, 0], [1, 0]]
    assert np.array(second.steps).tolist() == [[1, -0.25], [1, -0.5]]


@given(st.lists(st.tuples(st.floats(-1e300, 1e300), st.integers(1, 8)), min_size=1, max_size=6))
def test_commands_stay_within_bounds_and_rate(moves):
    space = spaces.Box(np.float32(0.1), np.float32(0.7), (1,))
    axes = controls(space, max_change=0.1)
    sent = [space.low]
    for target, hold in moves:
        commands = axes.commands(Action("set", {"control_0": target, "hold": hold}))
        assert commands.notes or np.isclose(commands.steps[-1][0], target, atol=1e-4)
        sent += commands.steps
    assert all(command in space for command in sent)
    assert np.abs(np.diff(sent, axis=0)).max() <= 0.06 + 1e-6


@given(
    st.lists(st.tuples(st.none() | st.floats(-40, 40), st.integers(1, 8)), min_size=1, max_size=6),
    st.integers(1, 30),
    st.floats(0.01, 1),
)
def test_integer_commands_stay_within_bounds_and_rate(moves, span, max_change):
    space = spaces.Box(-3, span - 3, (1,), np.int16)
    axes = controls(space, max_change=max_change)
    sent = [np.clip([0], space.low, space.high)]
    for target, hold in moves:
        action = Action("set", {"control_0": target, "hold": hold})
        commands = axes.idle(hold) if target is None else axes.commands(action)
        assert target is None or commands.notes or commands.steps[-1][0] == target
        sent += commands.steps
    assert all(command in space for command in sent[1:])
    assert np.abs(np.diff(sent, axis=0)).max() <= max(max_change * span, 1) + 1e-6


@pytest.mark.parametrize("dtype", [np.int64, np.float32, np.float64])
def test_an_unbounded_control_does_not_overflow(dtype):
    axes = controls(spaces.Box(-np.inf, np.inf, (1,), dtype))
    for sign in (1, -1):
        commands = axes.commands(Action("set", {"control_0": sign * 1.7e308, "hold": 4}))
        assert commands.steps[-1].tolist() == [sign * 2**62]
        assert "was clamped" in commands.notes[0]


@pytest.mark.parametrize(
    ("space", "action", "expected"),
    [
        (spaces.Discrete(3, start=-1), Action("action_0"), -1),
        (spaces.MultiBinary(2), Action("set", {"control_0": 0, "control_1": 1}), [0, 1]),
        (spaces.MultiDiscrete([2, 5]), Action("set", {"control_0": 1, "control_1": 4}), [1, 4]),
        (spaces.Box(-np.inf, np.inf, (1, 1)), Action("set", {"control_0": 9}), [[9]]),
    ],
)
def test_other_spaces(space, action, expected):
    [command] = controls(space).commands(Action(action.name, {**action.args, "hold": 1})).steps
    assert command in space and np.array_equal(command, expected)


def test_the_full_name_has_the_version():
    names = resolve_environments(["gym:Pendulum", "gym:minigrid:MiniGrid-Empty-5x5"], Settings())
    assert names == ["gym:Pendulum-v1", "gym:minigrid:MiniGrid-Empty-5x5-v0"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Pendulm-v1", {}, "Did you mean: `Pendulum`"),
        ("no_such_package:Game-v0", {}, "Could not import no_such_package"),
        ("Pendulum-v1", {"hld": 2}, "Did you mean env.hold"),
        ("Pendulum-v1", {"kwargs": {"gravity": 1}}, "could not make .*gravity"),
        ("CartPole-v1", {"names": ["a"]}, "needs 2 different names"),
    ],
)
def test_wrong_calls(name, options, message):
    with pytest.raises(UsageError, match=message), opened(f"gym:{name}", **options):
        pass


def test_an_unsupported_space_is_named():
    with pytest.raises(UsageError, match="Dict is not supported"):
        controls(spaces.Dict(a=spaces.Discrete(2)))


@pytest.mark.parametrize("pixel", [[0, 0.2, 1], [-1e-7, 0.2, 1 + 1e-7], [0, 51, 255]])
def test_frames_of_floats_from_0_to_1_and_of_wide_integers_become_bytes(pixel):
    from framekeep.env_adapters.gym import GymOptions
    from framekeep.env_adapters.gym.game import GymGame

    class Flat(gymnasium.Env):
        action_space = spaces.Discrete(2)

        def reset(self, seed):
            return 0, {}

        def render(self):
            return np.full((10, 10, 3), pixel)

    [frame] = GymGame(Flat(), GymOptions()).reset(0).frames
    assert (frame.dtype, frame[9, 9].tolist()) == (np.uint8, [0, 51, 255])
