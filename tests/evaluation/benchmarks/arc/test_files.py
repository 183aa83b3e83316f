"""Official recordings and scorecards: scored, imported, replayed and exported."""

import gzip
import json
import shutil
import statistics
from dataclasses import replace

import numpy as np
import pytest

import framekeep
from framekeep.env_adapters.arc import files
from framekeep.env_adapters.novel.game import novel_game
from framekeep.evaluation.benchmarks.arc.official import score_file
from framekeep.evaluation.benchmarks.arc.recordings import export_recording, import_recording
from framekeep.evaluation.scoring.collect import collect
from framekeep.evaluation.scoring.scores import score_run
from framekeep.evaluation.verify import verify_run
from framekeep.memory.record import Record
from framekeep.models.replay import recorded_actions
from framekeep.shared.errors import FramekeepError, UsageError
from tests.env_adapters.arc import kit
from tests.env_adapters.arc.kit import RESET, RIGHT, UNOFFERED
from tests.games import CORRIDOR
from tests.players import arguments_of, playing
from tests.solutions import solution


@pytest.fixture
def recording(games, tmp_path):
    return kit.toolkit_play(games, kit.WINDING, tmp_path / "recordings")[1]


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def rewrite(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def exported(folder, to):
    with Record(folder) as record:
        export_recording(record, to)
        return score_run(record)


def figures(run):
    return run.env, run.measure, run.score, list(run.level_actions), run.actions, run.frames


@pytest.mark.parametrize(
    ("name", "actions", "score", "needs_games"),
    [
        ("old-format.short.*", 3, None, False),
        ("old-format.win.*", 105, None, False),
        ("agent.benchmarking.*", 3, 0, True),
        ("actions-only.*", 136, 100, True),
        ("new-format.*", 163, 100, True),
        ("scorecard.toolkit-generated.*", 163, 100, False),
        ("*retrodict*", 9445, 84.51709414760431, False),
        ("*prolong*", 165, 97.37875726966637, False),
    ],
)
def test_published_files(reference_data, request, name, actions, score, needs_games):
    [path] = (reference_data / "files").glob(name)
    runs = score_file(path)
    assert sum(run.actions for run in runs) == actions
    if needs_games:
        assert runs[0].score is None
        runs = score_file(path, request.getfixturevalue("arc_games"))
    if score is None:
        assert [run.score for run in runs] == [None]
    else:
        assert statistics.fmean(run.score for run in runs) == pytest.approx(score, abs=1e-12)


def test_published_recordings_survive_import_and_export(reference_data, arc_games, tmp_path):
    for path in (reference_data / "files").glob("*.jsonl"):
        [before] = score_file(path, arc_games)
        [folder] = import_recording(path, tmp_path, arc_games)
        stored = exported(folder, tmp_path / "again.jsonl")
        [after] = score_file(tmp_path / "again.jsonl", arc_games)
        assert before.level_actions == stored.level_actions == after.level_actions
        assert before.score == after.score
        if before.score:
            assert verify_run(folder).ok and stored.score == before.score


SAVED = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "gzip": lambda data: gzip.compress(b"\xef\xbb\xbf" + data),
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it(recording, games, tmp_path, saved, caplog):
    card = tmp_path / "card.json"
    card.write_text(json.dumps(a_card(), indent=1))
    for path in (recording, card):
        clean = score_file(path, games)
        path.write_bytes(SAVED[saved](path.read_bytes()))
        assert score_file(path, games) == clean
        assert clean[0].score == pytest.approx(kit.WINDING_SCORE)
    assert not caplog.text


@pytest.mark.parametrize(("indent", "saved"), [(None, "utf-16"), (1, "crlf"), (None, "gzip")])
def test_a_recording_saved_as_one_array(recording, games, tmp_path, indent, saved, monkeypatch):
    array = tmp_path / "array.json"
    array.write_bytes(SAVED[saved](json.dumps(lines_of(recording), indent=indent).encode()))
    [clean] = score_file(recording, games)
    assert recorded_actions(array, kit.ENV) == recorded_actions(recording, kit.ENV)
    [folder] = import_recording(array, tmp_path / "out", games)
    # The limit is for each item, as it is for each line.
    monkeypatch.setattr(files, "MAX_LINE", len(json.dumps(lines_of(recording), indent=indent)) // 2)
    assert score_file(array, games) == [replace(clean, path=str(array))]
    assert [run.path for run in collect([array, recording, folder], games)] == [str(folder)]


def test_baselines_for_fewer_levels_give_a_file_no_game_score(recording, games, tmp_path):
    games = shutil.copytree(games, tmp_path / "fewer")
    for path in games.rglob("metadata.json"):
        metadata = json.loads(path.read_text()) | {"baseline_actions": kit.BASELINES[:1]}
        path.write_text(json.dumps(metadata))
    unfinished = {"levels_completed": 1, "state": "NOT_FINISHED"}
    card = rewrite(tmp_path / "card.json", [a_card(**unfinished, level_baseline_actions=[])])
    for path in recording, card, *import_recording(recording, tmp_path / "out", games):
        [run] = collect([path], games)
        assert (run.score, len(run.level_scores)) == (None, 1) and "cover only 1" in run.no_score


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: gzip.compress(data)[:-12]])
def test_a_torn_last_line_is_left_out_with_a_warning(recording, games, caplog, pack):
    clean, data = score_file(recording, games), recording.read_bytes()
    recording.write_bytes(pack(data + data[:9000]))
    assert score_file(recording, games) == clean
    assert caplog.text.count("cut short") == 1


