"""Owning a child process."""

import sys

import pytest

from framekeep.shared.processes import ChildProcess, read_in_background

WITH_GRANDCHILD = """
import subprocess, sys, time
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
print("ready", flush=True)
time.sleep(120)
"""


@pytest.mark.parametrize("term_seconds", [0, 30])
def test_what_a_child_started_ends_with_it(term_seconds):
    with ChildProcess([sys.executable, "-c", WITH_GRANDCHILD]) as child:
        lines = read_in_background(child.stdout)
        assert lines.get(timeout=60).strip() == b"ready"
        child.end(term_seconds=term_seconds)
        # The output closes only when the grandchild, which shares it, is gone too.
        assert lines.get(timeout=60) is None


def test_a_child_that_exits_within_its_grace_is_not_killed():
    with ChildProcess([sys.executable, "-c", "import sys; sys.stdin.read()"]) as child:
        child.close_input()
        child.end(grace=60)
    assert child.returncode == 0
