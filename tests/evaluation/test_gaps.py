"""A gap is the harness's own fact about a turn. Nothing in a game's `info` makes one."""

import contextlib
import json
import sqlite3
from dataclasses import replace

import pytest

from framekeep.evaluation.fork import make_fork
from framekeep.evaluation.scoring.collect import collect
from framekeep.evaluation.verify import verify_run
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import Mark
from framekeep.shared.errors import FramekeepError
from framekeep.shared.game import Gap, Observation
from tests.games import Corridor
from tests.players import playing

SERVER = {"card_id": "card", "guid": "play", "levels": 3, "offered": ["ACTION1"]}
INFOS = [{"gap": 120}, {"gap": True}, {"gap": True, "landed": True, "server": SERVER}]


class Informing(Corridor):
    def __init__(self, which):
        self.info = INFOS[which]

    def observe(self, *args):
        return replace(super().observe(*args), info=self.info)


def played(folder, which=0):
    with playing(f"py:{__name__}:Informing", folder, env={"which": which}) as player:
        player.play(plan="RIGHT*4")
    return folder


def copied(run, folder, marks=(), change=lambda turn, seen: seen):
    folder.mkdir()
    with Record(run) as record:
        header = replace(record.header, marks=marks)
        with Recorder.creating(folder, header) as copy:
            for turn in record.turns():
                seen = Observation(record.frames(turn.number), score=turn.score, info=turn.info)
                copy.add_turn(turn.action, turn.label, change(turn, seen))
    return folder


@pytest.mark.parametrize("which", range(len(INFOS)))
def test_a_games_info_steers_nothing(tmp_path, which):
    run = played(tmp_path / "run", which)
    with Record(run) as record:
        assert (record.last_turn, list(record.header.marks)) == (4, [])
        assert (record.latest.info, record.latest.gap) == (INFOS[which], None)
    verified = verify_run(run)
    assert (verified.ok, verified.turns, verified.gaps) == (True, 5, [])
    _, fork, _ = make_fork(run, 3, tmp_path / "fork", {"model": "explorer"})
    with Record(fork) as record:
        assert (record.last_turn, record.latest.info) == (3, INFOS[which])

    def inverted(turn, seen):
        return replace(seen, frames=[255 - frame for frame in seen.frames])

    assert not verify_run(copied(run, tmp_path / "altered", change=inverted)).ok


def test_an_offline_run_stored_with_the_mark_of_a_gap_reads_without_it(tmp_path):
    run = copied(played(tmp_path / "run"), tmp_path / "marked", [Mark.GUIDE, Mark.GAP])
    assert collect([run])[0].marks == [Mark.GUIDE]
    assert verify_run(run).turns == 5
    with contextlib.closing(sqlite3.connect(run / "run.sqlite")) as db:
        [(stored,)] = db.execute("SELECT value FROM meta WHERE key = 'header'")
    assert Mark.GAP in json.loads(stored)["marks"]


def test_an_online_run_with_its_flags_in_info_keeps_its_gaps(tmp_path):
    flags = {2: {"gap": True, "landed": True}, 4: {"gap": True, "landed": None}}

    def as_released(turn, seen):
        return replace(seen, info={"server": SERVER, **flags.get(turn.number, {})})

    marks = [Mark.ONLINE, Mark.GAP]
    run = copied(played(tmp_path / "run"), tmp_path / "online", marks, as_released)
    with Record(run) as record:
        assert record.header.marks == marks
        gaps = [turn.gap for turn in record.turns()]
        assert gaps == [None, None, Gap.LANDED, None, Gap.UNCONFIRMED]
        assert all(turn.server == turn.info["server"] == SERVER for turn in record.turns())


def test_an_imported_opening_with_its_flag_in_info_is_a_gap(tmp_path):
    run = copied(played(tmp_path / "run", 1), tmp_path / "imported", [Mark.IMPORTED])
    verified = verify_run(run)
    assert (verified.ok, verified.turns, verified.gaps) == (True, 4, [0])


@pytest.mark.parametrize("gap", Gap)
def test_verify_does_not_pass_a_run_of_nothing_but_gaps(tmp_path, gap):
    run = played(tmp_path / "run")
    lost = copied(run, tmp_path / "lost", change=lambda turn, seen: replace(seen, gap=gap))
    with pytest.raises(FramekeepError, match="no frames to compare"):
        verify_run(lost)
