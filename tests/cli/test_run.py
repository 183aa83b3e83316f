"""`framekeep run` as a user meets it."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from framekeep import UsageError, open_run
from framekeep.evaluation.sweep.folders import wait_until_free
from framekeep.memory.record import Record
from tests.evaluation.sweeps import (
    command,
    ends,
    game,
    invoke,
    replay_of,
    started,
    wait_for,
    walk_right,
)
from tests.games import CORRIDOR
from tests.models.server import KEY, Answer, Call, Failure, Server

posix = pytest.mark.skipif(os.name == "nt", reason="it needs POSIX signals or terminals")


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("GAME_NOTES", str(tmp_path))


def test_with_no_game_or_model_it_plays_the_baseline_and_says_so(tmp_path):
    done = command("run", "--max-actions", 30, cwd=tmp_path)
    [out] = (tmp_path / "runs").iterdir()
    assert done.returncode == 0 and len(list(out.glob("demo-*/run.sqlite"))) == 3
    for words in ("model-free baseline", "shortest solution", "run demo:all --model anthropic/"):
        assert words in done.stdout
    assert "[3/3] demo-fireflies: max_actions, levels 0/5, actions 30" in done.stderr
    assert "RHAE" not in done.stdout and "\x1b" not in done.stdout + done.stderr


def test_json_and_events_hold_nothing_else(tmp_path):
    out, log = tmp_path / "out", tmp_path / "events.jsonl"
    line = ["run", game("Prints"), "--model", walk_right(tmp_path), "--out", out, "--json"]
    first = command(*line, "--events", log, "--max-actions", 4)
    assert (first.returncode, ends(json.loads(first.stdout))) == (0, ["max_actions"])
    assert "a game's chatter" in first.stderr
    assert invoke(*line, "--events", log).stdout == invoke("score", out, "--json").stdout
    assert log.read_text() == invoke("events", out).stdout
    turns = invoke("events", out, "--kind", "turn").stdout.splitlines()
    assert [json.loads(turn)["turn"] for turn in turns] == list(range(12))
    with pytest.raises(UsageError, match="Did you mean retry"):
        invoke("events", out, "--kind", "retries")


def test_a_failure_shows_its_retries_and_prints_the_command_that_goes_on(tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT_API_KEY", KEY)
    right = Answer(calls=[Call("play", {"action": "RIGHT"})])
    with Server([Failure("server"), right, Failure("quota"), right]) as server:
        player = ["--model", "chat/local model", "--base-url", server.url("chat")]
        failed = command(
            "run", CORRIDOR, *player, "--max-actions=2", "--set=retry_seconds=0", cwd=tmp_path
        )
        assert failed.returncode == 1 and "Counted as zero (quota)" in failed.stdout
        assert "cost unknown, retries 1" in failed.stderr and "cost unknown" in failed.stdout
        program, *again = shlex.split(failed.stderr.partition("To go on: ")[2])
        monkeypatch.chdir(tmp_path)
        assert (program, invoke(*again).exit_code) == ("framekeep", 0)
    with open_run(tmp_path / "runs") as run:
        assert len(run.turns) == 3


def test_the_command_that_goes_on_holds_no_key(tmp_path, monkeypatch):
    secret = "hunter2hunter2hunter2"
    with Server([], key=None) as server:
        line = ["run", game("CannotStart"), "--out", str(tmp_path), "--model", "chat/m"]
        line += ["--base-url", f"{server.url('chat')}/{secret}", "--set", "max_tokens=500"]
        line += ["--set", f"request.api_key={secret}", f"--set=request.password={secret}"]
        line += ["--set", f'request.extra={{"Authorization": "Bearer {secret}", "a": 1}}']
        line += ["--set", f'headers={{"X-Team": "{secret}"}}']
        line += ["--set", "request.auth_token=4242424242", "--set", f"request.note=sk-{secret}"]
        monkeypatch.setattr(sys, "argv", ["framekeep", *line])
        said = invoke(*line).stderr.partition("To go on: ")[2]
    assert secret not in said and "4242" not in said
    kept = {"max_tokens=500", "request.api_key=[hidden]", "--set=request.password=[hidden]"}
    assert kept < set(shlex.split(said, comments=True)) and '"a": 1' in said


@posix
@pytest.mark.parametrize("kind", ["csv", "html"])
def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path, kind):
    """The short report is still in Python's buffer when the command ends."""
    invoke("run", CORRIDOR, "--max-actions", 0, "--out", tmp_path)
    with started("report", tmp_path, "--format", kind) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 1)


