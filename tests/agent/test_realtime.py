"""Real time, confidence and retries, through the real loop and controller."""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("gymnasium", reason="install the gym extra")

import framekeep
from framekeep.env_adapters.gym import GymOptions
from framekeep.env_adapters.realtime import IDLE
from framekeep.evaluation.fork import make_fork
from framekeep.evaluation.report.details import all_sections
from framekeep.evaluation.report.findings import gather_findings
from framekeep.evaluation.scoring.scores import score_run
from framekeep.evaluation.verify import verify_run
from framekeep.hosts import external
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, WaitEvent
from framekeep.shared.errors import UsageError
from framekeep.shared.model import Fault, ModelFault
from tests.cart import CART, REPLIES, SENT, Cart, Clock, play_slowly
from tests.env_adapters.ports import act, opened
from tests.players import calling, playing
from tests.yard import YARD

ROOT = Path(__file__).parents[2]
NEVER = {"colour": "#123456", "x": 0, "y": 0}


def labels(record):
    return [turn.label for turn in record.turns(1)]


def results(record):
    return [event.result.text for event in record.events(CallEvent)]


def frames(record):
    return [frame.tobytes() for turn in record.turns() for frame in record.frames(turn.number)]


def test_the_queue_is_played_while_the_player_thinks_and_then_the_control_slows(tmp_path):
    with play_slowly(tmp_path, REPLIES[:2]) as record:
        assert labels(record) == [
            *("(idle 0.3 s)", "set(1.0,2)"),
            *("set(0.5,2)", "set(-1.0,4)", "(idle 0.9 s)", "set(1.0,2)"),
        ]
        queued, slowing = [0.75, 0.5, 0.125, -0.25, -0.625, -1], [-0.5] + [0] * 8
        assert [0, 0, 0, 0.5, 1, *queued, *slowing, 0.5, 1] == SENT
        assert record.frame_count == 1 + len(SENT)
        said = results(record)[1]
    assert said.startswith("You took 1.5 s, which is 1.5 s of game time. Queued actions that fell")
    assert "2 of 2. The queue was empty for 0.9 s." in said
    assert "control_0 slowed from -1 to 0." in said


def test_a_quick_answer_lets_the_begun_action_end_and_drops_the_rest(tmp_path):
    replies = [(0, {"plan": "set(0.5)", "queue": "set(1,3)*4"}), (0.2, {"plan": "set(1)"})]
    with play_slowly(tmp_path, replies, realtime=2) as record:
        assert labels(record) == ["set(0.5)", "set(1.0,3)", "set(1.0,3)", "set(1.0)"]
        assert "0.6 s of game time" in results(record)[1]
        assert "2 of 4; the rest are dropped" in results(record)[1]


def test_looking_and_refused_calls_add_to_a_wait_and_retry_pauses_do_not(tmp_path):
    replies = [
        (0.2, calling("history")),
        (0.3, {"plan": "jump"}),
        (9, ModelFault(Fault.RATE_LIMIT, "Slow down.", retry_after=60)),
        (0.4, {"plan": "set(0)"}),
    ]
    with play_slowly(tmp_path, replies) as record:
        assert labels(record) == ["(idle 0.9 s)", "set(0.0)"]


def test_one_wait_is_capped(tmp_path):
    with play_slowly(tmp_path, [(600, {"plan": "set(0)"})], max_wait=2) as record:
        assert len(SENT) == 20 + 1
        assert "600.0 s, which is 2 s of game time (one wait is capped)" in results(record)[0]


def test_a_game_that_ends_in_a_wait_gets_no_more_actions(tmp_path):
    short = {"max_episode_steps": 4}
    with play_slowly(tmp_path, [(1, {"plan": "set(1)"})], kwargs=short) as record:
        assert (SENT, record.end_reason) == ([0] * 4, "finished")
        assert "Stopped before this call's first step: FINISHED." in results(record)[0]


def test_a_stopped_plan_queues_nothing_and_a_bad_queue_plays_nothing(tmp_path):
    replies = [
        (0, {"plan": "set(1)", "queue": "set(1)[changed]"}),
        (0, {"action": "set", "expect": NEVER, "queue": "set(1)"}),
        (0.1, {"plan": "set(0)"}),
    ]
    with play_slowly(tmp_path, replies) as record:
        assert labels(record) == ["set", "(idle 0.1 s)", "set(0.0)"]
        assert results(record)[0].startswith("In `queue`: It takes no expectation")
        assert "Nothing is queued." in results(record)[1]


