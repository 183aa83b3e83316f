"""The installed `framekeep` command, in this process or in one of its own."""

import contextlib
import io
import json
import signal
import subprocess
import sys
from importlib.metadata import entry_points
from typing import NamedTuple
from unittest import mock

FRAMEKEEP = [sys.executable, "-m", "framekeep"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def command(*words):
    """Run it in this process, which saves the time of its imports."""
    main = entry_points(group="console_scripts")["framekeep"].load()
    out, err, status = io.StringIO(), io.StringIO(), 0
    handler = signal.getsignal(signal.SIGTERM)
    with (
        mock.patch.object(sys, "argv", ["framekeep", *map(str, words)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
        finally:
            signal.signal(signal.SIGTERM, handler)
    return Result(status, out.getvalue(), err.getvalue())


def process(*words, **options):
    """Run it in a process of its own."""
    line = [*FRAMEKEEP, *map(str, words)]
    done = subprocess.run(line, input="", capture_output=True, text=True, timeout=120, **options)
    return Result(done.returncode, done.stdout, done.stderr)
