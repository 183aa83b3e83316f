import sys
from pathlib import Path

import pytest

from framekeep.env_adapters.check import check_environment
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.shared.errors import UsageError
from framekeep.shared.game import State
from framekeep.shared.settings import Settings
from tests.env_adapters.ports import act, build, opened

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/catch.py"
GAME = """
import numpy as np
from framekeep.shared.game import ActionSpec, EnvSpec, Observation
print("imported")
class Game:
    spec = EnvSpec("Wait.", [ActionSpec("wait")])
    def __init__(self, size=4):
        self.size = size
    def reset(self, seed):
        print("reset")
        return Observation([np.zeros((self.size, self.size, 3), np.uint8)])
    def step(self, action):
        return self.reset(0)
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def write(path, text=GAME):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


def test_the_guide_shows_the_example_in_under_40_lines():
    source = EXAMPLE.read_text()
    assert len(source.splitlines()) < 40
    assert source in (ROOT / "docs/porting.md").read_text()


def test_the_example_passes_the_check_and_can_be_won():
    report = check_environment(lambda: build(f"py:{EXAMPLE}:Catch"))
    assert (report.problems, report.warnings) == ([], [])
    with opened(f"py:{EXAMPLE}:Catch") as (env, seen):
        while seen.state is State.PLAYING:
            drop, cup = ((seen.frames[-1] == colour).any(axis=0).argmax() for colour in (1, 2))
            seen = act(env, "left" if drop < cup else "right" if drop > cup else "stay")
    assert (seen.state, seen.score) == (State.WIN, 5)


@pytest.mark.parametrize("module", ["game", "game.py", "./game.py", "port.rules", "port/rules.py"])
def test_a_local_game_is_rebuilt_from_another_folder(module, tmp_path, monkeypatch, capsys):
    write("game.py", "\ufeff" + GAME.replace("\n", "\r\n"))
    write("port/__init__.py", "")
    write("port/base.py")
    write("port/rules.py", "from .base import Game")
    for name in ("port", "port.base", "port.rules"):
        sys.modules.pop(name, None)
    settings = Settings(env={"size": 7})
    [full] = resolve_environments([f"py:{module}:Game"], settings)
    monkeypatch.chdir(tmp_path.parent)
    assert full.startswith(f"py:{tmp_path}")
    assert make_environment(full, settings).reset(0).frames[0].shape == (7, 7, 3)
    assert capsys.readouterr().out == ""


def test_the_version_follows_the_source():
    write("a/game.py")
    write("b/game.py", GAME.replace("\n", "\r\n"))
    write("c/game.py", GAME.replace("size=4", "size=5"))
    a, b, c = (build(f"py:{folder}/game.py:Game") for folder in "abc")
    assert a.spec.version == b.spec.version != c.spec.version
    assert len(c.reset(0).frames[0]) == 5


def test_an_installed_class_by_entry_point_and_by_module(monkeypatch, tmp_path):
    write("site/installed_port.py")
    write("site/port-1.dist-info/METADATA", "Name: port\nVersion: 1\n")
    write(
        "site/port-1.dist-info/entry_points.txt",
        "[framekeep.environments]\nwaiting = installed_port:Game\n",
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    for name in ("py:waiting", "py:installed_port:Game"):
        assert resolve_environments([name], Settings()) == [name]
        assert build(name).spec.objective == "Wait."


@pytest.mark.parametrize(
    ("name", "source", "options", "message"),
    [
        ("game.py", GAME, {}, "Write py:MODULE:CLASS"),
        ("gone.py:Game", GAME, {}, "There is no file"),
        ("gone:Game", GAME, {}, "No module named 'gone'"),
        ("game:Gam", GAME, {}, "Did you mean Game"),
        ("game:np", GAME, {}, "not a class"),
        ("game:Game", "class Game: pass", {}, "no reset method"),
        ("game:Game", "\n1 / 0", {}, r"ZeroDivisionError.*game.py, line 2"),
        ("game:Game", "def (", {}, r"SyntaxError.*game.py, line 1"),
        ("game:Game", GAME, {"sise": 3}, r"Game\(size=4\).*sise"),
    ],
)
def test_wrong_calls(name, source, options, message):
    write("game.py", source)
    with pytest.raises(UsageError, match=message):
        build(f"py:{name}", **options)
