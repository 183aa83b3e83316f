"""The controller as it is offered to a player that brings its own loop."""

import contextlib
import itertools
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from framekeep.agent.context.ask import Budget
from framekeep.agent.controller import Controller
from framekeep.agent.lifecycle.open import open_session
from framekeep.agent.toolset import check_tools
from framekeep.env_adapters.registry import resolve_environments
from framekeep.memory.database import DATABASE, find_runs
from framekeep.memory.record import Record
from framekeep.memory.schema import EndEvent, HandoffEvent, Mark, MessageEvent
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.errors import EndReason, RunStopped, UsageError
from framekeep.shared.messages import Part, ToolCall, ToolResult, ToolSpec
from framekeep.shared.settings import Settings

BRIEFING = ToolSpec(
    "briefing",
    "The instructions, your notes, the latest turns and the current frame. It costs no action: "
    "call it if you have not seen the game yet, or have lost track.",
    {"type": "object", "properties": {}},
    read_only=True,
)


class ExternalPlayer:
    """Adds what the agent loop would do for the player: briefings, handoffs and limits."""

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.tools = (*controller.tools, BRIEFING)
        self._recorder = controller.recorder
        self._budget = Budget(controller.recorder, controller.settings)

    @property
    def over(self) -> bool:
        """Whether the game or a limit has ended the run."""
        return bool(self.controller.ended or self.limit_reached())

    def call(self, name: str, arguments: str, start: int | None = None) -> ToolResult:
        """Run one tool. `start` is as in `Controller.call`."""
        call = ToolCall(uuid.uuid4().hex[:12], name, arguments)
        if name == BRIEFING.name:
            return ToolResult(call.id, True, [self.controller.prompt, *self.briefing()])
        if limit := self.limit_reached():
            text = f"A limit is reached ({limit}): play goes on only if it is raised."
            return ToolResult(call.id, False, [text])
        result = self.controller.call(call, start=start)
        if name == CHECKPOINT and result.ok:
            self._recorder.add_event(HandoffEvent("checkpoint"))
            return ToolResult(call.id, True, [*result.parts, *self.briefing()])
        return result

    def briefing(self) -> Sequence[Part]:
        parts = self.controller.briefing()
        self._recorder.add_event(MessageEvent("briefing", parts))
        return parts

    def limit_reached(self) -> RunStopped | None:
        """The limit, other than on actions, that keeps an unfinished game from going on."""
        if self.controller.ended:
            return None
        try:
            self._budget.check()
        except RunStopped as stop:
            return stop
        allowed = self.controller.settings.max_idle_calls
        if self._recorder.idle_calls() >= allowed:
            return RunStopped(EndReason.MAX_IDLE_CALLS, f"max_idle_calls={allowed}")
        return None

    def record_the_end(self) -> None:
        """If the run is over, say so now: a client may stay connected long after that."""
        limit = self.limit_reached()
        reason = limit.reason if limit else self.controller.ended
        if reason and reason != self._recorder.end_reason:
            self._recorder.add_event(EndEvent(reason, str(limit or "")))


@contextlib.contextmanager
def open_door(env: str, folder: Path, settings: Settings) -> Iterator[ExternalPlayer]:
    """A run for a player whose other tools we cannot know. Leaving it unfinished is no failure."""
    try:
        with open_session(env, folder, settings, marks=[Mark.NOT_ISOLATED]) as controller:
            door = ExternalPlayer(controller)
            # A signal is how clients and terminals let go of a server.
            with contextlib.suppress(KeyboardInterrupt):
                yield door
            if not controller.ended:
                raise door.limit_reached() or RunStopped(EndReason.PAUSED)
    except RunStopped as stop:
        if stop.reason.failed:
            raise


def place_run(name: str, out: Path, settings: Settings) -> tuple[str, Path]:
    """The game's full name, and this player's run of it in `out`, or else a new folder there.

    The player sees the folder's name, so that says nothing of the game.
    """
    check_tools(settings)
    envs = resolve_environments([name], settings)
    if len(envs) != 1:
        raise UsageError(f"{name} is {len(envs)} games. Name one; `framekeep list` shows them.")
    for folder in find_runs(out) if out.is_dir() else []:
        with Record(folder) as record:
            if (record.header.env, record.header.settings["model"]) == (envs[0], settings.model):
                return envs[0], folder.resolve()
    if (out / DATABASE).exists():
        raise UsageError(f"{out} is itself another run. Give --out the folder that holds it.")
    folders = (out / f"run-{number}" for number in itertools.count(1))
    return envs[0], next(each for each in folders if not (each / DATABASE).exists()).resolve()
