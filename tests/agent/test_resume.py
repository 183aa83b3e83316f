import contextlib
import hashlib
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

from framekeep import FramekeepError, UsageError
from framekeep.agent.lifecycle.open import needs_playing
from framekeep.agent.presets import make_settings
from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import (
    CallEvent,
    EndEvent,
    HandoffEvent,
    MessageEvent,
    ReplyEvent,
    StartEvent,
)
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import Reply
from framekeep.shared.model import Fault, ModelFault
from tests import games
from tests.agent import crashing_player
from tests.games import CORRIDOR
from tests.players import Scripted, calling, playing, run_loop

KILLS = int(os.environ.get("FRAMEKEEP_KILLS", 12))


def everything(folder):
    """Frames, actions, notes and the whole conversation."""
    with Record(folder) as record:
        kinds = [MessageEvent, ReplyEvent, CallEvent, HandoffEvent]
        return {
            "turns": [
                (t.action, t.state, hashlib.sha256(b"".join(record.frames(t.number))).digest())
                for t in record.turns()
            ],
            "notes": record.note_versions(),
            "files": [(folder / name).read_text() for name in ("GUIDE.md", "WORKING.md")],
            "events": [(event.turn, event.stored()) for event in record.events(*kinds)],
            "end": record.end_reason,
        }


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    crashing_player.play(folder)
    with Record(folder) as record:
        assert record.end_reason == EndReason.WIN
        assert record.count(HandoffEvent) >= 3
    return everything(folder)


def test_a_run_cut_before_any_write_ends_as_one_never_cut(tmp_path, undisturbed, monkeypatch):
    """Each process gets one write further than the one before, so every gap between two is hit."""
    allowed, cuts = 0, 0

    def cutting(write):
        def wrapper(self, *args, **kwargs):
            nonlocal allowed
            counted = args[0] is not None and not isinstance(args[0], StartEvent | EndEvent)
            if counted and not self._db.in_transaction:
                if not allowed:
                    raise KeyboardInterrupt
                allowed -= 1
            return write(self, *args, **kwargs)

        return wrapper

    for name in ("add_event", "add_reply"):
        monkeypatch.setattr(Recorder, name, cutting(getattr(Recorder, name)))
    monkeypatch.setattr(Recorder, "announce", cutting(Recorder.announce))
    while cuts < 500:
        allowed = 1
        try:
            crashing_player.play(tmp_path)
            break
        except KeyboardInterrupt:
            cuts += 1
    assert cuts > len(crashing_player.MOVES)
    assert everything(tmp_path) == undisturbed


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_a_run_killed_at_random_moments_ends_as_one_never_killed(tmp_path, undisturbed):
    """FRAMEKEEP_KILLS sets the number of kills."""
    rng, kills = random.Random(5), 0
    command = [sys.executable, "-m", crashing_player.__name__]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as starter:

        def play(folder, seconds=None):
            print(folder, file=starter.stdin)
            pid, began = int(starter.stdout.readline()), time.monotonic()
            if seconds is not None:
                time.sleep(seconds)
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return int(starter.stdout.readline()), time.monotonic() - began

        _, whole = play(tmp_path / "timing")
        while kills < KILLS:
            folder = tmp_path / f"after-{kills}-{rng.random()}"
            for _ in range(6):
                status, _ = play(folder, rng.uniform(0, whole / 2))
                assert status in (0, -signal.SIGKILL)
                kills += status != 0
            assert play(folder)[0] == 0
            assert everything(folder) == undisturbed


def test_a_raised_limit_lets_the_run_go_on_in_the_same_conversation(tmp_path):
    model = Scripted(lambda request: calling("play", plan="RIGHT*4"))
    assert run_loop(CORRIDOR, tmp_path, model, max_actions=6).end_reason == EndReason.MAX_ACTIONS
    with Record(tmp_path) as record:
        name = record.header.env
    assert not needs_playing(name, tmp_path, make_settings({"max_actions": 6, "retries": 1}))
    assert needs_playing(name, tmp_path, make_settings({"max_actions": 50}))
    assert run_loop(CORRIDOR, tmp_path, model, max_actions=50).end_reason == EndReason.WIN
    assert [len(request.messages) for request in model.requests] == [1, 3, 5, 7]
    assert not needs_playing(name, tmp_path, make_settings({"max_actions": 99}))


def test_a_game_that_keeps_failing_on_an_action_does_not_block_the_run(tmp_path):
    model = Scripted(lambda request: calling("play", plan="RIGHT*5"))
    for _ in range(2):
        record = run_loop("py:tests.games:Broken", tmp_path, model)
        assert (record.end_reason, len(model.requests)) == (EndReason.ENVIRONMENT_ERROR, 1)
    run_loop("py:tests.games:Broken", tmp_path, model)
    assert "the game fails on RIGHT here" in model.requests[1].messages[-1].results[0].text


