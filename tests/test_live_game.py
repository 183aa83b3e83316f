"""`framekeep.start`, and the examples that are built on it."""

import gc
import inspect
import re
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import framekeep
from tests.games import Broken, Corridor
from tests.hosts.common import GAME, ROOT, assert_same_as_the_api_loop, winning_moves


def end_reason(game):
    with framekeep.open_run(game.path) as run:
        return run.score.end_reason


def test_a_game_is_won_as_through_the_loop_and_scored_on_the_way(tmp_path):
    with framekeep.start(GAME, out=tmp_path / "out", player="lab/m1") as game:
        assert "Complete every level" in game.prompt and game.tools[0].name == "play"
        scores = {}
        for move in winning_moves():
            assert not game.done
            result = game.call("play", **move)
            scores[game.turn.score] = game.score
        assert result.ok and "WIN" in result.text and game.done
    assert 1 < scores[1] < scores[2] < game.score == 100
    assert (result.images[-1].mode, result.images[-1].size) == ("RGB", (512, 512))
    assert_same_as_the_api_loop(tmp_path / "out", tmp_path / "api")
    with framekeep.open_run(game.path) as run:
        assert (run.score.model, run.score.marks) == ("python/lab/m1", ["not isolated"])


def test_the_newest_run_is_resumed_unless_a_new_one_is_asked_for(tmp_path):
    for steps in range(1, 12):
        with framekeep.start(Corridor, out=tmp_path, new=True) as game:
            assert (game.turn.number, game.score) == (0, 0)
            game.call("play", plan=f"RIGHT*{min(steps, 10)}")
    with framekeep.start(Corridor, out=tmp_path) as resumed:
        assert (resumed.path, resumed.score) == (tmp_path / "run-11", 10)
        with pytest.raises(framekeep.FramekeepError, match=r"open already.*new=True"):
            framekeep.start(Corridor, out=tmp_path)
    with framekeep.start(Corridor, out=tmp_path, player="other") as other:
        assert other.turn.number == 0


