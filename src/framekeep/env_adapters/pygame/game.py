"""A pygame program as an Environment: keys and mouse, each for a stretch of game time."""

import os
import queue
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, field_validator

from framekeep.env_adapters.pygame.wire import BUTTONS, KEYS, Advance, Input, Snapshot, Start
from framekeep.env_adapters.realtime import IDLE, RealTimeOptions
from framekeep.env_adapters.versions import source_version
from framekeep.shared.errors import EndReason, FramekeepError, RunStopped, unknown
from framekeep.shared.game import POINT, Action, ActionSpec, EnvSpec, Observation, Param, State
from framekeep.shared.processes import ChildProcess, read_in_background, received
from framekeep.shared.validation import CommaSeparated

_HEADLESS = {
    "SDL_VIDEODRIVER": "dummy",
    "SDL_AUDIODRIVER": "dummy",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
}


class GameProcess:
    """The game's process. It exits when its input closes, so it cannot outlive its parent."""

    def __init__(self, start: Start, timeout: float) -> None:
        self._timeout = timeout
        self._prints = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
        self._child = ChildProcess(
            [sys.executable, "-P", "-m", "framekeep.env_adapters.pygame.child"],
            stderr=self._prints,
            env=os.environ | _HEADLESS,
        )
        self._snapshots = read_in_background(received(self._child.stdout))
        self._child.send(start)

    def advance(self, request: Advance) -> Snapshot:
        """Let the game run. Raises RunStopped if it crashes or hangs."""
        self._child.send(request)
        try:
            snapshot: Snapshot | None = self._snapshots.get(timeout=self._timeout)
        except queue.Empty:
            raise self._failure(
                f"The game hung: an action took over {self._timeout:g} s of real time. "
                "If it is only slow, raise env.timeout."
            ) from None
        if snapshot is None:
            raise self._failure(f"The game's process died{self._last_words()}")
        if snapshot.crash:
            raise self._failure(f"The game crashed: {snapshot.crash}")
        return snapshot

    def close(self) -> None:
        """End the game and whatever it started."""
        self._child.end()
        self._child.close_input()
        self._prints.close()

    def _last_words(self) -> str:
        self._prints.seek(max(0, self._prints.seek(0, os.SEEK_END) - 300))
        lines = self._prints.read().decode(errors="replace").strip().splitlines()
        self.close()
        status = f" with status {self._child.returncode}."
        return status + (f" It last printed: {lines[-1]}" if lines else "")

    def _failure(self, message: str) -> RunStopped:
        self.close()
        return RunStopped(EndReason.ENVIRONMENT_ERROR, message)


MIN_SECONDS, MAX_SECONDS = 0.01, 2
RELEASE_MS = 50
"""The game runs on this long after a release, so that it sees two presses as two."""
_OPENING = Advance(100)
_OPENING_TRIES = 300
_DRAG_STEP_MS = 16


