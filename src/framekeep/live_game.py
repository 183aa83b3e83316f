"""A game that the caller's own code plays, in the caller's process."""

import base64
import contextlib
import html
import io
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from PIL import Image

from framekeep.evaluation.scoring.scores import score_run
from framekeep.hosts.external import open_player
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory.lock import RunInUse
from framekeep.memory.record import Record
from framekeep.shared.errors import RunStopped, UsageError
from framekeep.shared.game import Turn
from framekeep.shared.jsonable import to_json
from framekeep.shared.messages import Part, Picture, ToolResult, ToolSpec
from framekeep.shared.settings import Settings


class CallResult:
    """What a tool answered. Its pictures are drawn only when they are asked for."""

    def __init__(self, result: ToolResult, draw: Callable[[Picture], bytes]) -> None:
        self._result = result
        self._draw = draw
        self.ok = result.ok
        """False for a call that was refused. `text` then says why."""

    @property
    def text(self) -> str:
        """The words, with each picture's label in its place, as in `[t1 f0]`."""
        return self._result.text

    @cached_property
    def pngs(self) -> list[bytes]:
        """The pictures as the PNG files that a model would be sent."""
        return [self._draw(picture) for picture in self._result.pictures]

    @cached_property
    def images(self) -> list[Image.Image]:
        """The pictures, in RGB."""
        return [Image.open(io.BytesIO(png)).convert("RGB") for png in self.pngs]

    def __repr__(self) -> str:
        return f"CallResult(ok={self.ok}, text={self.text!r})"

    def _repr_html_(self) -> str:
        return "".join(map(self._as_html, self._result.parts))

    def _repr_png_(self) -> bytes | None:
        return self.pngs[-1] if self.pngs else None

    def _as_html(self, part: Part) -> str:
        if isinstance(part, str):
            return f'<pre style="white-space: pre-wrap">{html.escape(part)}</pre>'
        source = f"data:image/png;base64,{base64.b64encode(self._draw(part)).decode()}"
        return f'{self._as_html(part.label)}<img src="{source}" alt="{html.escape(part.label)}">'


class LiveGame:
    """An open run, from `framekeep.start`. Call it from one thread at a time.

    Closing it records its end, which is `paused` if it is not over. Only `call` then fails.
    """

    def __init__(self, env: str, path: Path, settings: Settings) -> None:
        stack = contextlib.ExitStack()
        try:
            self._player = stack.enter_context(open_player(env, path, settings))
        except RunInUse:
            raise RunInUse(
                f"{path} is open already, here or in another process. Close that game first, or "
                "give new=True for another run."
            ) from None
        # A game in a notebook is often never closed, and must still let go of its run.
        self._release = weakref.finalize(self, _release, stack, os.getpid())
        self._done_when_closed = False
        self.env = env
        """The game's full name."""
        self.path = path
        """The run's folder."""
        self.prompt: str = self._player.controller.prompt
        self.tools: Sequence[ToolSpec] = self._player.tools

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self._done_when_closed = self.done
        finally:
            self._release()

    def call(
        self, tool: str, arguments: Mapping[str, Any] | str | None = None, /, **named: Any
    ) -> CallResult:
        """Run a tool. Its arguments are keywords, a dict, or JSON text as a model wrote it.

        A bad call is a result that is not `ok`. If the game fails, this raises FramekeepError, and
        the run is kept.
        """
        if not self._release.alive:
            raise UsageError(
                f"{self.path} is closed. To go on with it, call framekeep.start again."
            )
        if isinstance(arguments, str) and named:
            raise TypeError("Give the arguments as JSON text or as keywords, not both.")
        text = arguments if isinstance(arguments, str) else to_json({**(arguments or {}), **named})
        try:
            return CallResult(self._player.call(tool, text), self._png)
        except RunStopped:
            raise
        except BaseException:
            # The game may now be a step ahead of its record. A resume rebuilds it.
            self.close()
            raise

    @property
    def turn(self) -> Turn:
        """The latest turn. Its `score` is the game's own count, which on ARC is of levels."""
        return self._player.controller.game.latest

    @property
    def done(self) -> bool:
        """Whether the game, a limit or a fault has ended the run."""
        return self._player.over if self._release.alive else self._done_when_closed

    @property
    def score(self) -> float | None:
        """The run's score if it ended now, as `framekeep score` gives it: on ARC, its RHAE."""
        if self._release.alive:
            return score_run(self._player.controller.recorder).score
        with Record(self.path) as record:
            return score_run(record).score

    def __repr__(self) -> str:
        return f"<LiveGame {self.env} at t{self.turn.number}, {self.turn.state}: {self.path}>"

    def _repr_png_(self) -> bytes | None:
        return self._png(self._player.controller.status().picture) if self._release.alive else None

    def _png(self, picture: Picture) -> bytes:
        if self._release.alive:
            return self._player.controller.renderer.png(picture)
        with Record(self.path) as record:
            return Renderer(record).png(picture)


def _release(stack: contextlib.ExitStack, owner: int) -> None:
    # A forked child, such as a data loader's, leaves the run alone. A fault was raised by its call.
    if os.getpid() == owner:
        with contextlib.suppress(RunStopped):
            stack.close()
