"""Runs stored by each released format must open, whole, in every later version.

Never change or remove a fixture, or the figures here. A new format adds a folder of its own.
"""

import hashlib
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import framekeep
from framekeep.evaluation.verify import verify_run
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory import schema
from framekeep.memory.copying import Rows, RowWriter
from framekeep.memory.database import DATABASE, FORMAT_VERSION, find_runs
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, MessageEvent, ReplyEvent
from framekeep.shared.messages import Picture
from tests.players import playing
from tests.promises.command import command

FIXTURES = Path(__file__).parent / "fixtures"
EXPECTED = {
    "format-1/palette": {
        "end": "max_actions",
        "turns": 41,
        "score": 0.0,
        "handoffs": 2,
        "replies": 42,
        "notes": ["Explored up to turn", "Explored up to turn"],
        "frames": "e20f679af11e10d0",
        "pictures": "94fe75320f5af8ae",
    },
    "format-1/rgb": {
        "end": "max_actions",
        "turns": 7,
        "score": 6.0,
        "handoffs": 0,
        "replies": 6,
        "notes": [],
        "frames": "ef8f5d09f5294f31",
        "pictures": "ef8f5d09f5294f31",
    },
    "format-1/artifacts": {
        "end": "paused",
        "turns": 3,
        "score": 0.0,
        "handoffs": 0,
        "replies": 0,
        "notes": ["The penguin slides."],
        "frames": "6a1cd0264d97d976",
        "pictures": "fa9c9b16b98a76ba",
    },
    "format-2/arms/hosted/demo-glacier": {
        "end": "quota",
        "turns": 6,
        "score": 6.666667,
        "handoffs": 1,
        "replies": 7,
        "notes": ["Level 2.", "The penguin slides."],
        "frames": "bb40476d87ecf6d0",
        "pictures": "b8b97e114c683346",
    },
    "format-2/arms/own/demo-glacier": {
        "end": "max_actions",
        "turns": 5,
        "score": 0.0,
        "handoffs": 0,
        "replies": 4,
        "notes": [],
        "frames": "997a2212e7ff22e3",
        "pictures": "99c7223bfce2158f",
    },
    "format-2/artifacts": {
        "end": "paused",
        "turns": 2,
        "score": 0.0,
        "handoffs": 0,
        "replies": 0,
        "notes": [],
        "frames": "9e1584ea09791996",
        "pictures": "e67cd5e4b6f8158e",
    },
    "format-2/fork": {
        "end": "player_done",
        "turns": 3,
        "score": 0.0,
        "handoffs": 0,
        "replies": 1,
        "notes": [],
        "frames": "8acdde5302e86311",
        "pictures": "437dfcba0c3d59ec",
    },
    "format-2/imported": {
        "end": "player_done",
        "turns": 3,
        "score": 0.0,
        "handoffs": 0,
        "replies": 0,
        "notes": [],
        "frames": "8acdde5302e86311",
        "pictures": "e3b0c44298fc1c14",
    },
    "format-2/map": {
        "end": "paused",
        "turns": 4,
        "score": None,
        "handoffs": 0,
        "replies": 0,
        "notes": [],
        "frames": "403d77834dd54c2a",
        "pictures": "68224de5ccce10ea",
    },
    "format-2/online": {
        "end": "paused",
        "turns": 4,
        "score": 3.0,
        "handoffs": 0,
        "replies": 0,
        "notes": [],
        "frames": "78d3a9a00d354b21",
        "pictures": "ce2a0d95877c3b33",
    },
    "format-2/palette": {
        "end": "paused",
        "turns": 4,
        "score": 0.0,
        "handoffs": 0,
        "replies": 0,
        "notes": ["Walk."],
        "frames": "4f30b750d3865b23",
        "pictures": "845514d96203bc0d",
    },
    "format-2/question": {
        "end": "finished",
        "turns": 2,
        "score": 100.0,
        "handoffs": 0,
        "replies": 1,
        "notes": [],
        "frames": "3ddb5c0a3b5edde0",
        "pictures": "66f6e9db5b654833",
    },
    "format-2/rgb": {
        "end": "paused",
        "turns": 6,
        "score": 0.0,
        "handoffs": 0,
        "replies": 0,
        "notes": [],
        "frames": "4089579873db758e",
        "pictures": "0bf69e1ffcfc10e7",
    },
    "format-2/shell": {
        "end": "paused",
        "turns": 3,
        "score": 0.0,
        "handoffs": 0,
        "replies": 0,
        "notes": [],
        "frames": "8acdde5302e86311",
        "pictures": "437dfcba0c3d59ec",
    },
}