def test_old_names_numbers_and_other_lines(recording, games):
    clean, lines = score_file(recording, games), []
    for line in lines_of(recording):
        data, action = line["data"], line["data"]["action_input"]
        data["score"], data["win_score"] = data.pop("levels_completed"), data.pop("win_levels")
        action["id"] = 0 if action["id"] == "RESET" else int(action["id"][-1])
        lines += [{"data": {"tokens": 5}}, line]
    assert score_file(rewrite(recording, lines), games) == clean
    [unopened] = score_file(rewrite(recording, lines[2:]), games)
    assert unopened == replace(clean[0], frames=clean[0].frames - 1)


def test_without_baselines_there_are_actions_and_no_score(recording, caplog):
    [run] = score_file(recording)
    assert (run.level_actions, run.levels_completed, run.score) == ([3, 6, 6], 3, None)
    assert "no score" in caplog.text and "--games-dir" in caplog.text


def test_a_reset_that_competition_mode_charged_stays_in_its_play(games, tmp_path):
    _, path = kit.toolkit_play(games, kit.SHORTEST, tmp_path)
    lines = [{"data": line["data"] | {"full_reset": False}} for line in lines_of(path)]
    lines.insert(3, {"data": lines[2]["data"] | {"action_input": {"id": 0}}})
    assert [run.level_actions for run in score_file(rewrite(path, lines), games)] == [[2, 4, 4]]


