"""Handles over a whole run: through the shell, a handoff and a restart."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from framekeep.memory.schema import CallEvent, HandoffEvent
from tests.inspect_tools.toolbox.scenes import KEYS, region
from tests.players import Scripted, calling, run_loop

MERGE = """
rows = {(row["x"], row["y"]): row for row in tab1 + tab2}.values()
picture = Image.fromarray(frame())
for row in rows:
    corners = row["x"], row["y"], row["x"] + row["width"], row["y"] + row["height"]
    ImageDraw.Draw(picture).rectangle(corners, "lime")
print(len(tab1), len(tab2), len(rows))
show(picture, "merged")
"""


def framekeep(*words):
    command = [sys.executable, "-m", "framekeep", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=True, input="").stdout


def test_two_finds_are_merged_in_code_and_the_drawing_outlives_a_restart(tmp_path, sandbox):
    samples = pytest.importorskip("matplotlib.cbook", reason="install matplotlib")
    photo = Image.open(samples.get_sample_data("grace_hopper.jpg", asfileobj=False))
    for place in [(20, 420), (230, 520), (440, 60), (450, 300)]:
        photo.paste(photo.crop((200, 170, 250, 215)), place)
    photo.save(tmp_path / "eyes.jpg", quality=90)
    runs = tmp_path / "runs"

    def call(tool, **arguments):
        return json.loads(framekeep("call", runs, tool, json.dumps(arguments), "--json"))

    options = ["--out", runs, "--tools", "find,python", "--set", "env.question=How many?"]
    framekeep("start", f"image:{tmp_path / 'eyes.jpg'}", *options)
    try:
        for half in (region(0, 0, 320, 600), region(180, 0, 332, 600)):
            call("find", like={"region": region(200, 170, 50, 45)}, region=half)
        text = call("python", code=MERGE)["text"]
        assert text.startswith("3 4 5\n") and "pic3 = picture 512x600, by python" in text
        framekeep("stop", runs)
        [path] = call("inspect", views=[{"handle": "pic3"}])["images"]
        assert tuple(np.asarray(Image.open(path))[320, 470]) == (0, 255, 0)
    finally:
        framekeep("stop", runs)


def test_a_handle_works_in_the_context_after_a_handoff(tmp_path):
    calls = [
        calling("find", colour="red"),
        *[calling("play", action="WAIT")] * 8,
        calling("inspect", views=[{"handle": "pic1"}]),
        calling("play", action="WAIT"),
    ]

    def script(request):
        if request.handoff:
            return calling("save_compact_checkpoint", working_memory="The keys are in pic1.")
        return calls.pop(0)

    values = {"tools": "find", "context_images": 6, "max_actions": 9}
    with run_loop(KEYS, tmp_path, Scripted(script), **values) as record:
        [look] = [e for e in record.events(CallEvent) if e.name == "inspect"]
        assert next(record.events(HandoffEvent)).id < look.id
        assert look.result.ok and look.result.parts[0].recipe == {"handle": "pic1"}
