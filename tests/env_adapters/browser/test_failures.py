"""A page that crashes or hangs is a named error, and no browser is left behind."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from framekeep.env_adapters.browser.chromium import BrowserOptions
from framekeep.env_adapters.browser.page import GamePage
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.game import Action

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in Linux's /proc")
HANGS = "<script>onkeydown = () => setTimeout(() => { for (;;); })</script>"
PRESS = Action("press_key", {"key": "a"})


def descendants(pid):
    """The id and command line of every process that `pid` started, at any depth."""
    found = {}
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, read(listing).split()):
            found |= {child: read(Path(f"/proc/{child}/cmdline")), **descendants(child)}
    return found


def read(file):
    try:
        return file.read_text()
    except OSError:
        return ""


def survivors(pids):
    """Those still running after a generous wait. A dead process has no command line."""
    deadline = time.monotonic() + 60
    while alive := [pid for pid in pids if read(Path(f"/proc/{pid}/cmdline"))]:
        if time.monotonic() > deadline:
            break
        time.sleep(0.1)
    return alive


def test_a_hung_page_is_given_up(chromium, tmp_path):
    (tmp_path / "index.html").write_text(HANGS)
    with closing(GamePage(tmp_path, BrowserOptions(), (64, 64))) as page:
        page.open("index.html", seed=0)
        page.key("a", down=True)
        page.timeout = 1
        with pytest.raises(RunStopped, match=r"hung: no answer in 1 s.*env\.timeout") as error:
            page.advance(1)
    assert error.value.reason is EndReason.ENVIRONMENT_ERROR


@needs_proc
def test_a_crashed_page_is_named_and_its_browser_closed(make, tmp_path):
    (tmp_path / "index.html").write_text("")
    before = descendants(os.getpid())
    game = make(f"web:{tmp_path}")
    game.reset(0)
    started = {pid: line for pid, line in descendants(os.getpid()).items() if pid not in before}
    for pid, line in started.items():
        if "--type=renderer" in line:
            os.kill(pid, signal.SIGKILL)
    with pytest.raises(RunStopped, match="page crashed"):
        game.step(PRESS)
    game.close()
    assert not survivors(started)


@needs_proc
def test_no_browser_outlives_a_killed_run(chromium, tmp_path):
    (tmp_path / "index.html").write_text(HANGS)
    script = f"""
from framekeep.env_adapters.browser.web import make
from framekeep.shared.game import Action
from framekeep.shared.settings import Settings
game = make({str(tmp_path)!r}, Settings())
game.reset(0)
print(flush=True)
game.step({PRESS!r})
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        time.sleep(0.3)
        started = descendants(run.pid)
        run.kill()
    assert any("--type=renderer" in line for line in started.values())
    assert not survivors(started)


def test_a_program_that_is_no_browser_is_named(make, tmp_path):
    (tmp_path / "index.html").write_text("")
    with pytest.raises(RunStopped, match=r"did not start.*env\.chromium"):
        make(f"web:{tmp_path}", chromium=sys.executable).reset(0)