def test_actions_that_were_all_logged_as_reset(recording, games, tmp_path):
    lines = lines_of(recording)[1:5]
    for line in lines:
        line["data"]["action_input"] = {"id": 0}
    assert [run.actions for run in score_file(rewrite(recording, lines), games)] == [4]
    with pytest.raises(UsageError, match="cannot be replayed"):
        recorded_actions(recording, kit.ENV)
    [folder] = import_recording(recording, tmp_path / "out")
    with pytest.raises(FramekeepError, match="actions are unknown"):
        verify_run(folder, games)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"frame": [[[0] * 65] * 64]}, "65x64, over the limit of 64x64"),
        ({"frame": [[[0]]] * 2001}, "at most 2,000 frames"),
        ({"frame": [[[16]]]}, "from 0 to 15"),
        ({"frame": [[["a"]]]}, "from 0 to 15"),
        ({"frame": [[[0], [0, 0]]]}, "differ in length"),
        ({"frame": [[0]]}, "list of rows"),
        ({"action_input": {"id": 9}}, "9 is not an action"),
        ({"action_input": "up"}, "action_input"),
        ({"levels_completed": -1}, "levels_completed"),
        ({"state": "ASLEEP"}, "state"),
        ({"game_id": "../../elsewhere"}, "game_id"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(recording, change, words):
    lines = lines_of(recording)[:4]
    lines[2]["data"] |= change
    with pytest.raises(UsageError, match=f"line 3: .*{words}") as raised:
        score_file(rewrite(recording, lines))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "line 1: not JSON"),
        (b"\x89PNG\r\n\x1a\n\xff\xfe", "line 1: not JSON"),
        (b"\x1f\x8bnot gzip at all", "Cannot read"),
        (b"[" * 100_000, "line 1: not JSON"),
        (b"12", "line 1: this is JSON, but not an object"),
        (b"[1, 2]", "line 1: .*not one"),
        (b"[]", "not an ARC recording or scorecard"),
        (b'[\n{"a": 1},\n{"a": }]', "line 3: not JSON"),
        (b'[\n{"a": 1}\n{"a": 1}]', "line 3: not JSON .Expecting ','"),
        (b'[{"a": 1}]\n[]', "line 2: not JSON .Extra data"),
        (b'{"a": 1}\n{"a": \n{"a": 1}\n', "line 2: not JSON"),
        (b'{"a": 1}\n{"a": 1,}\n', "line 2: not JSON"),
        (b'{"environments": []}\n{"environments": []}', r"line 2: not JSON \(Extra data"),
        (b'{"a": 1}\n[]\n', "line 2: .*not one"),
        (b'{"a": 1}\n', "not an ARC recording or scorecard"),
        (b'{\n"environments": [\n}', "line 3: not JSON"),
        (b'{"environments": [{"id": "a"}]}', "environments.0.runs"),
        (b'{"environments": []}', "no game was opened"),
        (b'{"actions": []}', "replay/PATH"),
        (b'{"data": {"action_input": {"id": 1}}}', "line 1: the game is not named"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_file_gets_its_cause(tmp_path, data, words):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(UsageError, match=words):
        score_file(tmp_path / "file")


def test_an_endless_line_is_refused(tmp_path):
    path = tmp_path / "endless.gz"
    path.write_bytes(gzip.compress(b'{"a": 1}\n' + b"0" * (files.MAX_LINE + 1), 1))
    with pytest.raises(UsageError, match="line 2: longer than the limit of 32,000,000"):
        score_file(path)


def a_card(**changes):
    run = {"levels_completed": 3, "actions": 15, "level_actions": [3, 6, 6], "state": "WIN"}
    run |= {"level_baseline_actions": kit.BASELINES, "score": kit.WINDING_SCORE, **changes}
    return {"environments": [{"id": kit.WALK, "runs": [run]}]}


def test_a_cards_score_is_worked_out_again(games, tmp_path, caplog):
    path = rewrite(tmp_path / "card.json", [a_card(score=99)])
    assert score_file(path)[0].score == pytest.approx(kit.WINDING_SCORE)
    assert "99.0000" in caplog.text
    rewrite(path, [a_card(level_baseline_actions=[-1] * 3, score=0)])
    assert score_file(path)[0].score is None
    assert score_file(path, games)[0].score == pytest.approx(kit.WINDING_SCORE)


def test_an_export_has_the_toolkits_layout_and_score(games, tmp_path):
    np.random.seed(0)
    _, theirs = kit.toolkit_play(games, kit.WINDING, tmp_path)
    ours = tmp_path / "ours.jsonl"
    stored = exported(kit.our_play(games, kit.WINDING, tmp_path / "run"), ours)
    for our_line, their_line in zip(lines_of(ours), lines_of(theirs), strict=True):
        assert list(our_line) == list(their_line)
        same_guid = our_line["data"] | {"guid": their_line["data"]["guid"]}
        assert json.dumps(same_guid) == json.dumps(their_line["data"])
    assert figures(score_file(ours, games)[0]) == figures(stored)


def test_a_generated_game_makes_the_round_trip(tmp_path):
    with playing("novel:3", tmp_path / "run") as player:
        for action in novel_game(3).levels[0].solution:
            player.play(**arguments_of(action))
    stored = exported(tmp_path / "run", tmp_path / "run.jsonl")
    assert stored.score and figures(score_file(tmp_path / "run.jsonl")[0]) == figures(stored)


def test_a_bundled_game_makes_the_round_trip_and_others_say_why_not(tmp_path):
    with playing("demo:glacier", tmp_path / "demo") as player:
        for action in solution("glacier"):
            player.play(**arguments_of(action))
    stored = exported(tmp_path / "demo", tmp_path / "demo.jsonl")
    assert figures(score_file(tmp_path / "demo.jsonl")[0]) == figures(stored)
    with playing(CORRIDOR, tmp_path / "rgb"):
        pass
    with pytest.raises(UsageError, match="only ARC's actions"):
        exported(tmp_path / "rgb", tmp_path / "rgb.jsonl")


def test_import_keeps_frames_times_and_reasoning(recording, games, tmp_path):
    lines = lines_of(recording)
    lines[1]["timestamp"] = "2026-01-01T00:00:00+00:00"
    lines[1]["data"]["action_input"]["reasoning"] = "Try a click."
    done = kit.framekeep("import", rewrite(recording, lines), "--out", tmp_path / "out")
    [folder] = import_recording(recording, tmp_path / "out")
    assert done.stdout == f"{folder}\n"
    with Record(folder) as record:
        assert record.header.marks == ["imported"] and record.end_reason == "win"
        assert (record.turn(1).label, record.turn(1).time) == ("ACTION6(44,60)", 1767225600)
        assert np.array_equal(record.frames(1), lines[1]["data"]["frame"])
        assert next(record.events()).reply.text == "Try a click."
    verdict = verify_run(folder, games)
    assert verdict.ok and [found.turn for found in verdict.animation_differences] == [1]


def test_import_without_an_opening_or_without_frames(recording, games, tmp_path):
    lines = lines_of(recording)[1:]
    [folder] = import_recording(rewrite(recording, lines), tmp_path / "out")
    assert (verify_run(folder, games).ok, verify_run(folder, games).gaps) == (True, [0])
    for line in lines:
        del line["data"]["frame"]
    with pytest.raises(UsageError, match=r"line 1 has no frames.*--games-dir"):
        import_recording(rewrite(recording, lines), tmp_path / "out")


def test_replay_takes_a_folder_of_recordings(games, tmp_path):
    folder = tmp_path / "recordings"
    folder.mkdir()
    for game_id in (kit.WALK, kit.STROLL):
        _, path = kit.toolkit_play(games, kit.WINDING, tmp_path, game_id)
        (folder / f"{game_id}.jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    rewrite(folder / "card.json", [a_card()])
    result = framekeep.run(
        "arc:all", out=tmp_path / "out", games_dir=games, model=f"replay/{folder}"
    )
    assert (result["games_scored"], result["rhae"]) == (2, pytest.approx(kit.WINDING_SCORE))


def test_replay_takes_the_furthest_play_less_what_would_be_refused(games, tmp_path, caplog):
    actions = [RIGHT, RIGHT, RESET, UNOFFERED, RESET, *kit.SHORTEST]
    _, path = kit.toolkit_play(games, actions, tmp_path)
    assert [action.name for action in recorded_actions(path, kit.ENV)] == ["ACTION4"] * 9
    assert "2 plays" in caplog.text and "2 actions" in caplog.text
