"""`start`, `call` and `stop`, as real processes."""

import json
import os
import re
import shlex
import shutil
import signal
import stat
import subprocess
import sys
import time
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from pathlib import Path

import pytest
from PIL import Image

import framekeep
from framekeep.agent.presets import make_settings
from framekeep.hosts.shell import client, opening
from framekeep.hosts.shell.client import ADDRESS
from framekeep.memory.database import find_runs
from tests.games import CORRIDOR
from tests.hosts.common import FRAMEKEEP, GAME, ROOT, assert_same_as_the_api_loop, winning_moves
from tests.players import playing

HELD = "py:tests.hosts.games:Held"
SLOW = "py:tests.hosts.games:SlowToOpen"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and modes")


class Shell:
    def __init__(self, folder):
        self.out = folder / "my runs"
        self.run = self.out / "run-1"

    def command(self, *words, status=0, cwd=ROOT, given=b""):
        done = subprocess.run([*FRAMEKEEP, *words], cwd=cwd, input=given, capture_output=True)
        assert done.returncode == status, done.stderr
        return (done.stdout + done.stderr).decode()

    def start(self, env, *options, **more):
        return self.command("start", env, "--out", self.out, *options, **more)

    def call(self, *words, **more):
        """From another working directory than `start`'s."""
        return self.command("call", self.out, *words, cwd=self.out, **more)

    def begin_call(self, *words):
        return subprocess.Popen([*FRAMEKEEP, "call", self.out, *words], stdout=subprocess.PIPE)

    @property
    def score(self):
        with framekeep.open_run(self.out) as run:
            return run.score


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLD", str(tmp_path / "hold"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    yield Shell(tmp_path)
    (tmp_path / "hold").unlink(missing_ok=True)
    for run in find_runs(tmp_path):
        client.stop(run)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_game_is_won_without_its_name_being_shown(shell, tmp_path):
    shown = shell.start(GAME)
    assert "Complete every level" in shown and "[t0 f0] " in shown
    for move in winning_moves():
        shown += shell.call("play", json.dumps(move))
    assert "WIN" in shown and "prism" not in shown
    assert not (shell.run / ADDRESS).exists()
    assert "The run has ended (win)" in shell.command("stop", shell.out)
    answer = json.loads(shell.call("inspect", '{"views": [{"turn": 1}]}', "--json"))
    assert answer["ok"] and answer["text"] and "prism" not in json.dumps(answer)
    assert Image.open(answer["images"][0]).size == (512, 512)
    assert_same_as_the_api_loop(shell.out, tmp_path / "api")
    assert (shell.score.model, shell.score.marks) == ("shell", ["not isolated"])


def test_every_printed_example_can_be_pasted(shell):
    lines = [line.strip() for line in shell.start(CORRIDOR).splitlines()]
    [usage] = [shlex.split(line) for line in lines if line.startswith("framekeep call")]
    examples = [shlex.split(line)[1:] for line in lines if line.startswith("Example:")]
    assert {"play", "inspect", "save_compact_checkpoint"} <= {tool for tool, _ in examples}
    for example in examples:
        shell.command(*usage[1:3], *example)


