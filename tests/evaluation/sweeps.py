"""Games that misbehave, traces of the bundled games, and the command in a process of its own."""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
from typer.testing import CliRunner

from framekeep.cli.app import make_app
from framekeep.evaluation.sweep.progress import Watcher
from tests.games import Corridor
from tests.solutions import solution

ROOT = Path(__file__).parents[2]
DEMOS = ("glacier", "prism", "fireflies")


def game(name):
    return f"py:{__name__}:{name}"


class Hangs(Corridor):
    """Says which process plays it, and never answers its third step."""

    def step(self, action):
        if self.place == 2:
            Path(os.environ["GAME_NOTES"], f"{os.getpid()}.pid").touch()
            time.sleep(600)
        return super().step(action)


class AlsoHangs(Hangs):
    pass


class HangsElsewhere(Corridor):
    """Never returns from the method that HANGS_IN names."""

    def __init__(self):
        if os.environ["HANGS_IN"] == "__init__":
            time.sleep(600)

    def validate(self, action):
        time.sleep(600)


class Slow(Corridor):
    def step(self, action):
        time.sleep(float(os.environ.get("STEP_SECONDS", 0)))
        return super().step(action)


class Dies(Corridor):
    def step(self, action):
        if self.place == 2:
            os._exit(7)
        return super().step(action)


class DiesOnce(Corridor):
    def step(self, action):
        mark = Path(os.environ["GAME_NOTES"], "died")
        if self.place == 2 and not mark.exists():
            mark.touch()
            os._exit(7)
        return super().step(action)


class HangsOnce(Corridor):
    def step(self, action):
        mark = Path(os.environ["GAME_NOTES"], "parent")
        if self.place == 2 and not mark.exists():
            mark.with_suffix(".new").write_text(str(os.getppid()))
            mark.with_suffix(".new").rename(mark)
            time.sleep(600)
        return super().step(action)


def start_child(**options):
    child = subprocess.Popen(["sleep", "600"], **options)
    Path(os.environ["GAME_NOTES"], f"{child.pid}.child").touch()


class HangsWithChildren(Corridor):
    def step(self, action):
        start_child()
        start_child(start_new_session=True)
        time.sleep(600)


class DiesWithAChild(DiesOnce):
    def reset(self, seed):
        start_child()
        return super().reset(seed)


class Prints(Corridor):
    def step(self, action):
        print("a game's chatter")
        return super().step(action)


class Costly(Corridor):
    spec = dataclasses.replace(Corridor.spec, measure="cost")


class CannotStart(Corridor):
    def reset(self, seed):
        raise RuntimeError("no display")


def walk_right(folder):
    """A player that wins any corridor."""
    (folder / "right.json").write_text(json.dumps({"actions": ["RIGHT"] * (Corridor.length - 1)}))
    return f"replay/{folder / 'right.json'}"


def replay_of(folder, keep=None):
    """A player that wins the bundled games, or stops after `keep` actions."""
    folder.mkdir()
    for name in DEMOS:
        actions = [[action.name, *action.args.values()] for action in solution(name)][:keep]
        trace = {"game_id": f"demo:{name}", "actions": actions}
        (folder / f"{name}.json").write_text(json.dumps(trace))
    return f"replay/{folder}"


def invoke(*arguments):
    """The command in this process. An error of one line is raised."""
    words = list(map(str, arguments))
    return CliRunner().invoke(make_app(words), words, catch_exceptions=False)


@contextlib.contextmanager
def started(*arguments, cwd=ROOT):
    line = [sys.executable, "-m", "framekeep", *map(str, arguments)]
    pipe = subprocess.PIPE
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        line, stdout=pipe, stderr=pipe, encoding="utf-8", cwd=cwd, env=environment
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def command(*arguments, cwd=ROOT):
    with started(*arguments, cwd=cwd) as process:
        out, errors = process.communicate(timeout=120)
    return subprocess.CompletedProcess(process.args, process.returncode, out, errors)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def progress_of(folder):
    return Watcher().read(Path(folder))


def ends(result):
    return [run["end_reason"] for run in result["runs"]]


def figures(result):
    return [
        {k: v for k, v in run.items() if k not in ("path", "seconds", "id")}
        for run in result["runs"]
    ]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