def test_a_run_cut_off_by_truncation_goes_on_with_more_room(tmp_path):
    record = run_loop(CORRIDOR, tmp_path, Scripted(lambda request: Reply(stop="truncated")))
    assert "Raise max_output_tokens" in record.last_event(EndEvent).message
    assert needs_playing(record.header.env, tmp_path, make_settings({"max_output_tokens": 9}))
    model = Scripted(lambda request: calling("play", plan="RIGHT*11"))
    assert run_loop(CORRIDOR, tmp_path, model, max_output_tokens=9).end_reason == EndReason.WIN


def test_a_run_that_failed_before_its_first_reply_begins_again_with_any_settings(tmp_path):
    def reject(request):
        raise ModelFault(Fault.REJECTED, "no such model")

    run_loop(CORRIDOR, tmp_path, Scripted(reject), model="chat/typo").close()
    with playing(CORRIDOR, tmp_path, model="chat/right") as player:
        assert player.record.header.settings["model"] == "chat/right"


@pytest.fixture
def begun(tmp_path):
    with playing(CORRIDOR, tmp_path) as player:
        player.play(plan="RIGHT*3")
    return tmp_path


def refused(folder, error, says, **values):
    before = files(folder)
    with pytest.raises(error, match=says), playing(CORRIDOR, folder, **values):
        pass
    assert files(folder) == before


@pytest.mark.parametrize(
    ("values", "says"),
    [
        ({"model": "chat/x"}, "model was 'explorer', not 'chat/x'"),
        ({"preset": "paper"}, "preset was 'default', not 'paper'"),
        ({"seed": 1}, "seed was 0, not 1"),
    ],
)
def test_other_settings_are_refused_by_name(begun, values, says):
    refused(begun, UsageError, says, **values)


def test_a_game_that_plays_differently_is_refused_and_nothing_is_written(begun, monkeypatch):
    monkeypatch.setattr(games.Corridor, "length", 3)
    refused(begun, FramekeepError, "turn 2: state is PLAYING in the record and WIN now")


def test_a_game_that_cannot_be_rebuilt_says_so(tmp_path):
    with playing("py:tests.games:Noise", tmp_path) as player:
        player.play(action="CLICK", x=1, y=1)
    with pytest.raises(FramekeepError, match="cannot be rebuilt"):
        playing("py:tests.games:Noise", tmp_path).__enter__()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data.replace(b'{"name":"play","arguments"', b'{"name";"play","arguments"'),
        lambda data: data.replace(b'"label":"RIGHT"', b'"label":"RI\xffHT"'),
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * 16384 + data[8192 + 16384 :],
    ],
)
def test_a_damaged_database_is_left_untouched(begun, damage):
    (begun / DATABASE).write_bytes(damage((begun / DATABASE).read_bytes()))
    refused(begun, FramekeepError, "damaged")


def test_two_processes_cannot_write_one_run(tmp_path):
    code = "import sys, pathlib, tests.players as p, tests.games as g\n"
    code += "p.playing(g.CORRIDOR, pathlib.Path(sys.argv[1])).__enter__()"
    with playing(CORRIDOR, tmp_path):
        second = subprocess.run(
            [sys.executable, "-c", code, tmp_path], capture_output=True, text=True
        )
    assert "Another process is playing" in second.stderr


def test_a_full_disk_stops_the_run_and_it_goes_on_afterwards(tmp_path):
    with (
        pytest.raises(RunStopped, match="Free some disk") as stop,
        playing(CORRIDOR, tmp_path) as player,
    ):
        [(pages,)] = player.record._query("PRAGMA page_count")
        player.record._query(f"PRAGMA max_page_count = {pages}")
        player.play(plan="(RIGHT LEFT)*100")
    assert stop.value.reason == EndReason.DISK_FULL
    assert isinstance(stop.value.__cause__, sqlite3.OperationalError)
    with playing(CORRIDOR, tmp_path) as player:
        assert 0 < player.record.last_turn < 200
        assert player.play(action="RIGHT").ok


def test_no_key_is_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-1234")
    values = {
        "base_url": "http://me:hunter22@127.0.0.1/v1/hunter22hunter22hunter22?code=hunter22",
        "request": {"user": "sk-secret-1234"},
    }
    for _ in range(2):
        with playing(CORRIDOR, tmp_path, **values):
            pass
    stored = b"".join(files(tmp_path).values())
    assert b"127.0.0.1/v1" in stored
    assert b"hunter22" not in stored and b"sk-secret" not in stored