def test_games_opened_at_once_keep_apart(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        games = list(pool.map(lambda _: framekeep.start(GAME, out=tmp_path, new=True), range(4)))
    for index, move in enumerate(winning_moves()[:3]):
        for game in games[index + 1 :]:
            assert game.call("play", move).ok
    for game in games:
        game.close()
    assert [game.turn.number for game in games] == [0, 1, 2, 3]
    assert {end_reason(game) for game in games} == {"paused"}


def test_arguments_come_in_three_forms_and_a_bad_call_is_a_result(tmp_path):
    with framekeep.start(Corridor, out=tmp_path, max_actions=3) as game:
        assert game.call("play", '{"action": "RIGHT"}').ok
        assert game.call("play", {"action": "PAINT"}, x=np.int64(3), y=4).ok
        for tool, arguments in ("fly", {}), ("play", "{"), ("play", {"action": "FLY"}):
            assert not game.call(tool, arguments).ok
        game.call("play", plan="RIGHT*5")
        assert (game.done, game.turn.number, game.score) == (True, 3, 2)
    with pytest.raises(framekeep.UsageError, match="closed"):
        game.call("briefing")


def test_a_game_takes_its_own_settings(tmp_path):
    class Longer(Corridor):
        def __init__(self, length):
            self.length = length

    with framekeep.start(Longer, out=tmp_path, env={"length": 3}) as game:
        assert "WIN" in game.call("play", plan="RIGHT*2").text


def test_a_notebook_shows_pictures_and_keeps_text_as_text(tmp_path):
    with framekeep.start(Corridor, out=tmp_path) as game:
        result = game.call("play", action="SAY", words=["<b>"])
        assert game._repr_png_() == result._repr_png_() == result.pngs[0]
    page = result._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page and page.count("<img src=") == 1


def test_the_callers_error_and_a_forgotten_game_leave_the_run_paused(tmp_path):
    with pytest.raises(KeyError), framekeep.start(Corridor, out=tmp_path) as game:
        raise KeyError
    assert end_reason(game) == "paused"
    framekeep.start(Corridor, out=tmp_path).call("play", action="RIGHT")
    gc.collect()
    assert end_reason(game) == "paused"


def test_a_games_fault_is_raised_once_and_an_interrupted_step_is_undone(tmp_path):
    with framekeep.start(Broken, out=tmp_path) as game:
        with pytest.raises(framekeep.FramekeepError, match="a bug in the game"):
            game.call("play", plan="RIGHT*3")
        assert game.done
    assert end_reason(game) == "environment_error"

    class Interrupted(Corridor):
        def step(self, action):
            observation = super().step(action)
            if action.name == "LEFT":
                raise KeyboardInterrupt
            return observation

    game = framekeep.start(Interrupted, out=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        game.call("play", plan="RIGHT*2 LEFT")
    with framekeep.start(Interrupted, out=tmp_path) as resumed:
        resumed.call("play", action="RIGHT")
        assert resumed.score == 3


@pytest.mark.parametrize(
    ("env", "options", "words"),
    [
        ("demo:all", {}, "3 games"),
        ([GAME], {}, "one game"),
        (GAME, {"report": False}, "Did you mean reports"),
        (GAME, {"player": "a\nb"}, "one line"),
        (GAME, {"model": framekeep.Model()}, "framekeep.run"),
    ],
)
def test_wrong_calls(env, options, words, tmp_path):
    with pytest.raises(framekeep.UsageError, match=words):
        framekeep.start(env, out=tmp_path, new=True, **options)
    assert not list(tmp_path.iterdir())


def test_the_guides_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    guide = (ROOT / "docs/agents.md").read_text()
    exec(re.search(r"```python\n(import framekeep\n\nwith .*?)```", guide, re.DOTALL)[1], {})
    assert "(512, 512)" in capsys.readouterr().out


def test_the_trl_example_rewards_the_score_of_a_new_run_at_each_reset(tmp_path):
    example = runpy.run_path(str(ROOT / "examples/trl_environment.py"))
    env = example["GameEnvironment"](tmp_path)
    methods = [name for name, _ in inspect.getmembers(env, inspect.ismethod) if name[0] != "_"]
    assert methods == ["get_reward", "play", "reset"]
    for steps in 3, 1:
        opening = env.reset(prompt="Play.", game="py:tests.games:Corridor")
        assert opening[-1]["image"].mode == "RGB" and env.get_reward() == 0
        assert [block["type"] for block in env.play(f"RIGHT*{steps}")] == ["text", "image"]
        assert env.get_reward() == steps


def test_the_inspect_example_plays_a_new_run_in_each_epoch(tmp_path, monkeypatch):
    inspect_ai = pytest.importorskip("inspect_ai", reason="pip install inspect-ai to try this")
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def answer(messages, tools, *_):
        assert {"play", "inspect"} <= {tool.name for tool in tools}
        assert messages[-1].content[-1].type == "image"
        output = ModelOutput.for_tool_call("mock", "play", {"steps": [{"action": "RIGHT"}] * 2})
        output.usage = ModelUsage()  # Or the mock would download a tokenizer.
        return output

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    make_task = runpy.run_path(str(ROOT / "examples/inspect_task.py"))["framekeep_game"]
    [log] = inspect_ai.eval(
        make_task("py:tests.games:Corridor", str(tmp_path / "runs"), max_actions=6),
        model=get_model("mockllm/model", custom_outputs=answer),
        epochs=2,
        log_dir=str(tmp_path / "logs"),
        display="none",
    )
    assert log.status == "success", log.error
    assert [sample.scores["run_score"].value for sample in log.samples] == [6, 6]
    assert len({sample.store["run"] for sample in log.samples}) == 2


def test_a_run_opens_by_the_path_that_started_it(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    framekeep.start(Corridor, out="~/runs").close()
    with framekeep.open_run("~/runs") as run:
        assert run.path == tmp_path / "runs" / "run-1"
