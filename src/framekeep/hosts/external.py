"""Play by a player that brings its own loop: Python, a shell, an MCP client or a person."""

import contextlib
import itertools
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from framekeep.agent.context.ask import Budget
from framekeep.agent.controller import Controller
from framekeep.agent.instructions import reworded
from framekeep.agent.lifecycle.open import open_session, record_end
from framekeep.agent.presets import make_settings
from framekeep.agent.toolset import check_tools
from framekeep.env_adapters.registry import resolve_environments
from framekeep.memory.database import DATABASE, find_runs
from framekeep.memory.lock import unwritable
from framekeep.memory.record import Record
from framekeep.memory.schema import HandoffEvent, Mark, MessageEvent
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.calls import CLOSED, CallQueue, PendingCall
from framekeep.shared.errors import EndReason, RunStopped, UsageError
from framekeep.shared.messages import Part, ToolCall, ToolResult, ToolSpec
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings

BRIEFING = ToolSpec(
    "briefing",
    "The instructions, your notes, the latest turns and the current frame. It costs no action: "
    "call it if you have not seen the game yet, or have lost track.",
    {"type": "object", "properties": {}},
    read_only=True,
)
_LIMIT_CHECK_SECONDS = 0.5
_MAX_NAME = 200


class ExternalPlayer:
    """Adds to a controller what the agent loop would: briefings, handoffs, limits and the end.

    Use it from the thread that opened it. Any number may be open at once, on different runs.
    """

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.tools = (
            *controller.tools,
            reworded(BRIEFING, controller.game.spec, controller.settings),
        )
        self.stopped: RunStopped | None = None
        """What a call raised. Every later call raises it again."""
        self._recorder = controller.recorder
        self._idle_calls = controller.recorder.idle_calls()
        self._budget = Budget(controller.recorder, controller.settings)
        self._thinking_since = time.monotonic()

    @property
    def over(self) -> bool:
        """Whether the game, a limit or a fault has ended the run."""
        return self._ending() is not None

    def standing(self) -> dict[str, Any]:
        """Where the run stands, as far as its player may know: no score, and no game's name."""
        turn, ending = self.controller.game.latest, self._ending()
        return {
            "turn": turn.number,
            "state": turn.state,
            "levels_completed": turn.levels_completed,
            "available": turn.available,
            "done": ending is not None,
            "end_reason": ending and ending.reason,
        }

    def call(self, name: str, arguments: str, start: int | None = None) -> ToolResult:
        """Run one tool, and record the run's end if it is then over.

        A bad call, or one past a limit, is a result that is not `ok`. Raises RunStopped if the
        run cannot go on. `start` is as in `Controller.call`.
        """
        if self.stopped:
            raise self.stopped
        self.controller.waits.add_thinking(time.monotonic() - self._thinking_since)
        try:
            result = self._run(ToolCall(uuid.uuid4().hex[:12], name, arguments), start)
        except RunStopped as stop:
            self.stopped = stop
            record_end(self._recorder, stop.reason, str(stop))
            raise
        if ending := self._ending():
            record_end(self._recorder, ending.reason, str(ending))
        self._thinking_since = time.monotonic()
        return result

    def briefing(self) -> Sequence[Part]:
        """The notes, the latest turns and the current frame, recorded as sent to the player."""
        began = time.monotonic()
        parts = self.controller.briefing()
        self._recorder.add_event(MessageEvent("briefing", parts))
        # After a resume this may take seconds, which are not the player's.
        self._thinking_since += time.monotonic() - began
        return parts

    def _run(self, call: ToolCall, start: int | None) -> ToolResult:
        if call.name == BRIEFING.name:
            return ToolResult(call.id, True, [self.controller.prompt, *self.briefing()])
        if not self.controller.ended and (limit := self._ending()):
            text = f"A limit is reached ({limit}): play goes on only if it is raised."
            return ToolResult(call.id, False, [text])
        before = self.controller.game.latest.number
        result = self.controller.call(call, start=start)
        acted = self.controller.game.latest.number > before
        self._idle_calls = 0 if acted else self._recorder.idle_calls()
        if call.name == CHECKPOINT and result.ok:
            self._recorder.add_event(HandoffEvent("checkpoint"))
            return ToolResult(call.id, True, [*result.parts, *self.briefing()])
        return result

    def _ending(self) -> RunStopped | None:
        if self.stopped:
            return self.stopped
        if self.controller.ended:
            return RunStopped(self.controller.ended)
        try:
            self._budget.check()
        except RunStopped as stop:
            return stop
        allowed = self.controller.settings.max_idle_calls
        if self._idle_calls >= allowed:
            return RunStopped(EndReason.MAX_IDLE_CALLS, f"max_idle_calls={allowed}")
        return None

    def leave(self) -> None:
        """Record the run's end, which is `paused` if it is not over. Raises a fault again."""
        ending = self._ending() or RunStopped(EndReason.PAUSED)
        record_end(self._recorder, ending.reason, str(ending))
        if ending.reason.failed:
            raise ending