def test_a_wrong_call_is_one_line_and_status_2(tmp_path):
    done = command("run", "demo:nope", cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert not list(tmp_path.iterdir())


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_stops_every_worker(tmp_path, name):
    out = tmp_path / "my runs"
    line = ["run", game("Hangs"), game("AlsoHangs"), CORRIDOR, "--jobs", "2", "--out", str(out)]
    line += ["--model", walk_right(tmp_path)]
    with started(*line) as process:
        wait_for(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
        process.send_signal(getattr(signal, name))
        # The workers share this pipe, so it closes only when all have gone.
        _, errors = process.communicate(timeout=30)
    if name != "SIGKILL":
        assert process.returncode == 130 and "Traceback" not in errors
        assert errors.count(": stopped, actions 2\n") == 2
        assert shlex.split(errors.partition("To go on: ")[2]) == ["framekeep", *line]
    folders = [database.parent for database in out.glob("*/run.sqlite")]
    assert len(folders) == 2
    for folder in folders:
        wait_until_free(folder, 0)
        with Record(folder) as record:
            assert (record.end_reason, record.last_turn) == ("interrupted", 2)


@posix
def test_a_terminal_gets_a_live_table(tmp_path):
    import pty

    ours, theirs = pty.openpty()
    line = ["run", game("Hangs"), "--model", walk_right(tmp_path), "--out", tmp_path / "out"]
    environment = os.environ | {
        "TERM": "xterm",
        "COLUMNS": "120",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    with subprocess.Popen(
        [sys.executable, "-m", "framekeep", *line], stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        shown = b""
        while b"Hangs " not in shown:
            shown += os.read(ours, 65536)
        process.terminate()
        while b"To go on" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    assert all(column in shown for column in (b"context", b"retries", b"0 of 1 run done"))


def test_a_file_sets_the_sweep_with_paths_relative_to_itself(tmp_path):
    replay_of(tmp_path / "traces")
    (tmp_path / "guide.md").write_bytes(b"\xef\xbb\xbfMirrors turn.\r\n")
    config = tmp_path / "sweep.toml"
    config.write_bytes(
        b'\xef\xbb\xbfenvs = ["demo:prism"]\r\nmodels = ["replay/traces"]\r\nout = "out"\r\n'
        b'presets = ["default", "paper"]\r\nrepeats = 3\r\nguide_file = "guide.md"\r\n'
        b"[price]\r\ninput = 1\r\noutput = 2\r\n"
    )
    listed = json.loads(invoke("run", "--config", config, "--dry-run", "--json").stdout)
    assert [run["state"] for run in listed["runs"]] == ["new"] * 6
    assert not (tmp_path / "out").exists()

    flags = ["--config", config, "--preset", "paper", "--repeats", 1, "--set", "price.input=5"]
    assert "Marked: given a guide." in invoke("run", *flags).stdout
    with open_run(tmp_path / "out") as run:
        assert (run.guide, run.settings["preset"]) == ("Mirrors turn.\n", "paper")
        assert (run.settings["price"]["input"], run.settings["price"]["output"]) == (5, 2)
    assert "(1 finished already)" in invoke("run", *flags, "--dry-run").stdout


def test_a_command_that_plays_one_run_reads_the_file_in_the_same_way(tmp_path):
    invoke("run", "demo:prism", "--max-actions", 1, "--out", tmp_path / "parent")
    replay_of(tmp_path / "traces")
    (tmp_path / "guide.md").write_text("Mirrors turn.")
    config = tmp_path / "one.toml"
    config.write_text('model = "replay/traces"\nguide_file = "guide.md"')
    line = ["fork", tmp_path / "parent", "--turn", 0, "--out", tmp_path / "fork"]
    assert "given a guide" in invoke(*line, "--config", config).stdout
    config.write_text("max_total_cost = 5")
    with pytest.raises(UsageError, match="only `framekeep run` takes max_total_cost"):
        invoke(*line, "--config", config)


def test_the_events_of_a_run_that_begins_again_are_all_logged(tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT_API_KEY", KEY)
    out, log = tmp_path / "out", tmp_path / "events.jsonl"
    with Server([Failure("no_model"), Answer(calls=[Call("play", {"action": "RIGHT"})])]) as server:
        line = ["run", CORRIDOR, "--base-url", server.url("chat"), "--max-actions=1", "--out", out]
        assert invoke(*line, "--model", "chat/typo").exit_code == 1
        assert invoke(*line, "--model", "chat/right", "--events", log).exit_code == 0
    assert log.read_text() == invoke("events", out).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_action = 5", r"sweep.toml: Unknown setting 'max_action'. Did you mean max_actions\?"),
        ('model = "a"\nmodels = ["b"]', "sets model twice"),
        ('env = ["demo:all"]', "envs"),
        ('repeats = "many"', "repeats = 'many'"),
        ('prompt_file = "absent.txt"', "Cannot read .*absent.txt"),
        ("envs = [", "not valid TOML"),
        pytest.param("envs = " + "[" * 5000, "not valid TOML", id="deep"),
        ('prompt = "sweep.toml"', "write prompt_file"),
        ('guide_file = "~nobody-here/guide.md"', "Cannot read"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, message):
    (tmp_path / "sweep.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        invoke("run", "--config", tmp_path / "sweep.toml", "--dry-run")
