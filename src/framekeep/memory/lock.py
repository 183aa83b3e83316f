"""One writer for each run."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

import filelock

from framekeep.shared.errors import FramekeepError, UsageError

_LOCK = ".lock"
_WAIT_SECONDS = 0.25
"""How long a writer waits, as `is_locked` takes the lock for a moment."""
_asking = threading.Lock()
"""Or one of the viewer's threads would take another's moment for a writer."""


class RunInUse(FramekeepError):
    """Another process is writing the run."""


@contextlib.contextmanager
def write_lock(
    folder: Path, *, make_parents: bool = True, wait: float = _WAIT_SECONDS
) -> Iterator[None]:
    """Make the run's folder and hold its lock. The system frees it when the process dies.

    It raises RunInUse if another holds it for longer than `wait` seconds.
    Without `make_parents` it raises UsageError if the folder above has gone.
    """
    lock = filelock.FileLock(folder / _LOCK, timeout=wait, thread_local=False)
    try:
        folder.mkdir(parents=make_parents, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise RunInUse(
            f"Another process is playing {folder}. Stop it first, or use another --out."
        ) from None
    except OSError as error:
        raise unwritable(folder, error) from error
    try:
        yield
    finally:
        lock.release()


def is_locked(folder: Path) -> bool | None:
    """Whether a process holds the run. None if that cannot be told, as in a read-only folder."""
    if not (folder / _LOCK).exists():
        return False
    try:
        with _asking, filelock.FileLock(folder / _LOCK, blocking=False):
            return False
    except filelock.Timeout:
        return True
    except OSError:
        return None


def unwritable(folder: Path, error: OSError) -> UsageError:
    return UsageError(
        f"Cannot write to {folder}: {error.strerror}. Give --out a folder that you can write to."
    )
