"""The optional functions of an adapter, through real entry points, and `framekeep list`."""

import sys

import pytest

import framekeep
from framekeep.env_adapters.registry import KINDS, load_adapter
from tests.env_adapters.arc import kit
from tests.env_adapters.arc.fixtures import away_from_the_public_server, games
from tests.promises.command import command

__all__ = ["away_from_the_public_server", "games"]

HALLS = """
import statistics
from framekeep import Action
from tests.games import Corridor

def resolve(name, settings):
    return list(list_games(settings)) if name == "all" else [name]

def make(name, settings):
    game = Corridor()
    game.length = int(name)
    return game

def list_games(settings):
    return {str(length): f"{length} tiles long" for length in (2, 3, 10)}

def over_games(scores):
    return statistics.median(scores)

def recorded_games(path):
    return {path: None}

def recorded_actions(file):
    return [Action(name) for name in file.read_text().split()]
"""
ENTRY_POINTS = """[framekeep.environments]
halls = halls_plugin
quiet = tests.promises.plugin
corridor = tests.games:Corridor
broken = no_such_module
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    info = tmp_path / "site" / "halls-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: halls\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (info.parent / "halls_plugin.py").write_text(HALLS)
    monkeypatch.syspath_prepend(info.parent)
    yield info
    sys.modules.pop("halls_plugin", None)


@pytest.fixture
def runs(site, tmp_path):
    (tmp_path / "walk.txt").write_text("RIGHT " * 9)
    framekeep.run("halls:all", model=f"replay/{tmp_path / 'walk.txt'}", out=tmp_path / "runs")
    return tmp_path / "runs"


def test_plug_ins_are_listed_and_a_broken_one_hides_no_other(site):
    listed = command("list", "--json").json
    assert listed["games"]["halls:10"] == "10 tiles long"
    assert {"py:corridor", "demo:glacier"} <= listed["games"].keys()
    assert "quiet:NAME" in listed["other_kinds"]
    assert "no_such_module" in listed["other_kinds"]["broken:NAME"]


def test_a_plug_in_replays_its_own_files_and_has_a_measure_over_games(runs, site):
    [group] = command("score", runs, "--json").json["groups"]
    assert sorted(game["mean"] for game in group["games"]) == [1, 2, 9]
    assert (group["measure"], group["score"]) == ("distance", 2)
    assert "distance: 2.00 over 3 games" in command("score", runs).out
    (site / "entry_points.txt").write_text("")
    [group] = command("score", runs, "--json").json["groups"]
    assert (group["score"], len(group["games"])) == (None, 3)


def test_a_measure_that_fails_is_blamed_on_its_plug_in(runs, monkeypatch):
    monkeypatch.setattr(load_adapter("halls"), "over_games", lambda scores: 1 / 0)
    assert "plug-in halls failed: ZeroDivisionError" in command("score", runs).err


def test_a_folder_without_arc_games_lists_the_rest(tmp_path):
    listed = command("list", "--games-dir", tmp_path, "--json").json
    assert list(listed["games"]) == ["demo:glacier", "demo:prism", "demo:fireflies"]
    kinds = {name.partition(":")[0] for name in listed["other_kinds"]}
    assert kinds == KINDS.keys() - {"demo"}
    assert "is not a folder" in command("list", "--games-dir", tmp_path / "typo").err


def test_the_arc_games_of_a_folder_are_listed(games):
    listed = command("list", "--games-dir", games, "--json").json["games"]
    assert listed[kit.ENV] == "3 levels, 11 human actions"
