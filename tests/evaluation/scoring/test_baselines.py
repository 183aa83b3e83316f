"""From people's runs to a baselines file, and back."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from framekeep.agent.lifecycle.open import open_session
from framekeep.cli.app import make_app
from framekeep.evaluation.scoring.baselines import baselines_for, read_baselines
from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from framekeep.shared.settings import Settings
from tests.players import Player, arguments_of
from tests.solutions import level_solutions

HEADER = "game_id,level,human_actions\n"


def framekeep(*arguments):
    line = list(map(str, arguments))
    return CliRunner().invoke(make_app(line), line, catch_exceptions=False)


def play(folder, wasted, levels, model="human"):
    """Click on nothing `wasted` times, win `levels` levels, and waste one more action."""
    actions = [action for level in level_solutions("prism")[:levels] for action in level]
    idle = {"action": "ACTION6", "x": 0, "y": 0}
    with open_session("demo:prism", folder, Settings(model=model)) as controller:
        for arguments in [*[idle] * wasted, *map(arguments_of, actions), idle]:
            Player(controller).play(**arguments)


def test_the_upper_median_of_those_who_completed_each_level(tmp_path):
    for name, wasted, levels in [("a", 0, 2), ("b", 1, 1), ("c", 4, 1), ("d", 9, 1), ("e", 2, 0)]:
        play(tmp_path / name, wasted, levels)
    play(tmp_path / "machine", 0, 3, model="explorer")
    shutil.copytree(tmp_path / "a", tmp_path / "copy")
    result = framekeep("baselines", tmp_path, "--to", tmp_path / "people.csv")
    first, second, *_ = map(len, level_solutions("prism"))
    baselines = read_baselines(tmp_path / "people.csv")
    assert baselines == {"demo:prism": [first + 4, second]}
    assert "Nobody completed level 3" in result.stderr
    assert "not played by a person: 2" in result.stderr
    with Record(tmp_path / "a") as record:
        assert baselines_for({"other": [1]}, record.header) is None
        with pytest.raises(UsageError, match="give 6 levels of demo:prism, which has 5"):
            baselines_for({"demo:prism": [1] * 6}, record.header)
    line = ("score", tmp_path / "machine", "--baselines", tmp_path / "people.csv", "--json")
    [run] = json.loads(framekeep(*line).stdout)["runs"]
    assert (run["level_scores"], run["score"]) == ([115, 100], None)
    assert run["no_score"] == "baselines cover only 2 of its 5 levels"
    with pytest.raises(UsageError, match="No person completed a level"):
        framekeep("baselines", tmp_path / "machine", tmp_path / "e")


def test_an_older_copy_of_a_run_does_not_stand_in_for_it(tmp_path):
    play(tmp_path / "run", 0, 0)
    shutil.copytree(tmp_path / "run", tmp_path / "backup")
    play(tmp_path / "run", 0, 1)
    assert "demo:prism,1," in framekeep("baselines", tmp_path).stdout


def test_score_accepts_the_file(tmp_path):
    play(tmp_path / "person", 3, 5)
    play(tmp_path / "machine", 3, 5, model="explorer")
    (tmp_path / "people.csv").write_text(framekeep("baselines", tmp_path).stdout)
    line = ("score", tmp_path / "machine", "--json")
    [before] = json.loads(framekeep(*line).stdout)["runs"]
    [after] = json.loads(framekeep(*line, "--baselines", tmp_path / "people.csv").stdout)["runs"]
    assert before["score"] < after["score"] == 100


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "g,1,5\ng,2,7\n",
        "\ufeffgame_id,level,human_actions\r\ng,2,7\r\n\r\n,,\r\ng,1,5",
        'Our study\nLevel; Game_ID ;note;human_actions\n1;"g";a, b;5.0\n2; g;;7\n',
        "game_id\tlevel\thuman_actions\narc:g\t1\t5\ng\t2\t7\ng\t2\t7\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "b.csv").write_bytes(text.encode())
    assert read_baselines(tmp_path / "b.csv") == {"g": [5, 7]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("game_id,level\ng,1\n", "needs a header"),
        (HEADER, "has no rows"),
        (HEADER + "g,1,5\ng,3,5\n", "lacks level 2 of g"),
        (HEADER + "g,1,5\ng,1,6\n", "line 3: level 1 of g has a second value"),
        (HEADER + "g,1,1.234\n", "line 2: human_actions is '1.234'"),
        (HEADER + "g,1,1,234\n", "line 2: it has more cells"),
        (HEADER + "g,0,5\n", "level is '0'"),
        (HEADER + ",1,5\n", "game_id is empty"),
        pytest.param(HEADER + " " * 1_000_000, "larger than", id="huge"),
    ],
)
def test_a_bad_file_is_told_in_one_line(tmp_path, text, message):
    (tmp_path / "b.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_baselines(tmp_path / "b.csv")
