"""A fork holds its parent's past up to one turn, and nothing else of it."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from framekeep.agent.runner import play_run
from framekeep.cli import turn_counter
from framekeep.cli.app import make_app
from framekeep.evaluation.benchmarks.arc.recordings import import_recording
from framekeep.evaluation.fork import make_fork
from framekeep.evaluation.scoring.scores import score_run
from framekeep.evaluation.verify import verify_run
from framekeep.memory.artifacts import ArtifactKind, add_artifact, list_artifacts, load_artifact
from framekeep.memory.record import Record
from framekeep.memory.schema import PARENT
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.messages import Usage
from tests.env_adapters.arc import kit
from tests.players import playing


@pytest.fixture
def parent(games, tmp_path):
    with playing(kit.ENV, tmp_path / "parent", games_dir=games, max_actions=50) as player:
        player.write_guide(content="Walk right.")
        player.play(action="ACTION6", x=44, y=60)
        player.play(plan="A4 A4")
        player.play(action="ACTION4")
        player.write_working(content="One step in.")
        player.record.add_usage(Usage(1000, 10, cost=1.0), 1)
        player.play(action="ACTION5")
        player.write_guide(content="HINDSIGHT: ACTION5 is fatal.")
        player.write_working(content="HINDSIGHT")
    return tmp_path / "parent"


def test_a_fork_holds_nothing_from_after_its_turn(parent, tmp_path):
    before = (parent / "run.sqlite").read_bytes()
    _, folder, _ = make_fork(parent, 4, tmp_path / "out", {})
    with Record(folder) as fork, Record(parent) as original:
        assert list(fork.turns()) == list(original.turns(0, 4))
        assert all(np.array_equal(fork.frames(n), original.frames(n)) for n in range(5))
        assert (fork.note("GUIDE.md"), fork.note("WORKING.md")) == ("Walk right.", "One step in.")
        assert fork.usage().input_tokens == 0 and not list(fork.events()) and not fork.pending
        assert fork.header.marks == ["forked"] and fork.header.id != original.header.id
        assert (fork.get(PARENT)["id"], fork.get(PARENT)["turn"]) == (original.header.id, 4)
    assert b"HINDSIGHT" not in (folder / "run.sqlite").read_bytes()
    assert (parent / "run.sqlite").read_bytes() == before


def test_the_command_plays_on_and_resumes(parent, tmp_path):
    model = kit.replay_of([*kit.WINDING[:4], *[kit.RIGHT] * 6], tmp_path)
    command = ["fork", parent, "--turn", 4, "--model", model, "--json"]
    ends = []
    for limit in (6, 100):
        done = kit.framekeep(*command, "--max-actions", limit, cwd=tmp_path)
        [run] = json.loads(done.stdout)["runs"]
        ends.append((run["end_reason"], run["level_actions"]))
    assert ends == [("max_actions", [3, 3, 0]), ("win", [3, 3, 4])]
    assert run["marks"] == ["forked", "replayed"]
    [folder] = (tmp_path / "runs").glob("*/*")
    assert verify_run(folder).ok and (folder / "GUIDE.md").read_text() == "Walk right."


def test_another_preset_keeps_what_was_set_by_hand(parent, games, tmp_path):
    given = {"preset": "ladder-1-official", "guide": "Mine."}
    _, folder, settings = make_fork(parent, 2, tmp_path / "out", given)
    assert (settings.frames_as, settings.max_actions, settings.games_dir) == ("text", 50, games)
    with Record(folder) as fork:
        assert (fork.turn(1).label, fork.note("GUIDE.md")) == ("ACTION6(5,7)", "Mine.")
        assert fork.header.marks == ["forked", "given a guide"]


def test_an_imported_run_is_forked_with_the_games_baselines(games, tmp_path):
    _, recording = kit.toolkit_play(games, kit.WINDING, tmp_path)
    [imported] = import_recording(recording, tmp_path / "imported")
    with pytest.raises(UsageError, match="Give --model"):
        make_fork(imported, 3, tmp_path / "out", {"games_dir": games})
    with pytest.raises(UsageError, match="had ended"):
        make_fork(imported, 15, tmp_path / "out", {})
    given = {"games_dir": games, "model": f"replay/{recording}"}
    env, folder, settings = make_fork(imported, 3, tmp_path / "out", given)
    play_run(env, folder, settings)
    with Record(folder) as fork:
        assert score_run(fork).score == pytest.approx(kit.WINDING_SCORE)


@pytest.mark.parametrize(
    ("turn", "given", "words"),
    [
        (6, {}, "has turns 0 to 5"),
        (-1, {}, "has turns 0 to 5"),
        (1, {"seed": 1}, "seed stays 0"),
        (1, {"env": {"mode": "online"}}, "offline"),
        (1, {"model": "nobody"}, "Unknown model"),
    ],
)
def test_a_wrong_call_makes_nothing(parent, tmp_path, turn, given, words):
    with pytest.raises(UsageError, match=words):
        make_fork(parent, turn, tmp_path / "out", given)
    assert not (tmp_path / "out").exists()


def test_another_runs_fork_is_not_taken_up(parent, games, tmp_path):
    make_fork(kit.our_play(games, kit.SHORTEST, tmp_path / "other"), 2, tmp_path / "out", {})
    with pytest.raises(UsageError, match="another run"):
        make_fork(parent, 2, tmp_path / "out", {})


def test_no_fork_is_made_on_a_game_that_has_changed(parent, tmp_path):
    changed = kit.write_games(tmp_path / "games")
    source = changed / "wk01/0123abcd/walk.py"
    source.write_text(source.read_text().replace("] = 9", "] = 10"))
    with pytest.raises(FramekeepError, match="turn 1"):
        make_fork(parent, 2, tmp_path / "out", {"games_dir": changed})
    assert not list((tmp_path / "out").rglob("run.sqlite*"))


def test_a_game_that_cannot_be_replayed_says_what_can_be_done(tmp_path):
    with playing("py:tests.games:Noise", tmp_path / "run"):
        pass
    with pytest.raises(UsageError, match=r"cannot be rebuilt by replay.*--guide"):
        make_fork(tmp_path / "run", 0, tmp_path / "out", {})


def test_a_fork_has_the_handles_made_up_to_its_turn(games, tmp_path):
    with playing(kit.ENV, tmp_path / "parent", games_dir=games) as player:
        for word in ("early", "at the turn", "hindsight"):
            add_artifact(player.record, ArtifactKind.TABLE, [{"word": word}], tool="find")
            player.play(action="ACTION4")
    _, folder, _ = make_fork(tmp_path / "parent", 1, tmp_path / "out", {})
    with Record(folder) as fork:
        kept = {each.handle: load_artifact(fork, each) for each in list_artifacts(fork)}
        assert kept == {"tab1": [{"word": "early"}], "tab2": [{"word": "at the turn"}]}
        assert len(fork._query("SELECT * FROM artifact_data")) == 2


@pytest.mark.parametrize(
    ("values", "words", "mended"),
    [
        ({"model": "shell"}, "Give --model", {"model": "explorer"}),
        ({"model": "mcp"}, "Give --model", {"model": "explorer"}),
        ({"base_url": "http://127.0.0.1:1/v1?key=a"}, "base_url", {"base_url": "http://[::1]:1"}),
        ({"request": {"api_key": "a"}}, "request", {"request": {}}),
    ],
)
def test_what_cannot_carry_over_is_asked_for(games, tmp_path, values, words, mended):
    with playing(kit.ENV, tmp_path / "parent", games_dir=games, **values):
        pass
    with pytest.raises(UsageError, match=words):
        make_fork(tmp_path / "parent", 0, tmp_path / "out", {})
    make_fork(tmp_path / "parent", 0, tmp_path / "out", mended)


def test_a_fork_that_takes_long_tells_how_far_it_is(parent, tmp_path, monkeypatch):
    monkeypatch.setattr(turn_counter, "_LOG_SECONDS", 0)
    line = ["fork", str(parent), "--turn", "4", "--max-actions", "5", "--out", str(tmp_path)]
    told = CliRunner().invoke(make_app(line), line).stderr.splitlines()
    assert {"Copying turn 2 of 4", "Replaying turn 2 of 4"} <= set(told)
