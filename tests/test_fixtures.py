"""Runs stored by each released format must open, whole, in every later version.

Never change or remove a fixture, or the figures here. A new format adds a folder of its own.
"""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest

import framekeep
from framekeep.evaluation.verify import verify_run
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory.database import FORMAT_VERSION
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, MessageEvent, ReplyEvent
from framekeep.shared.messages import Picture
from tests.players import playing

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
}


@pytest.fixture
def copy(tmp_path):
    return lambda name: Path(shutil.copytree(FIXTURES / name, tmp_path / "run"))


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
            "score": round(run.score.score, 6),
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
    assert kinds == {"palette", "rgb", "artifacts"}


def test_a_stored_run_verifies(copy):
    assert verify_run(copy("format-1/palette")).ok


def test_a_stored_run_goes_on_with_its_handles(copy):
    with playing("demo:glacier", copy("format-1/artifacts"), model="shell", tools="find") as player:
        listed = player.artifacts().text
        assert all(handle in listed for handle in ("pic1", "arr1", "tab1"))
        assert player.artifacts(handle="tab1").ok and player.artifacts(handle="arr1").ok
        assert player.play(action="RESET").ok