def test_input_refusals_and_the_checkpoint(shell):
    shell.start(CORRIDOR)
    note = '{"content": "It\'s \u00fc"}\r\n'
    shell.call("write_guide", given=note.encode("utf-16"))
    assert shell.call("read_guide").strip() == "It's \u00fc"
    refusal = json.loads(shell.call("play", "{", "--json", status=2))
    assert not refusal["ok"] and "Nothing was played" in refusal["text"]
    fresh = shell.call("save_compact_checkpoint", "-", given=b'{"working_memory": "Go right."}')
    for briefing in (fresh, shell.call("briefing")):
        assert "It's \u00fc" in briefing and "Go right." in briefing and "[t0 f0] " in briefing
    assert (shell.score.actions, shell.score.handoffs) == (0, 1)

    with subprocess.Popen(
        [*FRAMEKEEP, "call", shell.out, "history"], stdin=subprocess.PIPE
    ) as call:
        assert call.wait(60) == 0, "A pipe that stays open and silent must not be waited for."

    probe = [sys.executable, "-X", "importtime", *FRAMEKEEP[1:], "call", shell.out, "history", "{}"]
    imports = subprocess.run(probe, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "json" in modules and not modules & {"numpy", "pydantic", "typer", "mcp", "PIL"}


def test_calls_at_once_revive_a_stopped_run_and_never_interleave(shell):
    shell.start(CORRIDOR)
    for _ in range(2):
        assert "The run is paused" in shell.command("stop", shell.out)
    assert shell.score.end_reason == "paused"
    calls = [shell.begin_call("play", '{"plan": "RIGHT RIGHT LEFT"}') for _ in range(4)]
    shown = [re.search(rb"\[t(\d+) f0\]", call.communicate()[0])[1] for call in calls]
    assert sorted(map(int, shown)) == [3, 6, 9, 12]
    with framekeep.open_run(shell.out) as run:
        assert [turn.label for turn in run.turns[1:]] == ["RIGHT", "RIGHT", "LEFT"] * 4


def test_an_idle_process_exits_and_the_next_call_goes_on(shell):
    shell.start(CORRIDOR, "--idle-seconds", "1")
    wait_until(lambda: not (shell.run / ADDRESS).exists())
    assert shell.score.end_reason == "paused"
    assert "t1 RIGHT" in shell.call("play", '{"action": "RIGHT"}')


def hold_a_plan(shell):
    hold = Path(os.environ["HOLD"])
    shell.start(HELD)
    hold.touch()
    caller = shell.begin_call("play", '{"plan": "RIGHT*4"}')
    wait_until(hold.read_text)
    return hold, caller


def test_a_call_whose_client_died_is_not_played_twice(shell):
    hold, caller = hold_a_plan(shell)
    caller.kill()
    caller.communicate()
    hold.unlink()
    assert "ran only once" in shell.call("play", '{"plan": "RIGHT*4"}')
    assert shell.score.actions == 4
    shell.call("play", '{"plan": "RIGHT*4"}')
    assert shell.score.actions == 8


@posix_only
def test_a_plan_whose_process_was_killed_is_finished_by_the_next(shell):
    hold, caller = hold_a_plan(shell)
    os.kill(int(hold.read_text()), signal.SIGKILL)
    hold.unlink()
    assert b"[t4 f0]" in caller.communicate()[0]
    assert shell.score.actions == 4


def test_a_run_whose_start_was_cut_off_can_be_picked_up(shell):
    hold = Path(os.environ["HOLD"])
    hold.touch()
    with subprocess.Popen([*FRAMEKEEP, "start", SLOW, "--out", shell.out]) as starter:
        wait_until(hold.read_text)
        starter.kill()
    hold.unlink()
    wait_until((shell.run / ADDRESS).exists)
    client.stop(shell.run)
    assert "t1 RIGHT" in shell.call("play", '{"action": "RIGHT"}')


def test_games_started_at_once_get_a_folder_each(shell, monkeypatch):
    settings, place_run = make_settings({"model": "shell"}), opening.place_run

    def overtaken(*arguments, **options):
        place = place_run(*arguments, **options)
        if not shell.run.exists():
            shell.start(HELD)
        return place

    monkeypatch.setattr(opening, "place_run", overtaken)
    assert opening.start_run(CORRIDOR, shell.out, settings).name == "run-2"


def test_stop_promises_nothing_for_a_game_that_cannot_be_rebuilt(shell):
    shell.start("py:tests.hosts.games:Unrepeatable")
    assert "cannot go on" in shell.command("stop", shell.out)


def test_stop_does_not_claim_to_have_stopped_another_kind_of_run(shell):
    with playing(CORRIDOR, shell.run):
        assert "not opened for a shell" in shell.command("stop", shell.out, status=2)


def test_start_again_resumes_and_may_raise_a_limit(shell):
    shell.start(CORRIDOR, "--max-actions", "1")
    assert "action limit" in shell.call("play", '{"plan": "RIGHT*3"}')
    assert shell.score.end_reason == "max_actions"
    assert "[t1 f0] " in shell.start(CORRIDOR)
    assert "seed was 0, not 1" in shell.start(CORRIDOR, "--seed", "1", status=2)
    assert "t2 RIGHT" in shell.call("play", '{"action": "RIGHT"}')


def test_a_failing_game_gives_one_line(shell):
    shell.start("py:tests.games:Broken")
    [line] = shell.call("play", '{"plan": "RIGHT*4"}', status=1).splitlines()
    assert "a bug in the game" in line
    assert (shell.score.end_reason, shell.score.actions) == ("environment_error", 2)


@posix_only
def test_only_the_owner_reaches_the_process_and_only_through_its_run(shell, tmp_path, monkeypatch):
    deep = tmp_path / ("deep" * 30)
    deep.mkdir()
    monkeypatch.setenv("TMPDIR", str(deep))
    shell.start(CORRIDOR)
    address = json.loads((shell.run / ADDRESS).read_text())["address"]
    assert stat.S_IMODE((shell.run / ADDRESS).stat().st_mode) == 0o600
    assert stat.S_IMODE(Path(address).parent.stat().st_mode) == 0o700
    with pytest.raises(AuthenticationError):
        Client(address, authkey=b"wrong")
    shutil.copytree(shell.run, tmp_path / "copy")
    shell.command("call", tmp_path / "copy", "play", '{"action": "RIGHT"}')
    assert "[t0 f0] " in shell.call("briefing")


def test_new_begins_another_run_and_json_tells_only_what_a_player_may_know(shell):
    with playing(GAME, shell.run, model="shell/me") as earlier:
        earlier.play(**winning_moves()[0])
    opened = json.loads(shell.start(GAME, "--new", "--player", "me", "--max-actions=1", "--json"))
    assert (opened["run"], opened["turn"], opened["done"]) == (str(shell.out / "run-2"), 0, False)
    assert opened["prompt"] in opened["text"] and opened["tools"][0]["name"] == "play"
    move = json.dumps(winning_moves()[0])
    played = json.loads(shell.command("call", opened["run"], "play", move, "--json"))
    assert (played["turn"], played["state"], played["levels_completed"]) == (1, "PLAYING", 0)
    assert (played["done"], played["end_reason"]) == (True, "max_actions")
    assert "RESET" in played["available"]
    assert "score" not in played and "prism" not in json.dumps([opened, played])