def test_a_kill_verify_and_fork_all_give_the_same_frames(tmp_path):
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    die = [sys.executable, "-c", "from tests.cart import die_in_a_wait; die_in_a_wait()", killed]
    assert subprocess.run(die, cwd=ROOT, check=False).returncode == -9
    with Record(killed) as record:
        assert record.last_turn == 3
    with play_slowly(whole, REPLIES) as first, play_slowly(killed, REPLIES[2:]) as second:
        assert first.last_turn == 9
        assert (frames(first), results(first)) == (frames(second), results(second))
        assert second.count(WaitEvent) == 3
        _, folder, _ = make_fork(whole, 9, tmp_path / "fork", {})
        with Record(folder) as fork:
            assert frames(fork) == frames(first)
            assert "real time" in fork.header.marks
    assert [verify_run(run).ok for run in (whole, killed)] == [True, True]


def test_an_outside_players_time_counts_but_not_the_time_until_it_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(external, "time", clock := Clock())
    with framekeep.start(CART, out=tmp_path, env={"realtime": True}) as game:
        clock.sleep(0.2)
        game.call("history")
        clock.sleep(0.3)
        game.call("play", plan="set(0.5)", queue="set(0.25)")
    clock.sleep(1000)
    with framekeep.start(CART, out=tmp_path, env={"realtime": True}) as game:
        clock.sleep(0.2)
        game.call("play", plan="set(-0.5)")
    assert SENT == [0, 0, 0, 0, 0, 0.5, 0.25, 0, -0.5]


def test_the_time_to_make_a_briefing_is_not_the_players(tmp_path, monkeypatch):
    monkeypatch.setattr(external, "time", clock := Clock())
    with playing(CART, tmp_path, env={"realtime": True}) as session:
        monkeypatch.setattr(session.controller, "briefing", lambda: clock.sleep(4) or ["Go on."])
        player = external.ExternalPlayer(session.controller)
        player.briefing()
        clock.sleep(0.2)
        player.call("play", '{"plan": "set(0.5)"}')
    assert SENT == [0, 0, 0.5]


def test_such_runs_are_marked_reported_and_kept_apart(tmp_path):
    replies = [(9, {"plan": "set(1)", "queue": "set(1,9)"}), (0.5, {"plan": "set(1)"})]
    with (
        play_slowly(tmp_path / "a", replies) as live,
        play_slowly(tmp_path / "b", [(9, {"plan": "set(1)"})], realtime=False) as paused,
    ):
        runs = [score_run(live), score_run(paused)]
        assert labels(paused) == ["set(1.0)"]
    assert ["real time" in run.marks for run in runs] == [True, False]
    findings = gather_findings(runs)
    assert len(findings.groups) == 2
    [section] = [each for each in all_sections(findings) if each.title.startswith("Real time")]
    assert section.blocks[0].rows[0][1:] == ["2", "4.8s", "9.0s", "1", "1"]


numbers = st.floats(-2, 2) | st.floats() | st.sampled_from(["1e999", "fast", None])
steps = st.fixed_dictionaries(
    {"action": st.just("set"), "control_0": numbers, "hold": st.integers(1, 3)},
    optional={"confidence": st.floats(0, 1), "expect": st.just({**NEVER, "retries": 2})},
)
queues = st.lists(st.floats(-9, 9).map("set({})".format), max_size=3).map(" ".join)
calls = st.fixed_dictionaries({"steps": st.lists(steps, min_size=1, max_size=2), "queue": queues})


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.floats(0, 0.6), calls), min_size=2, max_size=4),
    st.sampled_from(
        [
            *((-1, 1, "float32"), (0.25, 3, "float32"), (-5, -4, "float32")),
            *((-3, 3, "int8"), (1, 10, "uint8")),
        ]
    ),
    st.floats(0.01, 1),
)
def test_no_command_passes_the_bounds_or_the_rate_limit(replies, bounds, max_change):
    low, high, dtype = bounds
    options = {"max_change": max_change, "min_confidence": 0.7}
    plain = {"step_retries": 2, "reports": False}
    replies = [*replies, (0.1, {"plan": "set(1e300)"})]
    with tempfile.TemporaryDirectory() as folder:
        kwargs = {"low": low, "high": high, "dtype": dtype}
        play_slowly(Path(folder), replies, settings=plain, kwargs=kwargs, **options).close()
    assert low <= min(SENT) and max(SENT) <= high
    changes = np.abs(np.diff([np.clip(0, low, high), *SENT]))
    assert changes.max() <= max(max_change * (high - low), "int" in dtype) + 1e-6


