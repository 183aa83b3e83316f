"""The game's process: runs the script as `python FILE` would, paused between actions."""

import math
import operator
import os
import queue
import random
import signal
import sys
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import IO, Any, NoReturn

import numpy as np

from framekeep.env_adapters.pygame import clock
from framekeep.env_adapters.pygame.devices import Devices, Display, post
from framekeep.env_adapters.pygame.wire import Advance, Snapshot, Start
from framekeep.shared.processes import read_in_background, received, send, take_standard_streams
from framekeep.shared.user_code import describe


class ScriptRunner:
    """Answers each Advance with a Snapshot, from inside whichever call the game is waiting in."""

    def __init__(self, requests: IO[bytes], snapshots: IO[bytes]) -> None:
        self._inbox: queue.Queue[Any] = read_in_background(received(requests), on_end=_exit)
        self._snapshots = snapshots
        self._start: Start = self._inbox.get()
        self._file = Path(self._start.file)
        self._script = ModuleType("__main__")
        self._timeline = clock.Timeline()
        self._devices = Devices(self._timeline)
        self._screen = Display(self._timeline, self._devices, self._start.frame_ms)
        self._score: float | None = None
        self._opened = False

    def run(self) -> NoReturn:
        clock.install(self._timeline, post)
        self._devices.install()
        self._screen.install()
        _seed(self._start.seed)
        self._take_request()
        crash = ""
        try:
            self._run_script()
        except SystemExit as error:
            crash = describe(error) if error.code else ""
        except BaseException as error:
            crash = describe(error)
        self._send_snapshot(ended=True, crash=crash)
        _exit()

    def _run_script(self) -> None:
        os.chdir(self._file.parent)
        sys.path.insert(0, str(self._file.parent))
        sys.argv = [str(self._file)]
        self._script.__file__ = str(self._file)
        sys.modules["__main__"] = self._script
        exec(compile(self._file.read_bytes(), self._file, "exec"), vars(self._script))

    def _take_request(self) -> None:
        request: Advance = self._inbox.get()
        for item in request.inputs:
            self._timeline.after(item.at, partial(getattr(self._devices, item.kind), item.value))
        self._timeline.after(request.milliseconds, self._pause)

    def _pause(self) -> None:
        self._send_snapshot()
        self._take_request()

    def _send_snapshot(self, ended: bool = False, crash: str = "") -> None:
        frames = self._screen.take_frames()
        sources = self._sources() if frames and not self._opened else []
        self._opened = self._opened or bool(frames)
        self._read_score()
        send(
            self._snapshots,
            Snapshot(frames, self._timeline.now, self._score, sources, ended, crash),
        )

    def _read_score(self) -> None:
        """Read the game's score variable. While it does not exist, the last value stands."""
        if self._start.score:
            try:
                score = float(operator.attrgetter(self._start.score)(self._script))
            except (AttributeError, TypeError, ValueError):
                return
            if math.isfinite(score):
                self._score = score

    def _sources(self) -> list[str]:
        """The script, and the modules that it has imported from its own folder."""
        found = {str(self._file)}
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            beside = self._file.parent.joinpath(*name.split("."))
            if file in (f"{beside}.py", str(beside / "__init__.py")):
                found.add(file)
        return sorted(found)


def _seed(seed: int) -> None:
    """Seed the global generators, and those that the game would seed from the system."""
    seeds = random.Random(seed)
    python_seed, numpy_seed, new_rng = random.Random.seed, np.random.seed, np.random.default_rng
    global_seed = random.seed

    def chosen(given: Any) -> Any:
        return seeds.getrandbits(32) if given is None else given

    def seed_instance(self: random.Random, a: Any = None, version: int = 2) -> None:
        python_seed(self, chosen(a), version)

    random.Random.seed = seed_instance  # type: ignore[method-assign]
    vars(random).update(seed=lambda a=None, version=2: global_seed(chosen(a), version))
    vars(np.random).update(
        seed=lambda seed=None: numpy_seed(chosen(seed)),
        default_rng=lambda seed=None: new_rng(chosen(seed)),
    )
    random.seed()
    np.random.seed()


def _exit() -> NoReturn:
    """End at once, along with any process that the game started."""
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def main() -> None:
    ScriptRunner(*take_standard_streams()).run()


if __name__ == "__main__":
    main()
