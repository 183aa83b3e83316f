import sqlite3
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from framekeep import Action, ActionSpec, EnvSpec, FramekeepError, Observation, UsageError
from framekeep.memory import frames as frame_table
from framekeep.memory.database import DATABASE, DamagedRun, find_run
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import Header, ReplyEvent
from framekeep.shared.messages import Reply, Usage

GO = Action("GO")
SHAPES = [(64, 64), (5, 9), (1, 1), (7, 3, 3), (3, 3), (3, 1, 3)]


def begin(folder, frames=None):
    folder.mkdir(exist_ok=True)
    with Recorder.creating(folder, Header("py:x", EnvSpec("", [ActionSpec("GO")]), {})) as recorder:
        recorder.add_turn(None, "", Observation(frames or [np.zeros((4, 4), np.uint8)]))
    return Recorder.open(folder)


def filled(value):
    return np.full((4, 4), value, np.uint8)


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(1, 80), st.floats(0, 0.3))
def test_every_frame_reads_back_as_it_was_written(seed, count, resizing):
    rng = np.random.default_rng(seed)
    frame = np.zeros(SHAPES[seed % len(SHAPES)], np.uint8)

    def following():
        nonlocal frame
        shape = SHAPES[rng.integers(len(SHAPES))] if rng.random() < resizing else frame.shape
        noise = rng.integers(0, 256, shape, np.uint8)
        keep = rng.random(shape) < 0.9
        frame = np.where(keep, frame, noise) if shape == frame.shape else noise
        return np.asfortranarray(frame) if rng.random() < 0.2 else frame

    turns = [[following() for _ in range(rng.choice([1, 1, 2, 7]))] for _ in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        with begin(Path(folder), turns[0]) as recorder:
            for frames in turns[1:]:
                recorder.add_turn(GO, "GO", Observation(frames))
        with Record(Path(folder)) as record:
            for turn in rng.permutation(count).tolist():
                index = int(rng.integers(len(turns[turn])))
                assert np.array_equal(record.frame(turn, index), turns[turn][index])
                for read, written in zip(record.frames(turn), turns[turn], strict=True):
                    assert np.array_equal(read, written)


def test_a_long_animation_is_split_into_chunks_and_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_table, "CHUNK_BYTES", 16 * 50)
    frames = [filled(index % 256) for index in range(372)]
    with begin(tmp_path) as recorder:
        recorder.add_turn(GO, "GO", Observation(frames))
        assert recorder._query("SELECT count(*) FROM frames WHERE turn = 1") == [(9,)]
        assert [recorder.frame(1, i)[0, 0] for i in range(372)] == [i % 256 for i in range(372)]
        with pytest.raises(IndexError, match="0 to 371"):
            recorder.frame(1, 372)


def test_an_environment_that_reuses_its_buffer_does_not_corrupt_the_chain(tmp_path):
    buffer = filled(1)
    with begin(tmp_path, [buffer]) as recorder:
        for value in (2, 3):
            buffer[:] = value
            recorder.add_turn(GO, "GO", Observation([buffer]))
    with Record(tmp_path) as record:
        assert [record.frame(turn)[0, 0] for turn in range(3)] == [1, 2, 3]


def test_a_reader_sees_a_turn_only_when_it_is_whole(tmp_path):
    with begin(tmp_path) as recorder, Record(tmp_path) as reader:
        with recorder.transaction():
            recorder.add_turn(GO, "GO", Observation([filled(1), filled(2)]))
            assert reader.last_turn == 0
        assert [frame[0, 0] for frame in reader.frames(1)] == [1, 2]


def test_a_turn_that_was_rolled_back_leaves_no_trace(tmp_path):
    with begin(tmp_path) as recorder:
        with pytest.raises(KeyboardInterrupt), recorder.transaction():
            recorder.add_turn(GO, "first", Observation([filled(1)]))
            raise KeyboardInterrupt
        assert recorder.last_turn == 0
        turn = recorder.add_turn(GO, "second", Observation([filled(2)]))
        assert (turn.label, recorder.frame(1)[0, 0]) == ("second", 2)