@pytest.fixture
def copy(tmp_path):
    return lambda name: Path(shutil.copytree(FIXTURES / name, tmp_path / "run"))


def format_of(folder):
    with closing(sqlite3.connect(folder / DATABASE)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def figures(folder):
    with framekeep.open_run(folder) as run, Record(folder) as record:
        record.check()
        said = [e.stored()["parts"] for e in record.events(MessageEvent, CallEvent)]
        pictures = [p for parts in said for p in parts if isinstance(p, Picture)]
        renderer = Renderer(record)
        drawn = (np.asarray(renderer.draw(picture).convert("RGB")) for picture in pictures)
        return {
            "end": str(run.score.end_reason),
            "turns": len(run.turns),
            "score": run.score.score and round(run.score.score, 6),
            "handoffs": run.score.handoffs,
            "replies": len(list(record.events(ReplyEvent))),
            "notes": [version.content[:19] for version in run.note_versions],
            "frames": hashlib.sha256(b"".join(run.all_frames())).hexdigest()[:16],
            "pictures": hashlib.sha256(b"".join(drawn)).hexdigest()[:16],
        }


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_run_opens_whole(copy, name):
    assert figures(copy(name)) == EXPECTED[name]


def test_the_present_format_has_its_fixtures():
    kinds = {name.partition("/")[2] for name in EXPECTED if f"format-{FORMAT_VERSION}/" in name}
    assert kinds >= {"palette", "rgb", "artifacts"}


def test_some_fixture_holds_each_kind_of_event_meta_key_and_mark(tmp_path):
    keys = [each for each in vars(schema).values() if isinstance(each, schema.MetaKey)]
    held = set()
    for folder in find_runs(shutil.copytree(FIXTURES, tmp_path / "all")):
        with Record(folder) as record:
            held |= {f"event {event.kind}" for event in record.events()}
            held |= {f"key {key.name}" for key in keys if record.get(key)}
            held |= {f"mark {mark}" for mark in record.header.marks}
    defined = {
        *(f"event {kind}" for kind in schema.EVENT_TYPES),
        *(f"key {key.name}" for key in keys),
        *(f"mark {mark}" for mark in schema.Mark),
    }
    assert held == defined


def test_no_fixture_holds_a_path_of_the_machine_that_made_it():
    folders = re.compile(rb"/(home|root|tmp|work|Users)/")
    files = [file for file in FIXTURES.rglob("*") if file.is_file()]
    assert [file for file in files if folders.search(file.read_bytes())] == []


def test_an_older_run_takes_the_present_format_only_when_it_goes_on(copy):
    folder = copy("format-1/artifacts")
    assert command("report", folder).status == 0
    assert format_of(folder) == 1
    with playing("demo:glacier", folder, model="shell", tools="find"):
        assert format_of(folder) == FORMAT_VERSION


def test_a_stored_run_verifies(copy):
    assert verify_run(copy("format-1/palette")).ok


def test_a_stored_run_goes_on_with_its_handles(copy):
    with playing("demo:glacier", copy("format-1/artifacts"), model="shell", tools="find") as player:
        listed = player.artifacts().text
        assert all(handle in listed for handle in ("pic1", "arr1", "tab1"))
        assert player.artifacts(handle="tab1").ok and player.artifacts(handle="arr1").ok
        assert player.play(action="RESET").ok


def test_a_copy_of_an_older_run_takes_the_present_format_with_its_new_rows(copy):
    folder = copy("format-1/rgb")
    with RowWriter(folder) as writer:
        writer.write(Rows(False, {}, {"usage": [(6, 1, 1, 0, 0, None, 1.0)]}))
    assert format_of(folder) == FORMAT_VERSION
