"""`web:FOLDER`."""

import re

import pytest

from framekeep.env_adapters.browser import server
from framekeep.env_adapters.browser.controls import Controls
from framekeep.env_adapters.realtime import IDLE
from framekeep.shared.errors import Refused, RunStopped, UsageError
from framekeep.shared.game import Action, State

COUNTER = """<!doctype html><h1 id="shown"></h1><script>
  let points = 0, lives = 1;
  const draw = () => (shown.textContent = `${points} ${Math.random()}`);
  onkeydown = (event) => (event.key === "x" ? lives-- : points++, draw());
  draw();
</script>"""


@pytest.fixture
def game(tmp_path):
    (tmp_path / "index.html").write_text(COUNTER)
    return tmp_path


def press(key):
    return Action("press_key", {"key": key, "duration": 0})


def test_expressions_tell_the_score_and_the_end(make, game):
    env = make(
        f"web:{game}", score="points", won="points === 3", lost="!lives", page="index.html#a"
    )
    opening = env.reset(1)
    actions = [press("a"), press("a"), press("x"), Action("restart"), *[press("a")] * 3]
    seen = [env.step(action) for action in actions]
    assert [turn.score for turn in seen] == [1, 2, 2, 2, 2, 2, 3]
    assert [seen[n].state for n in (2, 3, 6)] == [State.GAME_OVER, State.PLAYING, State.WIN]
    assert (seen[3].frames[-1] == opening.frames[-1]).all()
    assert env.spec.replayable
    assert (env.reset(2).frames[-1] != opening.frames[-1]).any()


def test_a_wrong_expression_is_named(make, game):
    with pytest.raises(RunStopped, match=r"env\.score .*pionts is not defined"):
        make(f"web:{game}", score="pionts").reset(0)


def test_a_game_with_a_worker_thread_is_not_replayable(make, game):
    (game / "physics.js").write_text("postMessage(0)")
    (game / "index.html").write_text("<script>physics = new Worker('physics.js')</script>")
    env = make(f"web:{game}", keys="space, W", mouse=False)
    env.reset(0)
    assert not env.spec.replayable
    names = [action.name for action in env.spec.actions]
    assert names == ["wait", "press_key", "press_keys", "type", "restart"]
    assert list(env.spec.actions[1].params[0].choices) == ["Space", "W"]


@pytest.mark.parametrize(
    ("name", "env", "words"),
    [
        ("absent", {}, "There is no folder"),
        ("index.html", {}, "--set env.page=index.html"),
        ("", {"page": "game.html"}, "has no game.html"),
        ("", {"keys": ["Up"]}, "such as ArrowUp"),
        ("", {"libraries": "here"}, "give a full path"),
        ("", {"chromium": "no-such-browser"}, "is not a program"),
        ("", {"allow_hosts": ["http://localhost"]}, "env.allow_hosts"),
        ("", {"routes": {"http://localhost/a.js": "a.js"}}, "does not exist"),
        ("", {"widht": 500}, "Did you mean env.width?"),
    ],
)
def test_a_wrong_call_is_explained_before_a_browser_starts(make, game, name, env, words):
    with pytest.raises(UsageError, match=re.escape(words)):
        make(f"web:{game / name}", **env)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (Action("type", {"text": "aé"}), "'é' is not allowed"),
        (Action("type", {"text": "\u212a"}), "is not allowed"),  # Its lower case is "k".
        (Action("type", {"text": "a", "press_enter": True}), "'Enter' is not allowed"),
        (Action("type", {"text": ""}), "some text"),
        (Action("press_keys", {"keys": ["a", "a"]}), "once"),
        (Action("mouse_move", {"x": 1, "y": 1, "from_x": 0}), "both"),
    ],
)
def test_input_that_cannot_be_played_is_refused(action, words):
    with pytest.raises(Refused, match=words):
        Controls(["a", "k"], mouse=True, hold=0.2).check(action)


def test_the_version_follows_the_games_files_but_not_its_runs(game):
    first = server.folder_version(game)
    # A sweep's list of runs is written before its first game is made. Its --out may be the game's.
    sweeps = ("new/sweep.json", "sweep.json", "web-game/run.sqlite", "web-game/GUIDE.md")
    for file in ("runs/one/run.sqlite", "runs/report.html", ".git/index", *sweeps):
        (game / file).parent.mkdir(parents=True, exist_ok=True)
        (game / file).touch()
    assert server.folder_version(game) == first
    (game / "index.html").write_text(COUNTER + " ")
    assert server.folder_version(game) != first


def test_an_oversized_folder_is_refused(game):
    with (game / "film.bin").open("wb") as film:
        film.truncate(server.MAX_BYTES)
    with pytest.raises(UsageError, match="2 GiB"):
        server.folder_version(game)


@pytest.mark.parametrize(("hold_keys", "ticks_down"), [(False, 6), (True, 18)])
def test_in_real_time_keys_are_released_or_held(make, game, hold_keys, ticks_down):
    (game / "index.html").write_text("""<script>
      let down = 0, ticks = 0;
      onkeydown = () => (down = 1), (onkeyup = () => (down = 0));
      (function draw() { ticks += down; requestAnimationFrame(draw); })();
    </script>""")
    env = make(f"web:{game}", score="ticks", width=64, height=64, realtime=1, hold_keys=hold_keys)
    env.reset(0)
    env.step(Action("press_key", {"key": "a", "duration": 0.1}))
    assert len(env.step(Action(IDLE, {"steps": 12})).frames) == 2
    assert env.step(Action("wait")).score == ticks_down
    assert "stands still" not in env.spec.objective
