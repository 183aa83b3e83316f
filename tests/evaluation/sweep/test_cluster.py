"""A real Dask scheduler and workers on loopback. test_namespaces.py parts their networks too."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import framekeep
from framekeep.evaluation.sweep.cluster import channel, slot
from framekeep.evaluation.verify import verify_run
from framekeep.memory.record import Record
from framekeep.memory.schema import ReplyEvent, StartEvent
from tests.evaluation.sweeps import (
    ROOT,
    contents,
    ends,
    figures,
    game,
    is_running,
    progress_of,
    started,
    wait_for,
    walk_right,
)
from tests.games import CORRIDOR
from tests.models.server import KEY, Answer, Call, Server

distributed = pytest.importorskip("distributed", reason="install the cluster extra")

RIGHT = Answer(calls=[Call("play", {"action": "RIGHT"})])
UNSHARE = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("GAME_NOTES", str(tmp_path))


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        processes=False,
    )


@contextlib.contextmanager
def worker_without(hidden, scheduler, disk):
    """A Dask worker in a mount namespace, where an empty, read-only disk covers `hidden`."""
    script = 'mount -t tmpfs -o ro none "$0" && exec "$@"'
    line = [*UNSHARE, "sh", "-c", script, hidden, sys.executable, "-m", "dask", "worker", scheduler]
    line += ["--nthreads=1", "--no-nanny", f"--local-directory={disk}", "--host=127.0.0.1"]
    line += ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with subprocess.Popen(line, cwd=ROOT) as process:
        try:
            yield process
        finally:
            process.kill()


def test_workers_that_cannot_see_out_fill_it_live_though_one_is_killed(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs Linux with `unshare`, and leave to make user namespaces")
    hidden, envs = tmp_path / "command", [game("HangsOnce"), CORRIDOR, game("Prints")]
    hidden.mkdir()
    settings = {"model": walk_right(tmp_path), "guide": "Go right."}
    with ThreadPoolExecutor() as background, contextlib.ExitStack() as stack:
        address = stack.enter_context(local_cluster(0)).scheduler_address
        workers = [
            stack.enter_context(worker_without(hidden, address, tmp_path / name)) for name in "ab"
        ]
        sweep = background.submit(
            framekeep.run, envs, out=hidden / "out", scheduler=address, **settings
        )
        wait_for((tmp_path / "parent").exists, seconds=300)
        [live] = wait_for(lambda: list(hidden.glob("out/*HangsOnce*/run.sqlite")))
        wait_for(lambda: progress_of(live.parent).actions == 2)
        doomed = int((tmp_path / "parent").read_text())
        assert doomed in [worker.pid for worker in workers]
        assert not list(Path(f"/proc/{doomed}/root{hidden}").iterdir())
        os.kill(doomed, signal.SIGKILL)
        result = sweep.result(timeout=300)

    with Record(live.parent) as record:
        assert (record.count(StartEvent), record.count(ReplyEvent)) == (2, 11)
    assert verify_run(live.parent).ok and (live.parent / "GUIDE.md").read_text() == "Go right."
    assert figures(result) == figures(framekeep.run(envs, out=tmp_path / "here", **settings))


def test_a_worker_stops_playing_when_the_command_is_killed(tmp_path):
    with local_cluster(1) as cluster:
        line = ["run", game("Hangs"), "--model", walk_right(tmp_path), "--out", tmp_path / "out"]
        with started(*line, "--scheduler", cluster.scheduler_address):
            [player] = wait_for(lambda: list(tmp_path.glob("*.pid")), seconds=300)
        wait_for(lambda: not is_running(int(player.stem)))


def test_a_silent_workers_run_goes_on_elsewhere_within_the_dollar_limit(tmp_path, monkeypatch):
    """The first worker is cut off as its third reply arrives, and returns when all is over."""
    monkeypatch.setenv("CHAT_API_KEY", KEY)
    monkeypatch.setattr(channel, "_PIECE_BYTES", 5000)
    monkeypatch.setattr(slot, "_HEARTBEAT_SECONDS", 0.5)
    monkeypatch.setattr(slot, "check", lambda *_: None)  # It would start four more processes.
    back, returned, cut_off = threading.Event(), threading.Event(), []
    send = channel.Channel.send

    def send_unless_cut_off(self, message):
        if isinstance(message, channel.Update) and len(server.seen) == 3 and not cut_off:
            cut_off.append(message)
            monkeypatch.setattr(channel, "LOST_SECONDS", 0)
            wait_for(lambda: self._incoming.qsize())  # The command has closed the channel.
            monkeypatch.setattr(channel, "LOST_SECONDS", 60)
            back.wait()
            # Its task is cancelled by now, which would end any send that is slow.
            self._give_up = lambda: False
            send(self, message)
            returned.set()
        else:
            send(self, message)

    monkeypatch.setattr(channel.Channel, "send", send_unless_cut_off)
    with local_cluster(2) as cluster, Server(lambda seen: RIGHT) as server:
        settings = {"model": "chat/m", "base_url": server.url("chat"), "out": tmp_path / "out"}
        settings |= {"price": {"input": 100, "output": 100}, "scheduler": cluster.scheduler_address}
        try:
            [first] = framekeep.run(CORRIDOR, **settings)["runs"]
            before = contents(tmp_path / "out")
        finally:
            back.set()
        wait_for(returned.is_set)
        wait_for(lambda: not any(w.state.executing_count for w in cluster.workers.values()))
        assert contents(tmp_path / "out") == before
        assert (first["end_reason"], first["actions"], len(server.seen)) == ("win", 11, 12)

        # The new repeats follow the first run's wording, which they cannot read from its folder.
        limit = 1.5 * first["usage"]["cost"]
        result = framekeep.run(CORRIDOR, repeats=3, max_total_cost=limit, **settings)
        [group] = result["groups"]
        assert "win" not in ends(result)[1:] and "max_total_cost" in ends(result)
        assert limit <= group["usage"]["cost"] < limit + 3 * server.seen[-1].tokens * 100 / 1e6


def test_a_worker_that_lacks_something_is_named_before_anything_is_spent(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    check = slot.check

    def check_without_the_key(*arguments):
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        return check(*arguments)

    with local_cluster(1) as cluster, Server([]) as server:
        settings = {"model": "anthropic/claude-opus-5-6", "base_url": server.url("anthropic")}
        settings |= {"out": tmp_path / "out", "scheduler": cluster.scheduler_address}
        monkeypatch.setattr(slot, "check", lambda _, pickled: check("0.0.1", pickled))
        with pytest.raises(framekeep.UsageError, match=r"worker at tcp.* the command 0\.0\.1"):
            framekeep.run(CORRIDOR, **settings)
        monkeypatch.setattr(slot, "check", check_without_the_key)
        with pytest.raises(framekeep.UsageError, match=r"worker at tcp.*ANTHROPIC_API_KEY"):
            framekeep.run(CORRIDOR, **settings)
    assert not server.seen and not (tmp_path / "out").exists()
