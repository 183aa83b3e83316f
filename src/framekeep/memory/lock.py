"""One writer for each run."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from framekeep.shared.errors import FramekeepError, UsageError


class RunInUse(FramekeepError):
    """Another process is writing the run."""


@contextlib.contextmanager
def write_lock(folder: Path, *, make_parents: bool = True) -> Iterator[None]:
    """Make the run's folder and hold its lock. The system frees it when the process dies.

    Without `make_parents` it raises UsageError if the folder above has gone.
    """
    lock = filelock.FileLock(folder / ".lock", blocking=False, thread_local=False)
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


def unwritable(folder: Path, error: OSError) -> UsageError:
    return UsageError(
        f"Cannot write to {folder}: {error.strerror}. Give --out a folder that you can write to."
    )
