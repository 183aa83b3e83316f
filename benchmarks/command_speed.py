"""Whole commands, from the start of the process to its end."""

import json
import statistics
import subprocess
import sys
import time

from benchmarks.plays import scratch_folder

TURNS = 1_500
SAMPLES = 9


def _framekeep(*arguments: object) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "framekeep", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def _median(*arguments: object) -> float:
    return statistics.median(_framekeep(*arguments) for _ in range(SAMPLES))


def measure() -> dict[str, float]:
    with scratch_folder() as out:
        _framekeep("start", "demo:glacier", "--out", out)
        try:
            plan = json.dumps({"plan": "(A1 RESET)*50", "keep_going": True})
            for _ in range(TURNS // 100):
                _framekeep("call", out, "play", plan)
            call = _median("call", out, "play", '{"plan": "A1 RESET", "keep_going": true}')
        finally:
            _framekeep("stop", out)
        return {
            "--help, s": _median("--help"),
            f"call at turn {TURNS:,}, s": call,
            "score of that run, s": _median("score", out),
        }
