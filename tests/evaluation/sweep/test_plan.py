"""Which runs a sweep has, where they go, and what it refuses."""

import os
import shutil

import pytest

import framekeep
from framekeep import FramekeepError, UsageError
from framekeep.evaluation.scoring.collect import collect
from framekeep.evaluation.scoring.summary import summarise
from framekeep.memory.lock import RunInUse, write_lock
from tests.evaluation.sweeps import contents, ends, game, replay_of, walk_right
from tests.games import CORRIDOR
from tests.models.server import KEY, Answer, Call, Failure, Server


def test_games_models_presets_and_repeats_multiply(tmp_path):
    models = [walk_right(tmp_path), "explorer"]
    result = framekeep.run(
        [CORRIDOR, game("Prints")],
        out=tmp_path / "out",
        model=models,
        preset=["default", "paper"],
        repeats=2,
        seed=5,
        max_actions=0,
    )
    runs = {(run["env"], run["model"], run["preset"], run["seed"]) for run in result["runs"]}
    assert len(runs) == len({run["path"] for run in result["runs"]}) == 16
    assert {seed for *_, seed in runs} == {5, 6}
    assert len({group["setup"] for group in result["groups"]}) == len(result["groups"]) == 4
    assert summarise(collect([tmp_path / "out"])) == result


def test_adding_games_repeats_and_a_model_leaves_finished_runs_untouched(tmp_path):
    out, model = tmp_path / "out", walk_right(tmp_path)
    [first] = framekeep.run(CORRIDOR, out=out, model=model, max_actions=3)["runs"]
    before = contents(out / first["path"])
    envs = [game("Prints"), CORRIDOR]
    result = framekeep.run(envs, out=out, model=["explorer", model], repeats=2, max_actions=3)
    assert first in result["runs"] and len(list(out.rglob("run.sqlite"))) == 8
    assert contents(out / first["path"]) == before
    everything = contents(out)
    assert len(framekeep.run(envs, out=out, model="explorer", max_actions=3)["runs"]) == 2
    assert contents(out) == everything


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model": "chat/other"}, "model was 'explorer', not 'chat/other'"),
        ({"preset": "paper"}, "preset was 'default', not 'paper'"),
        ({"preset": ["paper", "toolbox"]}, "preset was 'default', not 'paper'"),
        ({"seed": 3}, "seed was 0, not 3"),
    ],
)
def test_another_setting_in_the_same_folder_is_refused(tmp_path, change, named):
    framekeep.run(CORRIDOR, out=tmp_path, max_actions=0)
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=named):
        framekeep.run(CORRIDOR, out=tmp_path, max_actions=0, **change)
    assert contents(tmp_path) == before


def test_games_of_one_short_name_get_their_own_folders_in_any_order(tmp_path):
    envs = []
    for place in ("a", "b"):
        (tmp_path / place).mkdir()
        (tmp_path / place / "game.py").write_text("from tests.games import Corridor\n")
        envs.append(f"py:{tmp_path / place}/game.py:Corridor")
    runs = framekeep.run(envs, out=tmp_path / "out", max_actions=0)["runs"]
    assert runs[0]["path"] != runs[1]["path"]
    assert framekeep.run(envs[::-1], out=tmp_path / "out", max_actions=0)["runs"] == runs[::-1]


def test_runs_won_before_a_limit_was_raised_are_pooled_with_those_that_went_on(tmp_path):
    settings = {"out": tmp_path / "out", "model": replay_of(tmp_path / "traces"), "reports": False}
    envs = ["demo:prism", "demo:fireflies"]
    assert ends(framekeep.run(envs, **settings, max_actions=40)) == ["win", "max_actions"]
    [group] = framekeep.run(envs, **settings)["groups"]
    assert group["score"] == 100


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"model": "anthropic/claude-opus-5-6"}, "Set ANTHROPIC_API_KEY"),
        ({"model": ["explorer", "gpt"]}, "Unknown model 'gpt'. Write .*anthropic/ID"),
        ({"envs": "demo:glaicer"}, "Did you mean demo:glacier"),
        ({"envs": "arc:all", "games_dir": "nowhere"}, "Give --games-dir"),
        ({"repeat": 2}, "Did you mean repeats"),
        ({"jobs": 0}, "jobs = 0"),
        ({"repeats": 10_000}, "30,000 runs"),
        (
            {"model": "chat/x", "base_url": "http://127.0.0.1:1/v1", "max_total_cost": 1},
            "price.input",
        ),
    ],
)
def test_a_wrong_call_names_the_fix_and_makes_nothing(tmp_path, settings, fix):
    with pytest.raises(UsageError, match=fix) as refusal:
        framekeep.run(out=tmp_path / "out", **settings)
    assert "\n" not in str(refusal.value) and not list(tmp_path.iterdir())


def test_an_out_that_is_no_place_for_runs_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="Give --out a folder that you can write to"):
        framekeep.run(CORRIDOR, out=tmp_path / "file" / "out")
    [run] = framekeep.run(CORRIDOR, out=tmp_path, max_actions=0)["runs"]
    with pytest.raises(UsageError, match="is one run"):
        framekeep.run(CORRIDOR, out=run["path"])


def test_a_run_in_use_stops_a_second_command(tmp_path):
    [run] = framekeep.run(CORRIDOR, out=tmp_path, max_actions=0)["runs"]
    with write_lock(tmp_path / run["path"]), pytest.raises(RunInUse):
        framekeep.run(CORRIDOR, out=tmp_path, max_actions=1)


