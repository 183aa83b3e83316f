"""`verify` on a run that is as it was played, and on one that is not."""

import json

import pytest

from framekeep.evaluation.verify import verify_run
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.shared.errors import FramekeepError
from framekeep.shared.game import Observation
from tests.env_adapters.arc import kit
from tests.players import playing


def altered_copy(run, folder, altered_turn, index):
    folder.mkdir()
    with Record(run) as record, Recorder.creating(folder, record.header) as copy:
        for turn in record.turns():
            frames = [frame.copy() for frame in record.frames(turn.number)]
            if turn.number == altered_turn:
                frames[index][40, 40] ^= 1
            seen = Observation(frames, turn.state, turn.levels_completed, score=turn.score)
            copy.add_turn(turn.action, turn.label, seen)
    return folder


@pytest.mark.parametrize(("turn", "index"), [(0, 0), (1, 0), (1, 1), (15, 0)])
def test_one_altered_cell_fails_the_run(games, tmp_path, turn, index):
    run = kit.our_play(games, kit.WINDING, tmp_path / "run")
    assert (verify_run(run).ok, verify_run(run).turns) == (True, 16)
    verdict = verify_run(altered_copy(run, tmp_path / "altered", turn, index))
    assert not verdict.ok
    assert str(verdict.differences[0]).startswith(f"turn {turn}: frame {index}")


def test_the_command_checks_a_folder_of_runs(games, tmp_path):
    altered_copy(kit.our_play(games, kit.WINDING, tmp_path / "a"), tmp_path / "b", 4, 0)
    done = kit.framekeep("verify", tmp_path, "--json")
    assert done.returncode == 1
    assert [run["ok"] for run in json.loads(done.stdout)["runs"]] == [True, False]


def test_a_game_that_cannot_be_replayed_says_so(tmp_path):
    with playing("py:tests.games:Noise", tmp_path):
        pass
    with pytest.raises(FramekeepError, match="cannot be rebuilt by replay"):
        verify_run(tmp_path)


def test_a_run_that_cannot_be_checked_does_not_hide_the_others(games, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "run.sqlite").write_text("This is no database.")
    kit.our_play(games, kit.SHORTEST, tmp_path / "b")
    done = kit.framekeep("verify", tmp_path, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["runs"][0]["ok"]) == (1, False, True)
    assert "damaged" in report["errors"][0]["error"] and "damaged" in done.stderr
