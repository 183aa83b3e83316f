"""A newcomer's slips in an agent, a game or a settings file: the output leads to each one."""

import sys
from pathlib import Path

import pytest

import framekeep
from framekeep import UsageError
from tests.players import Scripted, calling
from tests.promises.command import command

BALLOONS = (Path(__file__).parents[2] / "examples/balloons.py").read_text()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_a_games_error_names_its_line():
    Path("game.py").write_text(BALLOONS.replace('args["y"]', 'args["row"]'))
    line = BALLOONS[: BALLOONS.index('args["y"]')].count("\n") + 1
    printed = command("run", "py:game.py:Balloons").err
    assert f"KeyError: 'row' (game.py, line {line})" in printed and "another --out" in printed


def test_a_win_that_counted_no_levels_is_pointed_out():
    for source, said in [(BALLOONS, False), (BALLOONS.replace("=self.level)", "=0)"), True)]:
        Path("game.py").write_text(source)
        [run] = framekeep.run("py:game.py:Balloons", out=str(said), reports=False)["runs"]
        assert run["end_reason"] == "win"
        assert ("Won with levels left" in command("score", str(said)).out) == said


def test_a_run_that_gives_up_quotes_the_last_refusal():
    framekeep.run("demo:glacier", model=Scripted(lambda _: calling("play", action="GO")), out="a")
    assert "There is no action 'GO'" in command("score", "a").out


def test_an_agent_that_ignores_the_handoff_is_told_of():
    model = Scripted(lambda request: calling("play", action=f"A{request.status.turn % 2 + 3}"))
    framekeep.run("demo:glacier", model=model, out="a", context_images=3, max_actions=4)
    assert "did not call save_compact_checkpoint" in command("report", "a").out


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"arm": {"a": {}}, "arms": {"b": {}}}, r"^Setting arm is a table\. Did you mean arms"),
        ({"arms": {"a": {"depth": 3}}}, r"'depth'.*py:mine\.py:Mine\(depth=3\)"),
    ],
)
def test_a_misplaced_setting_is_shown_its_place(values, words):
    with pytest.raises(UsageError, match=words):
        framekeep.run("demo:glacier", **values)


def test_repeats_show_their_seeds_and_free_players_get_no_plot_of_cost():
    arms = {"a": {}, "b": {"reports": False}}
    framekeep.run("demo:glacier", out="a", arms=arms, repeats=2, seed=71, max_actions=1)
    printed = command("report", "a").out
    assert "Seed" in printed and " 72 " in printed and "against cost" not in printed