@settings(max_examples=20)
@given(st.lists(st.integers(0, 2), min_size=1, max_size=20), st.randoms())
def test_turns_and_their_levels_starts_are_right_in_any_order_of_asking(levels, rng):
    def start_of(number):
        others = [n for n in range(number) if kept[n] != kept[number]]
        return max(others, default=-1) + 1

    def add(level):
        return recorder.add_turn(GO, "", Observation([filled(0)], levels_completed=level))

    kept = [0]
    with tempfile.TemporaryDirectory() as folder, begin(Path(folder)) as recorder:
        for level in levels:
            with pytest.raises(KeyboardInterrupt), recorder.transaction():
                add(rng.randrange(3))
                recorder.level_start(add(rng.randrange(3)))
                raise KeyboardInterrupt
            kept.append(add(level).levels_completed)
            for number in rng.choices(range(len(kept)), k=3):
                assert recorder.level_start(recorder.turn(number)) == start_of(number)
                assert [turn.levels_completed for turn in recorder.turns(number)] == kept[number:]
            assert kept[-1] == level and not recorder.has_turn(len(kept))


def test_a_closed_run_is_one_file(tmp_path):
    begin(tmp_path).close()
    Record(tmp_path).close()
    assert [path.name for path in tmp_path.iterdir()] == [DATABASE]


def test_a_run_closed_under_a_reader_is_whole_without_its_log(tmp_path):
    with begin(tmp_path / "run") as recorder:
        reader = Record(tmp_path / "run")
        recorder.add_turn(GO, "GO", Observation([filled(1)]))
    (tmp_path / DATABASE).write_bytes((tmp_path / "run" / DATABASE).read_bytes())
    with reader, Record(tmp_path) as copy:
        assert copy.last_turn == 1


def test_an_announced_action_is_pending_until_its_turn_is_recorded(tmp_path):
    with begin(tmp_path) as recorder:
        recorder.announce(1, GO, "GO")
        assert recorder.pending == (GO, "GO")
        recorder.add_turn(GO, "GO", Observation([filled(1)]))
        assert recorder.pending is None


def test_an_unknown_price_makes_the_total_unknown(tmp_path):
    with begin(tmp_path) as recorder:
        recorder.add_reply(Reply(usage=Usage(10, 2, 5, 1, 0.5)), 1.0)
        assert recorder.usage() == Usage(10, 2, 5, 1, 0.5)
        recorder.add_reply(Reply("half a pair: \ud83d", usage=Usage(1, 1)), 1.0)
        assert recorder.usage() == Usage(11, 3, 5, 1, None)
        assert recorder.last_event(ReplyEvent).reply.text == "half a pair: \ud83d"


def test_time_between_two_processes_is_not_counted(tmp_path):
    with begin(tmp_path) as recorder:
        for kind, time in [("start", 100), ("retry", 130), ("start", 900), ("end", 905)]:
            recorder._db.execute("INSERT INTO events VALUES (NULL, 0, ?, ?, '{}')", (kind, time))
        assert recorder.seconds() == 35


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE frames SET data = x'28b52ffd00' WHERE turn = 1",
        "DELETE FROM frames WHERE turn = 1",
        "DELETE FROM frames WHERE turn = 2 AND NOT last",
    ],
)
def test_damaged_frames_are_reported_not_misread(tmp_path, damage):
    with begin(tmp_path) as recorder:
        recorder.add_turn(GO, "GO", Observation([filled(1)]))
        recorder.add_turn(GO, "GO", Observation([filled(2), filled(3)]))
        recorder._db.execute(damage)
    with Record(tmp_path) as record, pytest.raises(DamagedRun):
        record.frames(2)


def test_a_newer_format_is_refused_and_left_untouched(tmp_path):
    begin(tmp_path).close()
    db = sqlite3.connect(tmp_path / DATABASE)
    db.execute("PRAGMA user_version = 99")
    db.close()
    before = (tmp_path / DATABASE).read_bytes()
    with pytest.raises(FramekeepError, match=r"format 99.*upgrade"):
        Recorder.open(tmp_path)
    assert (tmp_path / DATABASE).read_bytes() == before


def test_a_folder_with_one_run_stands_for_that_run(tmp_path):
    with pytest.raises(UsageError, match="no run"):
        find_run(tmp_path)
    begin(tmp_path / "a?b#c%20").close()
    assert find_run(tmp_path) == tmp_path / "a?b#c%20"
    begin(tmp_path / "b").close()
    with pytest.raises(UsageError, match="2 runs"):
        find_run(tmp_path)
