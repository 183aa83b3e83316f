"""Scores that could mislead: partial baselines, copied and renamed runs, failed extensions."""

import dataclasses
import shutil

import pytest

import framekeep
from framekeep.evaluation.scoring.collect import collect
from framekeep.evaluation.scoring.summary import summarise
from framekeep.memory.recorder import Recorder
from tests.evaluation.sweeps import ends, invoke, replay_of
from tests.models.server import KEY, MODELS, Answer, Call, Failure, Server
from tests.solutions import level_solutions


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Two games, twice each, which stop after their second level at the latest."""
    folder = tmp_path_factory.mktemp("played")
    model = replay_of(folder / "traces", sum(map(len, level_solutions("prism")[:2])))
    sweep = {"out": folder / "out", "model": model, "repeats": 2, "reports": False}
    return folder / "out", framekeep.run(["demo:prism", "demo:glacier"], **sweep)["groups"][0]


@pytest.fixture
def out(played, tmp_path):
    return shutil.copytree(played[0], tmp_path / "out")


def scored(*paths):
    return summarise(collect(paths))


@pytest.mark.parametrize("levels", [5, None])
def test_baselines_that_do_not_cover_a_game_give_level_scores_and_no_game_score(out, levels):
    with Recorder.open(out / "demo-prism") as recorder:
        spec = recorder.header.spec
        short = dataclasses.replace(spec, baselines=spec.baselines[:1], levels=levels)
        recorder.amend_header(spec=short)
    shutil.rmtree(out / "demo-prism.2")
    result = scored(out)
    prism, glacier, *_ = result["runs"]
    assert (prism["levels_completed"], prism["level_scores"], prism["score"]) == (2, [100], None)
    assert result["groups"][0]["score"] == glacier["score"] > 0
    assert (result["games_requested"], result["games_scored"]) == (2, 1)
    printed = invoke("score", out).stdout
    assert "No score for demo:prism: baselines cover only 1 of its" in printed
    assert "over 1 game." in printed and "Counted as zero" not in printed


def test_a_copied_run_counts_once(played, out, caplog):
    shutil.copytree(out / "demo-prism", out / "a-backup")
    result = scored(out, played[0] / "demo-glacier")
    assert [run["path"] for run in result["runs"]] == [r["path"] for r in scored(out)["runs"]]
    assert len(result["runs"]) == 4 and result["groups"] == [played[1]]
    assert "copies of a run count once" in caplog.text and "a-backup" in caplog.text


@pytest.mark.parametrize("name", ["out/best", "out/kept/best", "elsewhere"])
def test_a_renamed_run_counts_once_and_is_no_zero(played, out, name):
    shutil.move(out / "demo-prism.2", out.parent / name)
    result = scored(out.parent)
    assert len(result["runs"]) == 4 and result["groups"] == [played[1]]


def test_a_copy_does_not_stand_in_for_another_repeat(out):
    shutil.rmtree(out / "demo-prism.2")
    shutil.copytree(out / "demo-prism", out / "backup")
    assert ends(scored(out)).count("missing") == 1


def test_a_missing_runs_levels_count_in_every_total(played, out):
    shutil.rmtree(out / "demo-prism.2")
    [group] = scored(out)["groups"]
    assert group["levels"] == played[1]["levels"] == 20
    assert f"Levels completed: {group['levels_completed']} of 20" in invoke("score", out).stdout


def test_a_copied_sweep_counts_once_with_whatever_either_copy_has(out, tmp_path):
    shutil.rmtree(out / "demo-glacier.2")
    backup = shutil.copytree(out, tmp_path / "backup")
    shutil.rmtree(backup / "demo-prism.2")
    assert sorted(ends(scored(backup, out))) == ["missing", *["player_done"] * 3]


def test_of_two_copies_the_one_that_went_further_counts(tmp_path):
    sweep = {"envs": "demo:prism", "out": tmp_path / "later"}
    framekeep.run(**sweep, max_actions=1)
    shutil.copytree(tmp_path / "later", tmp_path / "earlier")
    framekeep.run(**sweep, max_actions=3)
    assert [run["actions"] for run in scored(tmp_path)["runs"]] == [3]


@pytest.mark.parametrize("limit", ["max_actions", "max_total_cost"])
def test_a_failed_try_to_go_on_keeps_the_score(tmp_path, monkeypatch, limit):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    level = [action.name for action in level_solutions("glacier")[0]]
    script = [Answer(calls=[Call("play", {"plan": " ".join(level)})]), *[Failure("auth")] * 2]
    with Server(script) as server:
        sweep = {"out": tmp_path, "model": MODELS["anthropic"], "base_url": server.url("anthropic")}
        first = {"max_actions": len(level), "max_total_cost": 1e-6}
        [before] = framekeep.run("demo:glacier", **sweep, **{limit: first[limit]})["groups"]
        for _ in range(2):
            after = framekeep.run("demo:glacier", **sweep, **{limit: 100})
    [run] = after["runs"]
    assert (run["end_reason"], run["earlier_end"], run["failed"]) == ("auth", limit, False)
    assert after["groups"][0]["score"] == before["score"] > 0
    assert f"going on after {limit} failed: auth" in invoke("score", tmp_path).stdout
