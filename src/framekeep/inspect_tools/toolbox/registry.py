"""From the names in `settings.tools` to tools with working back ends."""

import contextlib
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from framekeep.inspect_tools.toolbox.capability import Backend, Capability, Unavailable
from framekeep.inspect_tools.toolbox.python.tool_file import parse_tool
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options

AUTO = "auto"
TOOL_PLUGINS = "framekeep.tools"
BACKEND_PLUGINS = "framekeep.backends"
"""These are named TOOL.BACKEND."""

ALWAYS = ("crop", "artifacts")
"""Every run that has an optional tool has these too."""
ONLY_BY_NAME = ("image_search",)
"""These send pictures elsewhere, so AUTO never adds them, even if they have settings."""
_BUILT_IN = {
    "crop": "handles:Crop",
    "artifacts": "handles:Artifacts",
    "find": "vision.find:Find",
    "ocr": "vision.ocr:Ocr",
    "ground": "vision.ground:Ground",
    "depth": "vision.depth:Depth",
    "camera_motion": "vision.camera_motion:CameraMotion",
    "search": "web.search:WebSearch",
    "visit": "web.visit:Visit",
    "image_search": "web.image_search:ImageSearch",
    "python": "python.tool:Python",
}


@dataclass(frozen=True)
class PreparedTool:
    """A tool's class, with a back end that has passed its check."""

    name: str
    capability: type[Capability]
    backend_name: str
    backend: Backend


def choose(settings: Settings, recorded: Iterable[str] | None = None) -> list[PreparedTool]:
    """The tools of a new run, or the `recorded` ones of a run that goes on.

    Raises UsageError for a wrong setting, and for a tool that is asked for and cannot work.
    Under AUTO, giving a tool settings asks for it.
    """
    targets = _targets() | _file_tools(settings)
    named = [name for name in settings.tools if name != AUTO]
    for name in (*named, *settings.toolbox):
        if name not in targets:
            raise UsageError(unknown("optional tool", name, targets))
    if recorded is not None:
        with _explaining("This run began with a tool that cannot work now. "):
            return [_prepare(name, targets, settings) for name in recorded]
    chosen = []
    for name in targets if settings.tools else ():
        if name in ONLY_BY_NAME and name not in named:
            continue
        set_up = AUTO in settings.tools and name in settings.toolbox
        if name in named or name in ALWAYS or set_up:
            chosen.append(_prepare(name, targets, settings))
        elif AUTO in settings.tools:
            with contextlib.suppress(Unavailable):
                chosen.append(_prepare(name, targets, settings))
    return chosen


def prepare(name: str, settings: Settings) -> PreparedTool:
    """One tool, whether the run has it or not. Raises Unavailable if it cannot work."""
    return _prepare(name, _targets() | _file_tools(settings), settings)


def availability(settings: Settings) -> dict[str, str]:
    """For each optional tool, why it cannot work here and the fix; or nothing if it can."""
    targets = _targets()
    problems = dict.fromkeys(targets, "")
    for name in targets:
        try:
            _prepare(name, targets, settings)
        except Unavailable as problem:
            problems[name] = str(problem)
    return problems


def tool_names() -> list[str]:
    """Every optional tool, whether it can work here or not."""
    return list(_targets())


def _targets() -> dict[str, str]:
    plugins = {each.name: each.value for each in entry_points(group=TOOL_PLUGINS)}
    built_in = {name: f"{__package__}.{target}" for name, target in _BUILT_IN.items()}
    return built_in | {name: plugins[name] for name in sorted(plugins) if name not in built_in}


def _file_tools(settings: Settings) -> dict[str, type[Capability]]:
    if not settings.tool_sources:
        return {}
    from framekeep.inspect_tools.toolbox.python.file_tools import capability_of

    return {tool.name: capability_of(tool) for tool in map(parse_tool, settings.tool_sources)}


def _prepare(
    name: str, targets: Mapping[str, str | type[Capability]], settings: Settings
) -> PreparedTool:
    with _explaining(f"`{name}` has no working back end. "):
        if name not in targets:
            raise Unavailable("Install the plug-in that provides it.")
        target = targets[name]
        capability = _load(target, Capability) if isinstance(target, str) else target
        if missing := [key for key in ("description", "arguments") if not hasattr(capability, key)]:
            raise Unavailable(f"Give {targets[name]} its `{missing[0]}`.")
        values = dict(settings.toolbox.get(name, {}))
        backend_name = str(values.pop("backend", next(iter(capability.backends))))
        kind = _backend(name, capability, backend_name)
        backend = kind(parse_options(kind.Options, values, f"toolbox.{name}."))
        backend.check()
        return PreparedTool(name, capability, backend_name, backend)


def _backend(tool: str, capability: type[Capability], name: str) -> type[Backend]:
    if name in capability.backends:
        return capability.backends[name]
    plugins = {
        each.name.removeprefix(f"{tool}."): each.value
        for each in entry_points(group=BACKEND_PLUGINS)
        if each.name.startswith(f"{tool}.")
    }
    if name not in plugins:
        raise UsageError(unknown(f"back end of {tool}", name, [*capability.backends, *plugins]))
    return _load(plugins[name], Backend)


def _load[T](target: str, base: type[T]) -> type[T]:
    loaded: Any = pkgutil.resolve_name(target)
    if not (isinstance(loaded, type) and issubclass(loaded, base)):
        raise Unavailable(f"{target} must be a subclass of framekeep.{base.__name__}.")
    return loaded


@contextlib.contextmanager
def _explaining(context: str) -> Iterator[None]:
    """Raise any error but a UsageError as Unavailable, with `context` before its message."""
    try:
        yield
    except Unavailable as error:
        raise Unavailable(f"{context}{error}") from error
    except UsageError:
        raise
    except Exception as error:
        raise Unavailable(f"{context}It fails to load ({error!r}): repair or remove it.") from error
