"""Starting a worker's process. This imports little, so that a command can start one early."""

import contextlib
import json
import os
import sys
import threading
from collections.abc import Iterator

from framekeep.shared.processes import ChildProcess

_PROGRAM = """\
import json, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
sys.path[:] = json.loads(sys.argv[1])
from framekeep.shared.processes import tune_own_process
tune_own_process()
from framekeep.evaluation.sweep.workers import serve
serve()
"""

type _Inheritance = tuple[str, str, dict[str, str]]

_waiting: list[tuple[_Inheritance, ChildProcess]] = []
_lock = threading.Lock()


def start_worker(cwd: str | None = None) -> ChildProcess:
    """A new worker, or the one that was started ahead, if a new one would be just like it."""
    with _lock:
        if _waiting and _waiting[0][0] == _inheritance(cwd):
            return _waiting.pop()[1]
        _end_waiting()
    return ChildProcess([sys.executable, "-P", "-c", _PROGRAM, _search_path()], cwd=cwd)


@contextlib.contextmanager
def worker_ahead() -> Iterator[None]:
    """Let the first worker do its imports while this process does its own, and plans the sweep."""
    with contextlib.suppress(OSError):  # It is reported when a run needs a worker.
        _waiting.append((_inheritance(None), start_worker()))
    try:
        yield
    finally:
        _end_waiting()


def _end_waiting() -> None:
    if _waiting:
        _, unused = _waiting.pop()
        with unused:
            unused.end()


def _inheritance(cwd: str | None) -> _Inheritance:
    """What a worker takes from this process, where a user's code may have changed it."""
    return _search_path(), cwd or os.path.realpath(os.curdir), dict(os.environ)


def _search_path() -> str:
    return json.dumps(sys.path, default=str)
