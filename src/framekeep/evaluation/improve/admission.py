"""The three checks on a generated tool. Each returns why the tool is refused, or nothing."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from framekeep.evaluation.improve.plays import Played, is_failure, overall
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.inspect_tools.toolbox.dispatch import Dispatch
from framekeep.inspect_tools.toolbox.python.tool_file import parse_tool
from framekeep.inspect_tools.toolbox.registry import prepare
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import CallEvent
from framekeep.shared.errors import Refused
from framekeep.shared.settings import Settings
from framekeep.shared.tools import parse_arguments

_ERROR_SHOWN = 600


def fails_to_run(source: str, settings: Settings, recorded: Sequence[Played]) -> str:
    """Make the tool's example call on a copy of each recorded run."""
    file = parse_tool(source)
    choice = prepare(file.name, settings)
    for game in recorded:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(game.worst.path, Path(scratch, "run")))
            with Recorder.open(copy) as recorder:
                tool = Dispatch(choice, recorder, Renderer(recorder), settings, None).tool
                try:
                    tool.run(parse_arguments(tool.arguments, json.dumps(file.example, default=str)))
                except Refused as failure:
                    return f"it does not run on recorded inputs: {str(failure)[-_ERROR_SHOWN:]}"
    return ""


def recovers_nothing(source: str, before: Sequence[Played], after: Sequence[Played]) -> str:
    """A failure is recovered if its game scores more, in a run that called the tool."""
    name = parse_tool(source).name
    for old, new in zip(before, after, strict=True):
        if is_failure(old.worst) and new.score > old.score and _called(name, new):
            return ""
    return "it recovered no failure in a run that called it"


def loses_overall(before: Sequence[Played], after: Sequence[Played]) -> str:
    if overall(after) < overall(before):
        return "it spoils earlier successes, and scores less on the validation games"
    return ""


def _called(tool: str, game: Played) -> bool:
    for run in game.runs:
        with Record(Path(run.path)) as record:
            if any(call.name == tool and call.result.ok for call in record.events(CallEvent)):
                return True
    return False