def test_a_run_that_is_lost_or_damaged_counts_as_zero_and_is_named(tmp_path):
    out = tmp_path / "out"
    framekeep.run("demo:prism", out=out, model=replay_of(tmp_path / "traces"), repeats=4)
    shutil.rmtree(out / "demo-prism.2")
    (out / "demo-prism.3" / "run.sqlite").write_bytes(b"not a database" * 100)
    result = summarise(collect([out, out / "demo-prism"]))
    assert ends(result) == ["win", "missing", "unreadable", "win"]
    [group] = result["groups"]
    assert group["score"] == 50
    assert group["failed"] == [str(out / "demo-prism.2"), str(out / "demo-prism.3")]


def test_a_broken_list_of_runs_says_how_to_get_it_back(tmp_path):
    result = framekeep.run(CORRIDOR, out=tmp_path, max_actions=0)
    (tmp_path / "sweep.json").write_text('{"runs": [')
    with pytest.raises(FramekeepError, match="Delete it"):
        collect([tmp_path])
    (tmp_path / "sweep.json").unlink()
    assert framekeep.run(CORRIDOR, out=tmp_path, max_actions=0) == result


@pytest.fixture
def provider(monkeypatch):
    """Settings for a server that knows every model but `typo`, and no effort called so."""
    monkeypatch.setenv("CHAT_API_KEY", KEY)

    def answer(seen):
        if "typo" in (seen.body["model"], seen.body.get("reasoning_effort")):
            return Failure("no_model")
        return Answer(calls=[Call("play", {"action": "RIGHT"})])

    with Server(answer) as server:
        yield {"base_url": server.url("chat"), "max_actions": 1}


@pytest.mark.parametrize("others", [[], ["explorer"]])
def test_a_mistyped_model_leaves_nothing_once_it_is_corrected(tmp_path, provider, others):
    envs = [CORRIDOR, game("Prints")]
    wrong = framekeep.run(envs, out=tmp_path, model=[*others, "chat/typo"], **provider)
    assert ends(wrong).count("model_error") == 2
    right = framekeep.run(CORRIDOR, out=tmp_path, model=[*others, "chat/right"], **provider)
    assert set(ends(right)) == {"max_actions"}
    scored = summarise(collect([tmp_path]))
    assert [group["model"] for group in scored["groups"]] == [*others, "chat/right"]
    assert set(ends(scored)) == {"max_actions"}


def test_a_game_not_reached_after_a_correction_is_a_zero_of_the_new_setup(tmp_path, provider):
    settings = {"out": tmp_path, "model": "chat/m", "repeats": 2, **provider}
    framekeep.run(CORRIDOR, effort="typo", **settings)
    dear = {"price": {"input": 1000, "output": 1000}, "max_total_cost": 0.0001}
    result = framekeep.run(CORRIDOR, effort="low", **settings, **dear)
    assert (ends(result)[1], len(result["groups"])) == ("missing", 1)


def test_a_player_keeps_its_runs_whatever_is_added_in_whatever_order(tmp_path):
    settings = {"out": tmp_path, "max_actions": 0}
    both = {"preset": ["paper", "default"], **settings}
    framekeep.run(CORRIDOR, **settings)
    framekeep.run(game("Prints"), **both)
    framekeep.run(game("Dies"), preset="ladder-5-notes", **settings)
    both["preset"].append("ladder-5-notes")
    framekeep.run([CORRIDOR, game("Prints"), game("Dies")], **both)
    assert len(list(tmp_path.rglob("run.sqlite"))) == len(collect([tmp_path])) == 9


def test_a_run_that_never_began_is_not_left_behind_when_a_preset_is_added(tmp_path):
    [run] = framekeep.run(CORRIDOR, out=tmp_path, max_actions=0)["runs"]
    shutil.rmtree(run["path"])
    framekeep.run(CORRIDOR, out=tmp_path, preset=["default", "paper"], max_actions=0)
    assert ends(summarise(collect([tmp_path]))) == ["max_actions"] * 2


def test_another_player_cannot_take_the_place_of_a_missing_run(tmp_path):
    runs = framekeep.run([CORRIDOR, game("Prints")], out=tmp_path, max_actions=0)["runs"]
    shutil.rmtree(runs[0]["path"])
    with pytest.raises(UsageError, match="preset was 'default', not 'paper'"):
        framekeep.run(CORRIDOR, out=tmp_path, preset="paper", max_actions=0)


def test_a_missing_repeat_counts_against_its_own_game(tmp_path):
    runs = framekeep.run([CORRIDOR, game("Costly")], out=tmp_path, repeats=2, max_actions=0)["runs"]
    shutil.rmtree(runs[2]["path"])
    groups = summarise(collect([tmp_path]))["groups"]
    assert [[len(each["scores"]) for each in group["games"]] for group in groups] == [[2], [2]]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_linked_runs_are_scored_once(tmp_path):
    [run] = framekeep.run(CORRIDOR, out=tmp_path / "out", max_actions=0)["runs"]
    (tmp_path / "all").mkdir()
    for name, target in {"a": tmp_path / "out", "b": run["path"], "loop": tmp_path / "all"}.items():
        (tmp_path / "all" / name).symlink_to(target)
    assert len(collect([tmp_path / "all"])) == 1
