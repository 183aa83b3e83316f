"""The public games' traces on two Dask workers that share neither a network nor --out."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid

import numpy as np
import pytest

import framekeep
from framekeep.memory.record import Record
from framekeep.memory.schema import StartEvent
from tests.evaluation.sweeps import ROOT, figures, progress_of

pytest.importorskip("distributed", reason="install the cluster extra")
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("ip"),
    reason="network namespaces need Linux, root and iproute2",
)

SCHEDULER = "tcp://10.0.0.1:8786"
DASK = [sys.executable, "-m", "dask"]


class Host:
    """A network namespace, and the processes in it."""

    def __init__(self, stack, logs):
        self.name, self._stack = f"framekeep-{uuid.uuid4().hex[:8]}", stack
        self._log = stack.enter_context((logs / f"{self.name}.log").open("w"))
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        stack.callback(subprocess.run, ["ip", "netns", "delete", self.name], check=True)
        self.ip("link set lo up")

    def ip(self, words):
        subprocess.run(["ip", "-n", self.name, *words.split()], check=True)

    def start(self, *command, stdout=None):
        line = ["ip", "netns", "exec", self.name, *map(str, command)]
        options = {"stdout": stdout or self._log, "stderr": self._log, "start_new_session": True}
        process = self._stack.enter_context(subprocess.Popen(line, cwd=ROOT, **options))
        self._stack.callback(kill, process)
        return process


def kill(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)


def start_worker(host, hub, number, hidden, disk):
    """`ip netns exec` gives it a mount namespace too, where an empty disk covers `hidden`."""
    hub.ip(f"link add port{number} type veth peer name eth0 netns {host.name}")
    hub.ip(f"link set port{number} master switch up")
    host.ip(f"address add 10.0.0.{number}/24 dev eth0")
    host.ip("link set eth0 up")
    script = 'mount -t tmpfs -o ro none "$1" && mount -t tmpfs none "$2" && shift 2 && '
    script += 'while :; do "$@"; done'  # Dask ends a worker that has lost its scheduler.
    worker = [*DASK, "worker", SCHEDULER, "--nthreads=1", "--no-dashboard"]
    return host.start("sh", "-c", script, "sh", hidden, disk, *worker, f"--local-directory={disk}")


def until(condition):
    deadline = time.monotonic() + 900
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def starts(folder):
    with Record(folder) as record:
        return record.count(StartEvent)


def test_the_traces_are_exact_with_one_worker_killed_and_one_cut_off(
    tmp_path, arc_games, reference_data
):
    hidden, disk = tmp_path / "command", tmp_path / "disk"
    hidden.mkdir(), disk.mkdir()
    out, model = hidden / "out", f"replay/{reference_data / 'traces'}"

    def midway(begun):
        """Whether so many runs have begun, and the newest is being played."""
        runs = sorted(out.glob("*/run.sqlite"), key=lambda path: path.parent.name)
        now = progress_of(runs[-1].parent) if len(runs) >= begun else None
        return now and now.actions > 20 and now.last_event.kind != "end"

    with contextlib.ExitStack() as stack:
        hub, doomed, remote = (Host(stack, tmp_path) for _ in range(3))
        hub.ip("link add switch type bridge")
        hub.ip("address add 10.0.0.1/24 dev switch")
        hub.ip("link set switch up")
        hub.start(*DASK, "scheduler", "--host=10.0.0.1", "--no-dashboard")
        first = start_worker(doomed, hub, 2, hidden, disk)
        start_worker(remote, hub, 3, hidden, disk)
        line = ["run", "arc:all", "--games-dir", arc_games, "--model", model, "--out", out]
        line += ["--scheduler", SCHEDULER, "--json"]
        printed = stack.enter_context((tmp_path / "scores.json").open("w"))
        sweep = hub.start(sys.executable, "-m", "framekeep", *line, stdout=printed)

        # The cut lasts until the other worker has taken a run over.
        until(lambda: midway(3))
        hub.ip("link set port3 down")
        until(lambda: any(starts(run.parent) > 1 for run in out.glob("*/run.sqlite")))
        hub.ip("link set port3 up")
        begun = len(list(out.glob("*/run.sqlite")))
        until(lambda: midway(begun + 2))
        kill(first)
        assert sweep.wait(timeout=1500) == 0

    on_cluster = json.loads((tmp_path / "scores.json").read_text())
    here = framekeep.run("arc:all", games_dir=arc_games, model=model, out=tmp_path / "here")
    assert len(here["runs"]) == 25 and figures(on_cluster) == figures(here)
    assert sum(starts(tmp_path / run["path"]) for run in on_cluster["runs"]) >= 26
    for theirs, ours in zip(on_cluster["runs"], here["runs"], strict=True):
        with framekeep.open_run(theirs["path"]) as one, framekeep.open_run(ours["path"]) as other:
            pairs = zip(one.all_frames(), other.all_frames(), strict=True)
            assert all(np.array_equal(*pair) for pair in pairs)
