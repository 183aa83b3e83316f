"""Which tools a run has besides `play`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from framekeep.agent.context.ask import Budget, Throttle, ask
from framekeep.inspect_tools.grids import GRID, grid_tool
from framekeep.inspect_tools.history import history_tool
from framekeep.inspect_tools.inspect import inspect_tool
from framekeep.inspect_tools.read_pixels import read_pixels_tool
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.inspect_tools.render.screens import Screens
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import TOOLBOX
from framekeep.notes.notebook import Notebook
from framekeep.notes.tools import CHECKPOINT, WRITERS, note_tools
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.messages import Reply, Usage, UserMessage
from framekeep.shared.model import Model, Request
from framekeep.shared.settings import Settings
from framekeep.shared.tools import PLAY, Tool

_BUILT_IN = (
    *(PLAY, "inspect", "read_pixels", "history", GRID, "briefing"),
    *("read_guide", "read_working", *WRITERS, CHECKPOINT),
)


def check_tools(settings: Settings) -> None:
    """Raise UsageError if a tool is unknown, wrongly set, or named and cannot work."""
    known = [*_BUILT_IN, *_names_of_tool_files(settings)]
    if others := [name for name in settings.tool_descriptions if name not in known]:
        _check_described(others)
    if settings.tools or settings.toolbox:
        from framekeep.inspect_tools.toolbox.registry import choose

        choose(settings)


def _names_of_tool_files(settings: Settings) -> list[str]:
    if not settings.tool_sources:
        return []
    from framekeep.inspect_tools.toolbox.python.tool_file import parse_tool
    from framekeep.inspect_tools.toolbox.registry import AUTO, tool_names

    names = [parse_tool(source).name for source in settings.tool_sources]
    if clashes := set(names) & {*_BUILT_IN, *tool_names(), AUTO}:
        raise UsageError(f"A tool file is named {min(clashes)}, as one of ours is. Rename it.")
    return names


def _check_described(names: Sequence[str]) -> None:
    """A description may be for a tool that this run lacks, but not for one that no run has."""
    from framekeep.inspect_tools.toolbox.registry import tool_names

    known = [*_BUILT_IN, *tool_names()]
    for name in names:
        if name not in known:
            raise UsageError(unknown("tool in tool_descriptions", name, known))


def make_tools(
    recorder: Recorder,
    screens: Screens,
    notebook: Notebook,
    settings: Settings,
    model: Model | None,
    throttle: Throttle | None,
) -> list[Tool[Any]]:
    """`model` is the one that plays, where the harness can ask it questions of its own."""
    tools: list[Tool[Any]] = []
    handles = bool(settings.tools)
    if settings.inspect:
        rich = settings.rich_views
        tools.append(
            inspect_tool(
                screens, rich=rich, zoom=settings.closer_look, maps=settings.map, handles=handles
            )
        )
    if settings.read_pixels:
        tools.append(
            read_pixels_tool(
                screens,
                tiles=settings.tiles,
                objects=settings.objects,
                compact=settings.closer_look,
                handles=handles,
            )
        )
    if settings.tiles and settings.grids:
        tools.append(grid_tool(recorder, screens))
    if settings.inspect and not recorder.header.spec.still:
        tools.append(history_tool(recorder))
    if settings.notes:
        tools += note_tools(notebook, edits=settings.note_edits)
    if settings.tools:
        taken = {PLAY, *(tool.name for tool in tools)}
        ask_model = partial(_ask, model, throttle, recorder, settings) if model else None
        tools += _optional_tools(recorder, settings, ask_model, taken)
    return tools


def _optional_tools(
    recorder: Recorder, settings: Settings, ask_model: Callable[..., Reply] | None, taken: set[str]
) -> list[Tool[Any]]:
    from framekeep.inspect_tools.toolbox.dispatch import Dispatch
    from framekeep.inspect_tools.toolbox.registry import choose

    recorded = recorder.get(TOOLBOX)
    choices = choose(settings, recorded)
    if clashes := taken & {choice.name for choice in choices}:
        raise UsageError(f"A plug-in's tool is named {min(clashes)}, as one of ours is. Rename it.")
    renderer = Renderer(recorder)
    tools = [Dispatch(choice, recorder, renderer, settings, ask_model).tool for choice in choices]
    if recorded is None:
        recorder.set(TOOLBOX, {choice.name: choice.backend_name for choice in choices})
    return tools


def _ask(
    model: Model,
    throttle: Throttle | None,
    recorder: Recorder,
    settings: Settings,
    spent: list[tuple[Usage, float]],
    system: str,
    question: str,
) -> Reply:
    """Ask within the run's limits. The usage and seconds of each try are added to `spent`."""
    budget = Budget(recorder, settings, throttle)
    budget.unrecorded = spent
    return ask(model, Request(system, [UserMessage([question])], Renderer(recorder).png), budget)
