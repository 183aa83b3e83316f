"""Our counting and scoring beside the toolkit's own scorecard."""

import hashlib
import json
import random

import pytest

import framekeep
from framekeep.evaluation.benchmarks.arc.official import score_file
from framekeep.evaluation.benchmarks.arc.recordings import import_recording
from framekeep.evaluation.scoring.scores import score_run
from framekeep.evaluation.verify import verify_run
from framekeep.memory.record import Record
from tests.env_adapters.arc import kit
from tests.env_adapters.arc.kit import CLICK, DIE, LEFT, RESET, RIGHT, UNOFFERED
from tests.players import playing


def random_actions(seed):
    rng = random.Random(seed)
    moves = [RIGHT, LEFT, CLICK, DIE, RESET, UNOFFERED]
    return [RIGHT, *rng.choices(moves, [14, 1, 1, 1, 4, 1], k=rng.randrange(40))]


def figures(run):
    return run.actions, run.levels_completed, list(run.level_actions), run.score


def stored_figures(folder):
    with Record(folder) as record:
        return figures(score_run(record))


@pytest.mark.parametrize("seed", range(25))
def test_a_random_play_scores_as_on_the_toolkits_card(games, tmp_path, seed):
    with playing(kit.ENV, tmp_path / "run", games_dir=games) as player:
        played = [
            [name, *point]
            for name, *point in random_actions(seed)
            if player.play(action=name, **{a: 8 * n for a, n in zip("xy", point, strict=False)}).ok
        ]
    [official], _ = kit.toolkit_play(games, played, tmp_path)
    assert stored_figures(tmp_path / "run") == figures(official)


@pytest.mark.parametrize("seed", range(25))
def test_a_random_recording_scores_as_on_the_toolkits_card(games, tmp_path, seed):
    """These plays have full resets, unoffered actions, and actions after the end."""
    runs, recording = kit.toolkit_play(games, random_actions(seed), tmp_path)
    official = [figures(run) for run in runs if run.actions]
    lines = [json.loads(line)["data"] for line in recording.read_text().splitlines()]
    forms = {
        "as the toolkit writes it": lines,
        "as its server answers": [line | {"full_reset": False} for line in lines],
        "without frames": [line | {"frame": None} for line in lines],
        "actions only": [{key: line[key] for key in ("game_id", "action_input")} for line in lines],
    }
    for form, data in forms.items():
        recording.write_text("\n".join(json.dumps({"data": line}) for line in data))
        assert [figures(run) for run in score_file(recording, games)] == official, form
    imported = import_recording(recording, tmp_path / "out", games)
    assert list(map(stored_figures, imported)) == official
    assert all(verify_run(folder).ok for folder in imported)


def test_the_25_traces(arc_games, reference_data, tmp_path):
    traces = reference_data / "traces"
    result = framekeep.run("arc:all", out=tmp_path, games_dir=arc_games, model=f"replay/{traces}")
    assert result["rhae"] == pytest.approx(97.1817241915504, abs=1e-12)
    assert len(result["runs"]) == 25
    for run in result["runs"]:
        trace = json.loads((traces / f"{run['env'].removeprefix('arc:')}.json").read_text())
        digest = hashlib.sha256()
        with framekeep.open_run(run["path"]) as stored:
            for frame in stored.all_frames():
                digest.update(frame.tobytes())
        assert (run["end_reason"], run["level_actions"], run["frames"], digest.hexdigest()) == (
            "win",
            *(trace["expected"][k] for k in ("level_actions", "total_frames", "frames_sha256")),
        )
