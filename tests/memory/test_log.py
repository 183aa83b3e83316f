"""The database without its write-ahead log, and a copy that is kept up to date row by row."""

import contextlib
import shutil
import sqlite3

import numpy as np
import pytest

import framekeep
from framekeep import Observation
from framekeep.memory import database
from framekeep.memory.artifacts import ArtifactKind, add_artifact
from framekeep.memory.copying import RowReader, RowWriter
from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import PROMPT, StartEvent
from framekeep.shared.messages import Usage
from tests.evaluation.sweeps import invoke, wait_for, walk_right
from tests.games import CORRIDOR
from tests.memory.test_store import GO, begin, filled


def copy_alone(folder, to):
    shutil.rmtree(to, ignore_errors=True)
    to.mkdir()
    shutil.copy(folder / DATABASE, to)
    return to


def dump(folder):
    with contextlib.closing(sqlite3.connect(folder / DATABASE)) as db:
        return sorted(db.iterdump())


def test_the_database_alone_catches_up_while_its_writer_is_idle(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "CHECKPOINT_SECONDS", 0.01)

    def turns_in_a_copy():
        with contextlib.suppress(framekeep.FramekeepError):  # It was copied within a checkpoint.
            copy = copy_alone(tmp_path / "run", tmp_path / "copy")
            with Record(copy) as record:
                return record.last_turn

    with begin(tmp_path / "run") as recorder:
        for value in range(20):
            recorder.add_turn(GO, "", Observation([filled(value)]))
        wait_for(lambda: turns_in_a_copy() == 20)


def test_a_missing_log_is_warned_of_and_a_whole_run_is_not(tmp_path, caplog):
    settings = {"model": walk_right(tmp_path), "max_actions": 2}
    [run] = framekeep.run(CORRIDOR, out=tmp_path / "out", **settings)["runs"]
    folder = tmp_path / run["path"]
    with Recorder.open(folder) as recorder:
        recorder.add_event(StartEvent({}, {}))
        recorder._db.execute("PRAGMA wal_checkpoint(FULL)")
        whole = shutil.copytree(folder, tmp_path / "whole")
        (tmp_path / "parted").mkdir()
        parted = copy_alone(folder, tmp_path / "parted" / folder.name)
    for intact in (folder, whole):
        assert invoke("verify", intact).stdout.startswith("ok")
        invoke("score", intact)
    assert not caplog.text

    assert invoke("verify", parted).stdout.startswith("PARTIAL")
    for look in (
        lambda: invoke("verify", parted),
        lambda: invoke("score", parted),
        lambda: framekeep.open_run(parted).close(),
        lambda: framekeep.run(CORRIDOR, out=parted.parent, **settings),
    ):
        caplog.clear()
        look()
        assert caplog.text.count("lacks its run.sqlite-wal, so turns after 2 may be missing") == 1


def test_the_sum_of_usage_forgets_what_was_rolled_back(tmp_path):
    with begin(tmp_path) as recorder:
        recorder.add_usage(Usage(1, cost=1.0), 0)
        with pytest.raises(KeyError), recorder.transaction():
            recorder.add_usage(Usage(10, cost=None), 0)
            assert recorder.usage() == Usage(11, cost=None)
            raise KeyError
        recorder.add_usage(Usage(100, cost=2.0), 0)
        assert recorder.usage() == Usage(101, cost=3.0)


def test_a_copy_made_row_by_row_is_the_same_run(tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    copy.mkdir()
    reader = RowReader(source)
    assert reader.new_rows() is None
    with RowWriter(copy) as writer:
        for _ in range(2):  # The second run begins in the place of the first.
            with begin(source) as recorder:
                for value in range(5):
                    recorder.add_turn(GO, "", Observation([filled(value)] * 2))
                    recorder.set(PROMPT, f"prompt {value // 2}")
                    recorder.add_note("GUIDE.md", str(value))
                    recorder.add_usage(Usage(value, cost=0.1), 1)
                    recorder.add_event(StartEvent({}, {}))
                    add_artifact(recorder, ArtifactKind.ARRAY, np.arange(value), tool="tool")
                    rows = reader.new_rows()
                    assert len(rows.tables["events"]) == 1 and rows.from_start == (value == 0)
                    writer.write(rows)
                    assert reader.new_rows() is None
    assert dump(copy) == dump(source)