@contextlib.contextmanager
def open_player(
    env: str, folder: Path, settings: Settings, marks: Sequence[Mark] = (Mark.NOT_ISOLATED,)
) -> Iterator[ExternalPlayer]:
    """Begin or resume the run in `folder`, and hold it while the block runs.

    Leaving it unfinished is no failure: the run is `paused`, also after a KeyboardInterrupt, which
    is raised on. A fault is recorded, and raised as RunStopped.
    """
    try:
        with open_session(env, folder, settings, marks=marks) as controller:
            player = ExternalPlayer(controller)
            try:
                yield player
            except KeyboardInterrupt:
                player.leave()
                raise
            player.leave()
    except RunStopped as stop:
        if stop.reason.failed:
            raise


def serve_until_over(player: ExternalPlayer, calls: CallQueue[PendingCall[ToolResult]]) -> None:
    """Answer calls until the run is over or the queue is closed, and then refuse all others."""
    try:
        while not player.over and not calls.closed:
            call = calls.take(_LIMIT_CHECK_SECONDS)
            if call and call.claim():
                try:
                    call.answer.set_result(player.call(call.name, call.arguments))
                except BaseException as error:
                    if not call.answer.done():  # Ctrl-C may come just as it is answered.
                        call.refuse(without_secrets(str(error)) or CLOSED)
                    raise
    finally:
        calls.close()
        for call in calls:
            if call.claim():
                call.refuse(CLOSED)


def player_settings(kind: str, name: str | None, values: Mapping[str, Any]) -> Settings:
    """The settings of an external player, which is recorded as `KIND` or as `KIND/NAME`."""
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME):
        raise UsageError(f"A player's name is one line of at most {_MAX_NAME} characters.")
    return make_settings({**values, "model": f"{kind}/{name.strip()}" if name else kind})


def place_run(name: str, out: Path, settings: Settings, *, new: bool = False) -> tuple[str, Path]:
    """The game's full name, and this player's newest run of it in `out`, or else a new folder.

    With `new` it is always a new folder, and is made at once, so that no two callers get the same.
    The player sees the folder's name, so that says nothing of the game.
    """
    check_tools(settings)
    envs = resolve_environments([name], settings)
    if len(envs) != 1:
        raise UsageError(f"{name} is {len(envs)} games. Name one; `framekeep list` shows them.")
    if not new and (earlier := _newest_run(out, envs[0], settings.model)):
        return envs[0], earlier.resolve()
    if (out / DATABASE).exists():
        raise UsageError(f"{out} is itself another run. Give --out the folder that holds it.")
    if new:
        return envs[0], _make_run_folder(out).resolve()
    folders = (out / f"run-{number}" for number in itertools.count(1))
    return envs[0], next(each for each in folders if not (each / DATABASE).exists()).resolve()


def _newest_run(out: Path, env: str, model: str) -> Path | None:
    created = {}
    for folder in find_runs(out) if out.is_dir() else []:
        with Record(folder) as record:
            if (record.header.env, record.header.settings["model"]) == (env, model):
                created[folder] = record.header.created
    return max(created, key=created.__getitem__, default=None)


def _make_run_folder(out: Path) -> Path:
    try:
        out.mkdir(parents=True, exist_ok=True)
        number = sum(1 for _ in out.glob("run-*"))
        while True:
            number += 1
            with contextlib.suppress(FileExistsError):
                (out / f"run-{number}").mkdir()
                return out / f"run-{number}"
    except OSError as error:
        raise unwritable(out, error) from error