def test_an_integer_run_without_strict_controls_resumes_as_it_was_played(tmp_path):
    env = {"kwargs": {"low": 0, "high": 10, "dtype": "int64"}}
    with playing(CART, tmp_path / "new", env=env) as player:
        player.play(plan="set(10,4)")
    assert SENT == [2, 4, 6, 8]
    with playing(CART, tmp_path / "old", env=env, strict_controls=False) as player:
        player.play(plan="set(10,4)")
    with playing(CART, tmp_path / "old", env=env):
        assert SENT == [2, 5, 8, 10]
    assert verify_run(tmp_path / "old").ok


@pytest.mark.parametrize(
    ("name", "options", "rate", "played"),
    [
        ("ALE/Breakout-v5", {}, 15, "NOOP"),
        ("MountainCar-v0", {"hold_keys": True}, 30, "right"),
        ("CartPole-v1", {"rest_action": "left", "step_rate": 5}, 5, "left"),
    ],
)
def test_buttons_are_released_or_held(name, options, rate, played):
    with opened(f"gym:{name}", realtime=1, **options) as (env, _):
        act(env, env.spec.actions[-1].name)
        idle = env.step(framekeep.Action(IDLE, {"steps": 3}))
    assert (env.pace.step_rate, len(idle.frames)) == (rate, 3)
    assert idle.text.startswith(f"{played} was played.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"realtime": True}, "needs an action that does nothing"),
        ({"realtime": -1}, "env.realtime"),
        ({"rest_action": "lft"}, "Did you mean left"),
        ({"min_confidence": 0.5}, "for continuous controls"),
        ({"second_view": {"azimuth": 90}}, "for MuJoCo"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(UsageError, match=message), opened("gym:CartPole-v1", **options):
        pass


@pytest.mark.parametrize(("hold_keys", "down"), [(False, 200), (True, 1150)])
def test_pygame_keys_are_released_or_held(tmp_path, hold_keys, down):
    pytest.importorskip("pygame", reason="install the pygame extra")
    (tmp_path / "game.py").write_text(
        "import pygame\npygame.init()\nscreen = pygame.display.set_mode((8, 8))\nscore = 0\n"
        "while True:\n    pygame.time.wait(10)\n    pygame.event.get()\n"
        "    score += 10 * pygame.key.get_pressed()[pygame.K_a]\n"
        "    screen.fill(score)\n    pygame.display.flip()\n"
    )
    replies = [(0, {"plan": "press(b)", "queue": "press(a)"}), (1.2, {"plan": "wait"})]
    game, options = f"pygame:{tmp_path / 'game.py'}", {"score": "score", "hold_keys": hold_keys}
    with play_slowly(tmp_path / "run", replies, game, **options) as record:
        assert record.latest.score == down
        assert record.turn(3).info["game_seconds"] - record.turn(1).info[
            "game_seconds"
        ] == pytest.approx(1.2)
    assert verify_run(tmp_path / "run").ok


def test_an_unsure_action_is_scaled_down_and_stops_the_plan(tmp_path):
    with playing(CART, tmp_path, env={"min_confidence": 0.8, "max_change": 1}) as player:
        plan = "set(1,confidence=0.8) set(9,confidence=0.4) set(-1)"
        said = player.play(plan=plan).text
        player.play(action="set", confidence=0.4)
    assert SENT == [1, 0.5, 0.25]
    assert "scaled to 50%: control_0 0.5." in said
    assert "Stopped after step 2 of 3: its confidence is below 0.8" in said


def test_an_unsure_action_cannot_be_queued(tmp_path):
    replies = [(0, {"plan": "set(1)", "queue": "set(1,confidence=0.4)"})]
    with play_slowly(tmp_path, replies, min_confidence=0.8) as record:
        assert "cannot be played unseen" in results(record)[0]
    assert SENT == []


def test_retries_vary_are_seeded_and_end_the_plan(tmp_path):
    step = {"action": "set", "control_0": 0.25, "expect": {**NEVER, "retries": 3}}
    played = []
    for folder, seed in enumerate((1, 1, 2)):
        with playing(CART, tmp_path / str(folder), step_retries=3, seed=seed) as player:
            said = player.play(steps=[step, step]).text
            played.append([turn.action.args["control_0"] for turn in player.record.turns(1)])
            tries = labels(player.record)
        assert played[-1] == pytest.approx(SENT)
        assert len(set(SENT)) == 4 and pytest.approx([0.25] * 4, abs=0.101) == SENT
        assert f"was retried as t2 {tries[1]}, t3 {tries[2]}, t4 {tries[3]}.\n" in said
        assert "Stopped after step 1 of 2: `expect` failed" in said
    assert played[0] == played[1] != played[2]


def test_a_retried_click_that_succeeds_lets_the_plan_go_on(tmp_path):
    (tmp_path / "spot.py").write_text(
        "import numpy as np\nfrom framekeep import *\nfrom framekeep.shared.game import POINT\n"
        "class Spot:\n"
        "    spec = EnvSpec('', [ActionSpec('click', params=POINT), ActionSpec('go')], scale=1)\n"
        "    def reset(self, seed): return Observation([np.zeros((9, 9, 3), np.uint8)])\n"
        "    def step(self, action):\n"
        "        hit = action.args != {'x': 0, 'y': 8}\n"
        "        return Observation([np.full((9, 9, 3), 255 * hit, np.uint8)])\n"
    )
    with playing(f"py:{tmp_path / 'spot.py'}:Spot", tmp_path / "run", step_retries=2) as player:
        said = player.play(plan="click(0,8)[changed, 2 retries] go").text
        assert labels(player.record)[1] in ("click(1,8)", "click(0,7)", "click(1,7)")
        assert labels(player.record)[2:] == ["go"]
        assert "The last met its `expect`." in said
        assert "at most 2 retries" in player.play(plan="click(0,8)[changed, 3 retries]").text
        assert "no point or number" in player.play(plan="go[changed, 1 retry]").text


def test_retries_keep_to_the_action_limit(tmp_path):
    with playing(YARD, tmp_path, step_retries=5, max_actions=2) as player:
        player.play(action="PAINT", x=160, y=220, expect={"same_as": 0, "retries": 5})
        assert player.record.last_turn == 2


def test_what_is_off_adds_nothing_to_what_the_player_is_told(tmp_path):
    def words(folder, **values):
        with playing(CART, tmp_path / folder, **values) as player:
            told = player.controller.prompt + json.dumps(player.controller.tools, default=vars)
        return [word for word in ("queue", "confidence", "retries") if word in told]

    assert words("off") == []
    assert len(words("on", step_retries=1, env={"realtime": 1, "min_confidence": 0.5})) == 3


def test_the_robot_examples_settings_are_valid():
    options = GymOptions(
        **(table := tomllib.loads((ROOT / "examples/fetch.toml").read_text())["env"])
    )
    assert table.keys() <= GymOptions.model_fields.keys()
    assert [name for name in options.names if f"`{name}`" not in options.objective] == []


def test_the_player_hears_the_steps_left_and_that_a_penalty_has_stopped(monkeypatch):
    rewards = iter([-1, 0, 0])
    monkeypatch.setattr(Cart, "step", lambda *_: (0, next(rewards), False, False, {}))
    with opened(CART, show_steps=True, kwargs={"max_episode_steps": 9}) as (env, opening):
        assert [opening.text, *(act(env, "set").text for _ in range(3))] == [
            "Steps left: 9.",
            "Reward: -1. Steps left: 8.",
            "Reward: 0. Steps left: 7.",
            "Steps left: 6.",
        ]


def test_the_robot_example_shows_two_views(monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "osmesa")
    pytest.importorskip("gymnasium_robotics", reason="install what docs/environments.md lists")
    table = tomllib.loads((ROOT / "examples/fetch.toml").read_text())["env"]
    with opened("gym:gymnasium_robotics:FetchPickAndPlace-v4", **table) as (env, opening):
        front, side = np.hsplit(opening.frames[0].astype(int), 2)
        later, _ = np.hsplit(act(env, "set").frames[0], 2)
    assert np.abs(later - front).mean() < np.abs(later - side).mean() / 4
