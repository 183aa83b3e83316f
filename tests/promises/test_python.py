"""The public Python names, their members, and the import paths that the docs give."""

import importlib
import inspect
import json
import pkgutil
from operator import attrgetter

import numpy as np
import pytest

import framekeep
from tests.promises.released import assert_kept, promised

TOOLBOX = "framekeep.inspect_tools.toolbox"
SIGNED = """
    Action ActionSpec Colour EnvSpec Found Observation Param Turn Refused Backend Capability
    run open_run check_environment Run.frame Run.frames Run.all_frames Run.close
    Environment.reset Environment.step Backend.check Capability.run
    Bench.look Bench.shown Bench.detailed Bench.keep_picture Bench.keep_overlay Bench.keep_array
    Bench.keep_table Bench.keep_url Bench.report

    start LiveGame.call LiveGame.close Run.changes Run.conversations Run.turn_table
    Model.reply Model.restore Model.close ModelFault Request Status Reply Usage
    ToolCall ToolResult ToolSpec UserMessage Picture
    Context.say Context.trim Context.renew Context.nearly_full
    ContextPolicy.make_room ContextPolicy.recover
    Handoff.make_room Handoff.recover Rolling.make_room Rolling.recover
"""


def parameters(name):
    """What a caller may rely on: each parameter's name, its position and its default."""
    signature = inspect.signature(attrgetter(name)(framekeep))
    for position, each in enumerate(signature.parameters.values()):
        yield f"{name}({each.name})"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{name}({each.name}) is at {position}"
        if each.default is not each.empty:
            yield f"{name}({each.name}) is optional"
        if isinstance(each.default, str | int | float | None):
            yield f"{name}({each.name}) defaults to {json.dumps(each.default)}"


def test_every_public_name_is_there():
    assert_kept("names", [name for name in framekeep.__all__ if hasattr(framekeep, name)])


def test_parameters_and_fields_keep_their_names_order_and_defaults():
    assert_kept("parameters", [line for name in SIGNED.split() for line in parameters(name)])


@pytest.mark.parametrize("name", SIGNED.split())
def test_no_new_parameter_is_required(name):
    for each in inspect.signature(attrgetter(name)(framekeep)).parameters.values():
        if each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            assert f"{name}({each.name})" in promised("parameters")


def test_constants_and_errors():
    for name in "PLAYING", "WIN", "FINISHED", "GAME_OVER":
        assert framekeep.State[name] == name
    assert [(each.name, each.kind) for each in framekeep.POINT] == [("x", "x"), ("y", "y")]
    assert issubclass(framekeep.Unavailable, framekeep.UsageError)
    assert issubclass(framekeep.UsageError, framekeep.FramekeepError)
    assert issubclass(framekeep.Refused, framekeep.FramekeepError)
    assert issubclass(framekeep.Source, framekeep.Arguments)
    assert {"turn", "frame", "handle", "region"} <= set(framekeep.Source.model_fields)


def test_the_members_of_an_open_run(stored):
    folder = stored("paused-shell")
    with framekeep.open_run(folder) as run:
        assert isinstance(run, framekeep.Run) and run.path == folder / "run-1"
        assert run.env == "demo:glacier" and run.settings["model"] == "shell"
        turn = run.turns[-1]
        assert isinstance(turn, framekeep.Turn) and (turn.number, turn.label) == (6, "ACTION3")
        assert run.frame(6).shape == (64, 64) and len(run.frames(6)) == turn.frame_count
        assert len(list(run.all_frames())) == sum(turn.frame_count for turn in run.turns)
        assert (run.guide, run.working) == ("The penguin slides.", "Up is next.")
        note = run.note_versions[0]
        assert (note.name, note.turn, note.content) == ("GUIDE.md", 4, run.guide)
        for line in promised("json"):
            if line.startswith("score.runs[]."):
                attrgetter(line.removeprefix("score.runs[]."))(run.score)


@pytest.mark.parametrize(
    ("path", "method", "arguments"),
    [
        (f"{TOOLBOX}.two_views:Features", "motion", ["pictures", "cameras"]),
        (f"{TOOLBOX}.interpreter:Interpreter", "execute", ["job", "serve", "hidden"]),
    ],
)
def test_the_back_ends_to_subclass_keep_their_import_paths(path, method, arguments):
    backend = pkgutil.resolve_name(path)
    assert issubclass(backend, framekeep.Backend)
    names = list(inspect.signature(getattr(backend, method)).parameters)
    assert names[1 : 1 + len(arguments)] == arguments


def test_what_those_back_ends_return_is_imported_from_beside_them():
    assert pkgutil.resolve_name(f"{TOOLBOX}.two_views:Motion")(doubt="Unsure.").direction is None
    assert pkgutil.resolve_name(f"{TOOLBOX}.interpreter:Outcome")("Out.", "").output == "Out."


def test_the_toolbox_package_keeps_its_public_names():
    toolbox = importlib.import_module(TOOLBOX)
    for name in "Backend", "Bench", "Capability", "Found", "Source", "Unavailable":
        assert getattr(toolbox, name) is getattr(framekeep, name)


def test_the_change_report_example_runs():
    from framekeep.inspect_tools.changes import Tracker, Wording, describe

    opening = np.zeros((16, 16, 3), np.uint8)
    moved = opening.copy()
    opening[2:4, 2:4] = moved[2:4, 6:8] = 255
    wording = Wording(box=lambda x, y, w, h: (x, y, w, h), colour=lambda rgb: f"#{rgb:06x}")
    tracker = Tracker()
    tracker.observe(0, [opening], new_level=True)
    change = tracker.observe(1, [moved])
    assert "#ffffff" in describe(change, wording)
    assert change.effective and len(change.account.moves) == 1
