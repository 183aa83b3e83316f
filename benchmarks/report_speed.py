"""`score` and `report` over 500 runs of 450 actions: 25 games, two presets, ten repeats."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import framekeep
from benchmarks.plays import scratch_folder
from framekeep.evaluation.sweep.folders import StoredJob, update_manifest
from framekeep.memory.recorder import Recorder

GAMES, REPEATS, ACTIONS = 25, 10, 450
PRESETS = ("default", "paper")
SAMPLES = 3


def make_sweep(folder: Path) -> Path:
    """One real run for each preset, copied under a new id for each game and repeat."""
    out, entries = folder / "sweep", {}
    played = framekeep.run(
        "demo:fireflies", out=folder / "played", preset=PRESETS, max_actions=ACTIONS
    )
    for run in played["runs"]:
        for game in range(GAMES):
            env, first = f"demo:game{game}", f"{run['preset']}/game{game}"
            with Recorder.open(shutil.copytree(run["path"], out / first)) as recorder:
                recorder.amend_header(env=env, id=first)
                settings = recorder.header.settings
            entries[first] = StoredJob(env, 1, run["preset"], settings)
            for repeat in range(2, REPEATS + 1):
                name = f"{first}.{repeat}"
                with Recorder.open(shutil.copytree(out / first, out / name)) as recorder:
                    recorder.amend_header(id=name)
                entries[name] = StoredJob(env, repeat, run["preset"], settings)
    update_manifest(out, entries)
    return out


def _seconds(*arguments: object) -> tuple[float, float]:
    """Wall time, and CPU time where the system tells it."""
    command = [sys.executable, "-m", "framekeep", *map(str, arguments)]
    began, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])


def measure() -> dict[str, float]:
    figures = {}
    with scratch_folder() as folder:
        out = make_sweep(folder)
        for name, arguments in {
            "score": ["score", out],
            "report as text": ["report", out],
            "report as HTML": ["report", out, "--format", "html"],
        }.items():
            wall, cpu = zip(*(_seconds(*arguments) for _ in range(SAMPLES)), strict=True)
            figures[f"{name}, s"] = statistics.median(wall)
            figures[f"{name}, CPU s"] = statistics.median(cpu)
    return figures
