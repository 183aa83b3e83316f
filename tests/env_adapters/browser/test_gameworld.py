"""GameWorld in a real Chromium, on two games of our own, and its catalog."""

import re
import shutil
from pathlib import Path

import pytest

from framekeep.env_adapters.gameworld.catalog import GameEntry, TaskEntry, read_entry
from framekeep.env_adapters.gameworld.game import controls_of
from framekeep.env_adapters.gameworld.judges import TaskStatus, judge_for
from framekeep.env_adapters.registry import resolve_environments
from framekeep.shared.errors import Refused, UsageError
from framekeep.shared.game import Action, State
from framekeep.shared.settings import Settings
from tests.conftest import folder_from

OURS = Path(__file__).parent / "games/gameworld"


def press(key, **args):
    return Action("press_key", {"key": key, **args})


def resolve(name, folder):
    return resolve_environments([f"gameworld:{name}"], Settings(games_dir=folder))


def test_progress_survives_a_reset_and_success_needs_the_requirement(make):
    env = make("gameworld:01_01", OURS)
    opening = env.reset(0)
    assert (env.spec.measure, env.spec.max_actions, env.spec.roles) == ("progress", 100, {})
    assert "01_" not in env.spec.objective
    assert env.step(press("ArrowRight")).score == 25

    fell = env.step(press("ArrowLeft", duration=0.5))
    assert (fell.state, fell.score, fell.info["terminal.outcome"]) == (State.PLAYING, 25, "fail")
    assert "started again" in fell.text
    assert (fell.frames[-1] == opening.frames[-1]).all()
    assert (fell.frames[-2] != opening.frames[-1]).any()

    unlit = env.step(press("ArrowRight", duration=0.8))
    assert (unlit.state, unlit.score) == (State.PLAYING, 100)
    assert env.step(Action("click", {"x": 280, "y": 39})).state is State.WIN


def test_an_older_task_opens_its_level_and_ends_with_its_budget(make):
    env = make("gameworld:01_02", OURS)
    assert env.reset(0).info["game_state.level"] == 2
    seen = [env.step(press("ArrowRight")) for _ in range(3)]
    assert [turn.score for turn in seen] == [0, 50, 50]
    assert [turn.state for turn in seen] == [State.PLAYING, State.PLAYING, State.FINISHED]


def test_two_roles_take_turns_with_their_own_keys(make):
    env = make("gameworld:02_01", OURS, steps=10)
    opening = env.reset(0)
    assert (opening.role, list(env.spec.roles), env.spec.max_actions) == (
        "red",
        ["red", "blue"],
        20,
    )
    assert "click" not in opening.available
    with pytest.raises(Refused, match="opposite"):
        env.validate(Action("press_keys", {"keys": ["a", "d"]}))

    reloaded = env.step(press("a"))
    assert (reloaded.role, reloaded.state) == ("blue", State.PLAYING)
    assert (reloaded.frames[-1] == opening.frames[-1]).all()
    env.step(press("ArrowLeft"))
    assert (env.step(Action("wait")).frames[-1] == opening.frames[-1]).all()
    wrong = env.step(press("d"))
    assert wrong.text.startswith("blue waited. The key 'd' is not allowed")
    assert (wrong.role, wrong.info["metrics.red"]) == ("red", 0)

    seen = [env.step(press(key)) for key in ("d", "ArrowRight", "d", "ArrowRight", "d")]
    assert [turn.score for turn in seen] == [25, 25, 75, 75, 100]
    assert seen[-1].state is State.WIN


def test_the_last_roles_last_action_counts(make):
    env = make("gameworld:02_02", OURS)
    env.reset(0)
    seen = [env.step(press(key)) for key in ("d", "ArrowRight", "d", "ArrowRight")]
    assert (seen[-1].state, seen[-1].score) == (State.WIN, 100)


def test_a_name_means_a_task_a_game_or_all(chromium):
    assert resolve("02_two-doors", OURS) == ["gameworld:02_01", "gameworld:02_02"]
    assert len(resolve("all", OURS)) == 4
    with pytest.raises(UsageError, match="Did you mean 01_ledge"):
        resolve("ledge", OURS)
    with pytest.raises(UsageError, match="--games-dir"):
        resolve("all", None)


def test_the_two_repositories_may_lie_side_by_side(chromium, tmp_path):
    shutil.copytree(OURS / "catalog", tmp_path / "GameWorld/catalog")
    with pytest.raises(UsageError, match="GameWorld-Games"):
        resolve("01_01", tmp_path)
    shutil.copytree(OURS / "games", tmp_path / "GameWorld-Games")
    assert (
        resolve("all", tmp_path) == resolve("all", tmp_path / "GameWorld") == resolve("all", OURS)
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_catalog_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    clean = OURS / "catalog/games/01_ledge.yaml"
    saved = tmp_path / "game.yaml"
    saved.write_text(clean.read_text(), encoding=encoding, newline="\r\n")
    assert read_entry(GameEntry, saved) == read_entry(GameEntry, clean)


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        (GameEntry, "game_roles: [", "not valid YAML"),
        (GameEntry, "updated: 2026-13-01", "not valid YAML"),
        (GameEntry, "", ": Input should be a valid dictionary"),
        (GameEntry, "game_roles: [{}, {}]", "a name of its own"),
        (
            GameEntry,
            "game_roles: [computer_use_controls: {allowed_keys: [1, Jump]}]",
            "allowed_keys.1",
        ),
        (
            TaskEntry,
            "{game_id: a, task_prompt: b, evaluator_config: {}}",
            "an objective or a score_field",
        ),
        (TaskEntry, "#" * 2**21, "over 1 MiB"),
    ],
    ids=range(7),
)
def test_a_bad_catalog_file_is_explained_in_one_line(tmp_path, kind, text, words):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(UsageError, match=f"bad.yaml.*{re.escape(words)}") as error:
        read_entry(kind, tmp_path / "bad.yaml")
    assert "\n" not in str(error.value)


def test_every_real_catalog_file_loads():
    catalog = folder_from("FRAMEKEEP_GAMEWORLD", "a checkout of GameWorld") / "catalog"
    games = [read_entry(GameEntry, file) for file in catalog.glob("games/*.yaml")]
    tasks = [read_entry(TaskEntry, file) for file in catalog.glob("tasks/*/*.yaml")]
    assert games and tasks
    assert all(len(controls_of(game.game_roles).actions()) > 1 for game in games)
    assert all(judge_for(task).judge({}, steps_left=True) is TaskStatus.GO_ON for task in tasks)
