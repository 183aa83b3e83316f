"""Which tools a run has besides `play`."""

from typing import Any

from framekeep.inspect_tools.history import history_tool
from framekeep.inspect_tools.inspect import inspect_tool
from framekeep.inspect_tools.read_pixels import read_pixels_tool
from framekeep.inspect_tools.screens import Screens
from framekeep.memory.recorder import Recorder
from framekeep.notes.notebook import Notebook
from framekeep.notes.tools import note_tools
from framekeep.shared.model import Model
from framekeep.shared.settings import Settings
from framekeep.shared.tools import Tool


def make_tools(
    recorder: Recorder,
    screens: Screens,
    notebook: Notebook,
    settings: Settings,
    model: Model | None,
) -> list[Tool[Any]]:
    """`model` is the one that plays, where the harness can ask it questions of its own."""
    tools: list[Tool[Any]] = []
    if settings.inspect:
        tools.append(inspect_tool(screens, rich=settings.rich_views))
    if settings.read_pixels:
        tools.append(read_pixels_tool(screens, tiles=settings.tiles))
    if settings.inspect and not recorder.header.spec.still:
        tools.append(history_tool(recorder))
    if settings.notes:
        tools += note_tools(notebook, edits=settings.note_edits)
    return tools
