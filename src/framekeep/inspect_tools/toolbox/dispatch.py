"""Making a capability a tool of the run: one that names its handles and cannot end the run."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.inspect_tools.toolbox.context import ToolContext
from framekeep.inspect_tools.toolbox.registry import PreparedTool
from framekeep.memory.artifacts import ArtifactKind
from framekeep.memory.recorder import Recorder
from framekeep.shared.errors import Failed, FramekeepError, Refused
from framekeep.shared.messages import Part, Picture, Reply, Usage
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings
from framekeep.shared.tools import Tool

MAX_TEXT = 20_000
"""Characters in one part of a result."""
_ERROR_SHOWN = 500

type Spending = list[tuple[Usage, float]]
"""Each model call's usage and seconds."""


class Dispatch:
    def __init__(
        self,
        prepared: PreparedTool,
        recorder: Recorder,
        renderer: Renderer,
        settings: Settings,
        ask: Callable[[Spending, str, str], Reply] | None,
    ) -> None:
        self._renderer = renderer
        self._spent: Spending = []
        counted = partial(ask, self._spent) if ask else None
        self._context = ToolContext(prepared.name, recorder, renderer.screens, settings, counted)
        self._capability = capability = prepared.capability(self._context, prepared.backend)
        for mark in capability.marks:
            recorder.mark(mark)
        self.tool = Tool(
            prepared.name,
            capability.description,
            capability.arguments,
            self._run,
            capability.example,
        )

    def _run(self, args: Any) -> list[Part]:
        recorder = self._context.recorder
        self._context.kept.clear()
        self._spent.clear()
        try:
            # A failed call keeps no artifact, but what it spent still counts.
            with recorder.transaction():
                return [*self._checked(self._capability.run(args)), *self._handles()]
        except sqlite3.OperationalError:
            raise  # The run's own disk, which the session reports.
        except Refused as refusal:
            raise Failed(_cut(str(refusal)), refusal.cause) from refusal
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, FramekeepError) else repr(error)
            message = f"`{self.tool.name}` failed: {without_secrets(cause)[:_ERROR_SHOWN]}"
            raise Failed(_cut(message), "tool_failed") from error
        finally:
            for usage, seconds in self._spent:
                recorder.add_usage(usage, seconds)

    def _checked(self, parts: Sequence[Part]) -> Iterator[Part]:
        """The parts, with text cut to length. Raises, before it is recorded, for a bad one."""
        for part in [parts] if isinstance(parts, str) else parts:
            if isinstance(part, Picture):
                self._renderer.draw(part)
            elif not isinstance(part, str):
                raise TypeError(f"a result holds text and kept pictures, not {type(part).__name__}")
            yield _cut(part) if isinstance(part, str) else part

    def _handles(self) -> list[str]:
        """The descriptors of what this call kept, less URLs, whose handles stand beside them."""
        kept = [pair for pair in self._context.kept.values() if pair[0].kind != ArtifactKind.URL]
        lines = [str(artifact) for artifact, new in kept if new]
        if known := [artifact.handle for artifact, new in kept if not new]:
            lines.append(f"As before: {', '.join(known)}")
        return [_cut("\n".join(lines))] if lines else []


def _cut(text: str) -> str:
    if len(text) > MAX_TEXT:
        text = f"{text[:MAX_TEXT]}\n(Cut at {MAX_TEXT:,} characters.)"
    return text.encode(errors="replace").decode()
