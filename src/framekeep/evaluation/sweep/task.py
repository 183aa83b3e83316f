"""One run as it is handed to whoever plays it, and what comes back."""

import contextlib
import traceback
from dataclasses import dataclass
from pathlib import Path

from framekeep.agent.runner import play_run
from framekeep.evaluation.review.diagnosis import store_diagnosis
from framekeep.evaluation.sweep.folders import wait_until_free
from framekeep.evaluation.sweep.progress import Watcher
from framekeep.evaluation.sweep.throttle import SiblingRuns, SweepThrottle
from framekeep.shared.errors import EndReason, FramekeepError, RunStopped, UsageError
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings

CRASH_LOG = "crash.txt"
_HANDOVER_SECONDS = 10
"""How long the last holder of a run, whose supervisor was killed, may need to let go."""


@dataclass(frozen=True)
class Task:
    env: str
    folder: Path
    settings: Settings
    neighbours: SiblingRuns
    hang_seconds: float


@dataclass(frozen=True)
class RunFailure:
    """Why a run did not end by its game or its own limits."""

    reason: EndReason | None
    """None where the run was refused, and its record left as it was."""
    message: str
    wrong_call: bool = False


def play_task(task: Task, watcher: Watcher) -> RunFailure | None:
    """Play the run in this process. Only an interruption is raised."""
    gate = SweepThrottle(task.folder, task.neighbours, watcher)
    try:
        gate.check()
        wait_until_free(task.folder, _HANDOVER_SECONDS)
        play_run(task.env, task.folder, task.settings, gate)
        store_diagnosis(task.folder)
    except RunStopped as stop:
        return RunFailure(stop.reason, without_secrets(str(stop)))
    except FramekeepError as error:
        return RunFailure(None, without_secrets(str(error)), isinstance(error, UsageError))
    except Exception as error:
        return _crash(task.folder, error)
    return None


def _crash(folder: Path, error: Exception) -> RunFailure:
    message = without_secrets(f"{error!r:.300}")
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        details = without_secrets("".join(traceback.format_exception(error)))
        (folder / CRASH_LOG).write_text(details, encoding="utf-8", errors="replace")
        message += f". The traceback is in {folder / CRASH_LOG}."
    return RunFailure(EndReason.CRASHED, message)
