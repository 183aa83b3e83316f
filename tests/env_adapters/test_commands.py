"""These environments through the real commands."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import framekeep
from framekeep.evaluation.verify import verify_run
from tests.models.server import KEY, MODELS, Answer, Call, Failure, Server

EXAMPLE = Path(__file__).parents[2] / "examples/catch.py"


def command(*arguments):
    line = [sys.executable, "-m", "framekeep", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True)


@pytest.fixture
def key(no_real_keys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def test_check_passes_the_example_and_fails_a_broken_copy(tmp_path):
    broken = tmp_path / "broken.py"
    broken.write_text(EXAMPLE.read_text().replace("np.uint8", "float"))
    result = command("check", f"py:{EXAMPLE}:Catch", f"py:{broken}:Catch", "--json")
    sound, failed = json.loads(result.stdout)["environments"]
    assert (result.returncode, sound["ok"], failed["ok"]) == (1, True, False)
    assert "not uint8" in failed["problems"][0]


def test_a_question_is_asked_blind_and_then_judged(tmp_path, key):
    Image.new("RGB", (40, 30), "red").save(tmp_path / "secret-name.png")
    answer = Answer(calls=[Call("play", {"action": "answer", "text": "red"})])
    with Server([answer, Failure("overloaded"), Answer("True")]) as server:
        model, url = MODELS["openai"], server.url("openai")
        options = {"question": "Which colour?", "answer": "scarlet"}
        name, out = f"image:{tmp_path}/secret-name.png", tmp_path / "runs"
        [run] = framekeep.run(name, out=out, model=model, base_url=url, env=options)["runs"]
        result = command("judge", out, "--model", model, "--base-url", url, "--set=retry_seconds=0")
    asked = server.seen[0]
    assert np.all(asked.images[0].pixels == (255, 0, 0)) and "Which colour?" in asked.system
    assert b"scarlet" not in asked.raw and b"secret-name" not in asked.raw
    assert sorted(asked.tools) == ["inspect", "play", "read_pixels"]
    assert (run["score"], run["measure"]) == (0, "normalised_exact_match")
    assert f"100.00%  model-judged by {model}" in result.stdout


@pytest.mark.parametrize(
    ("name", "move"),
    [
        ("gym:Pendulum-v1", {"action": "set", "torque": 9, "hold": 3}),
        ("pygame:{examples}/aliens.py", {"action": "press", "keys": ["left", "space"]}),
    ],
)
def test_a_run_is_recorded_and_verified(name, move, tmp_path, key):
    pytest.importorskip("gymnasium", reason="install the gym extra")
    examples = Path(pytest.importorskip("pygame").__file__).parent / "examples"
    with Server(lambda seen: Answer(calls=[Call("play", move)])) as server:
        settings = {"model": MODELS["openai"], "base_url": server.url("openai"), "max_actions": 2}
        framekeep.run(name.format(examples=examples), out=tmp_path, **settings)
    with framekeep.open_run(tmp_path) as run:
        assert [turn.frame_count >= 3 for turn in run.turns[1:]] == [True, True]
        assert verify_run(run.path, None).ok
