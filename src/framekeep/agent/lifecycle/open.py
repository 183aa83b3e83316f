"""Opening a run to play it: new or resumed, locked, and with its end recorded whatever happens."""

import contextlib
import errno
import importlib.metadata
import platform
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from framekeep.agent.context.ask import Throttle
from framekeep.agent.controller import Controller
from framekeep.agent.game import checked, reset_game, spec_of
from framekeep.agent.lifecycle import resume
from framekeep.agent.lifecycle.rebuild import opened
from framekeep.agent.lifecycle.recorded import as_recorded, continuing
from framekeep.agent.play.actions import LabelledAction
from framekeep.agent.toolset import check_tools
from framekeep.env_adapters.protocol import Environment, Remote
from framekeep.env_adapters.realtime import RealTime
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import write_lock
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import EndEvent, Header, Mark, ReplyEvent, StartEvent
from framekeep.notes.notebook import GUIDE, Notebook
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.model import Model
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import CONTEXT, Settings, settings_of_kind

_PACKAGES = ("framekeep", "arc-agi", "arcengine", "numpy", "pillow", "anthropic", "openai")


def needs_playing(env: str, folder: Path, settings: Settings) -> bool:
    """False for a finished run. Raises UsageError if `folder` holds a different one."""
    if not _holds_run(folder):
        return True
    with Record(folder) as record:
        return not resume.is_finished(record, resume.changed_settings(record, env, settings))


@contextlib.contextmanager
def open_session(
    env: str,
    folder: Path,
    settings: Settings,
    *,
    marks: Sequence[Mark] = (),
    model: Model | None = None,
    throttle: Throttle | None = None,
    make_parents: bool = True,
) -> Iterator[Controller]:
    """The controller of the run in `folder`, which is begun if there is none.

    When the block ends, the run's end is recorded: the reason of a RunStopped (which is raised
    on), else the controller's, else `interrupted`.
    """
    check_tools(settings)
    with (
        _disk_errors(),
        write_lock(folder, make_parents=make_parents),
        contextlib.ExitStack() as stack,
    ):
        changed, landed = {}, None
        if _holds_run(folder):
            with Record(folder) as record:
                record.warn_of_missing_log()
                record.check()
                changed = resume.changed_settings(record, env, settings)
                settings = continuing(settings, record.header.settings)
                environment: Environment = resume.EndedEnvironment(record.header.spec)
                if record.latest.available:
                    environment = stack.enter_context(opened(env, settings))
                    landed = resume.restore_game(environment, record, settings.seed)
        else:
            environment = stack.enter_context(opened(env, settings))
            _begin(environment, env, folder, settings, marks)
        recorder = stack.enter_context(Recorder.open(folder))
        controller = Controller(environment, recorder, settings, model, throttle)
        _take_up(recorder, changed, marks)
        with _recording_the_end(controller):
            if landed and (pending := recorder.pending):
                controller.game.record(LabelledAction(*pending), landed)
            controller.notebook.publish()
            yield controller


def _holds_run(folder: Path) -> bool:
    if not (folder / DATABASE).exists():
        return False
    with Record(folder) as record:
        return not resume.never_began(record)


def _begin(
    environment: Environment, env: str, folder: Path, settings: Settings, marks: Sequence[Mark]
) -> None:
    opening = reset_game(environment, settings.seed)
    spec = spec_of(environment)
    implied = {
        Mark.GUIDE: bool(settings.guide),
        Mark.TUNED: bool(settings.tuned_on),
        Mark.TUNED_HERE: env in settings.tuned_on,
        Mark.ONLINE: isinstance(environment, Remote),
        Mark.REALTIME: isinstance(environment, RealTime) and environment.pace is not None,
    }
    marks = [*marks, *(mark for mark, applies in implied.items() if applies)]
    recorded = as_recorded(settings)
    if settings.follows:
        # The two pool only if their records hide the same values.
        with Record(settings.follows[0]) as earlier:
            recorded["env"] = earlier.header.settings["env"]
    header = Header(env, spec, recorded, marks)
    with Recorder.creating(folder, header) as recorder:
        recorder.add_turn(None, "", checked(spec, opening))
        Notebook(recorder).write(GUIDE, settings.guide or "")


def _take_up(recorder: Recorder, changed: Mapping[str, Any], marks: Sequence[Mark]) -> None:
    with recorder.transaction():
        recorder.raise_format()
        if changed:
            recorder.amend_header(settings={**recorder.header.settings, **changed})
        if changed.keys() & {"request", *settings_of_kind(CONTEXT)} and recorder.count(ReplyEvent):
            recorder.mark(Mark.CONTEXT_CHANGED)
        for mark in marks:
            recorder.mark(mark)
        recorder.add_event(StartEvent(_versions(), changed))


@contextlib.contextmanager
def _recording_the_end(controller: Controller) -> Iterator[None]:
    reason, message = EndReason.INTERRUPTED, ""
    try:
        with _disk_errors():
            yield
    except RunStopped as stop:
        reason, message = stop.reason, str(stop)
        raise
    except Exception as error:
        reason, message = EndReason.CRASHED, repr(error)
        raise
    else:
        reason = controller.ended or reason
    finally:
        record_end(controller.recorder, reason, message)


def record_end(recorder: Recorder, reason: EndReason, message: str = "") -> None:
    """Record why the run stopped. An end that it already has stands, unless it is `interrupted`."""
    # On a full disk this may fail too. The run then reads as killed, and resumes the same.
    with contextlib.suppress(sqlite3.Error):
        if recorder.end_reason in (None, EndReason.INTERRUPTED):
            recorder.add_event(EndEvent(reason, without_secrets(message)))


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        code = getattr(error, "sqlite_errorname", None) or getattr(error, "errno", None)
        full = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, "SQLITE_FULL")
        if code not in full and not str(code).startswith("SQLITE_IOERR"):
            raise
        raise RunStopped(
            EndReason.DISK_FULL, f"The run cannot be written ({error}). Free some disk space."
        ) from error


@cache
def _versions() -> dict[str, str]:
    return {
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in _PACKAGES},
    }