class PygameOptions(RealTimeOptions):
    """The `env.` settings. docs/environments.md explains each."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    objective: str = "Play this game as well as you can. Its rules and goal are yours to discover."
    keys: Annotated[list[str], CommaSeparated] = Field(list(KEYS))
    mouse: bool = True
    seconds: float = Field(0.2, ge=MIN_SECONDS, le=MAX_SECONDS)
    score: str | None = Field(None, pattern=r"^\w+(\.\w+)*$")
    frame_ms: int = Field(16, ge=1)
    timeout: float = Field(30, gt=0, le=3600)
    replayable: bool = True

    @field_validator("keys")
    @classmethod
    def _known_keys(cls, keys: list[str]) -> list[str]:
        for key in keys:
            if key not in KEYS:
                raise ValueError(unknown("key", key, KEYS).rstrip("."))
        return keys


class PygameGame:
    """A pygame program as an Environment. The run is finished when the program exits."""

    spec: EnvSpec

    def __init__(self, file: Path, options: PygameOptions) -> None:
        self._file = file
        self._options = options
        self._process: GameProcess | None = None
        self._held: Sequence[Input] = ()
        """The releases that are put off until the next action."""
        self.pace = options.pace(step_rate=1000)

    def reset(self, seed: int) -> Observation:
        self.close()
        options, self._held = self._options, ()
        start = Start(str(self._file), seed, options.score, options.frame_ms)
        self._process = GameProcess(start, options.timeout)
        snapshot = self._open(self._process)
        self.spec = EnvSpec(
            objective=options.explained(options.objective, options.keys_when_idle),
            actions=_actions(options),
            measure="game_score" if options.score else "unscored",
            replayable=options.replayable,
            version=source_version(map(Path, snapshot.sources)),
        )
        return self._observe(snapshot)

    def steps_of(self, action: Action) -> int:
        return _advance(action).milliseconds

    def step(self, action: Action) -> Observation:
        assert self._process, "reset comes first"
        if action.name == IDLE:
            request = Advance(action.args["steps"])
        elif self._options.keeps_keys:
            request = self._keeping_keys(_advance(action))
        else:
            request = _advance(action)
        return self._observe(self._process.advance(request))

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    def _keeping_keys(self, request: Advance) -> Advance:
        """The same, but it first releases the last action's keys, and leaves its own down."""
        releases, delay = self._held, RELEASE_MS if self._held else 0
        self._held = [replace(each, at=0) for each in request.inputs if each.kind == "key_up"]
        own = [
            replace(each, at=each.at + delay) for each in request.inputs if each.kind != "key_up"
        ]
        length = request.milliseconds - (RELEASE_MS if self._held else 0)
        return Advance(delay + length, [*releases, *own])

    def _open(self, process: GameProcess) -> Snapshot:
        for _ in range(_OPENING_TRIES):
            snapshot = process.advance(_OPENING)
            if snapshot.frames:
                return snapshot
            if snapshot.ended:
                break
        raise FramekeepError(
            f"{self._file.name} showed no picture. Name the script that starts the game: "
            "it must call pygame.display.flip() or update()."
        )

    def _observe(self, snapshot: Snapshot) -> Observation:
        if snapshot.frames:
            self._shown = snapshot.frames[-1]
        return Observation(
            snapshot.frames or [self._shown],
            State.FINISHED if snapshot.ended else State.PLAYING,
            text="The game has closed." if snapshot.ended else "",
            score=snapshot.score,
            info={"game_seconds": snapshot.milliseconds / 1000},
        )


def _actions(options: PygameOptions) -> list[ActionSpec]:
    paused = "" if options.realtime else "; the game is paused between actions"
    seconds = Param(
        "seconds",
        "number",
        f"how long, in game time{paused}",
        default=options.seconds,
        minimum=MIN_SECONDS,
        maximum=MAX_SECONDS,
    )
    actions = [ActionSpec("wait", "lets the game run", [seconds], key=".")]
    if options.keys:
        keys = Param("keys", "text", choices=options.keys, items=(1, 4))
        actions.append(ActionSpec("press", "holds keys together, then lets go", [keys, seconds]))
    if options.mouse:
        button = Param("button", "text", default="left", choices=list(BUTTONS))
        target = (Param("to_x", "x"), Param("to_y", "y"))
        actions += [
            ActionSpec("click", "holds a mouse button at a point", [*POINT, button, seconds]),
            ActionSpec("move", "puts the mouse at a point", [*POINT, seconds]),
            ActionSpec("drag", "drags from x, y to to_x, to_y", [*POINT, *target, button, seconds]),
        ]
    return actions


def _advance(action: Action) -> Advance:
    args = action.args
    length = round(args["seconds"] * 1000)
    if action.name == "wait":
        return Advance(length)
    if action.name == "press":
        keys = dict.fromkeys(args["keys"])
        downs = [Input(0, "key_down", key) for key in keys]
        ups = [Input(length, "key_up", key) for key in keys]
        return Advance(length + RELEASE_MS, downs + ups)
    point = (args["x"], args["y"])
    if action.name == "move":
        return Advance(length, [Input(0, "move", point)])
    path = _glide(point, (args["to_x"], args["to_y"]), length) if action.name == "drag" else []
    button = BUTTONS[args["button"]]
    down, up = Input(0, "button_down", button), Input(length, "button_up", button)
    return Advance(length + RELEASE_MS, [Input(0, "move", point), down, *path, up])


def _glide(start: Sequence[int], end: Sequence[int], length: int) -> list[Input]:
    """Even mouse moves that arrive just before `length`, so that the game sees the end held."""
    count = max(1, length // _DRAG_STEP_MS - 1)
    return [
        Input(
            length * step // (count + 1),
            "move",
            tuple(round(a + (b - a) * step / count) for a, b in zip(start, end, strict=True)),
        )
        for step in range(1, count + 1)
    ]
