"""How soon a real Chromium shows a run of 2,000 turns and 40,000 frames, and a sweep of 500 runs.

Times are on the wall clock, unless their names say CPU.

Run it with: python -m benchmarks.viewer_speed
"""

import contextlib
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.report_speed import GAMES, PRESETS, REPEATS, make_sweep
from framekeep import Action, ActionSpec, EnvSpec, Observation
from framekeep.agent.lifecycle.open import open_session
from framekeep.agent.loop import Loop
from framekeep.env_adapters.arc.rules import PALETTE
from framekeep.env_adapters.browser.chromium import find_chromium
from framekeep.shared.messages import Reply, ToolCall, Usage
from framekeep.shared.model import Model, Request
from framekeep.shared.settings import Settings
from framekeep.viewer.server import serving

TURNS = 2_000
FRAMES_A_TURN = 20
LEVELS = 10
OPENINGS = 5
JUMPS = 100
SWEEP_RUNS = GAMES * REPEATS * len(PRESETS)
THOUGHT = "The block moved one tile left in t1 f3, so the door should open next. " * 8

# Resolves once the page has drawn a frame whose address starts as given.
SHOWN = """address => new Promise((resolve, reject) => {
  setTimeout(reject, 20000, new Error(`${address} was never shown`));
  const check = () => document.querySelector(".where")?.textContent.startsWith(address)
    ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check);
  requestAnimationFrame(check);
})"""
# It names no frame, like the arrow keys and the timeline.
JUMP = f"""async t => {{
  const began = performance.now();
  location.hash = `run=long&t=${{t}}`;
  return await ({SHOWN})(`t${{t}} `) - began;
}}"""
# Resolves once the browser has painted this many runs in the grid of games.
LISTED = """count => new Promise((resolve, reject) => {
  setTimeout(reject, 60000, new Error("The runs were never shown"));
  const check = () => document.querySelectorAll(".pill").length === count
    ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check);
  requestAnimationFrame(check);
})"""


class Busy:
    """A 64x64 board on which every frame repaints a tile."""

    spec = EnvSpec("Go on.", [ActionSpec("GO")], PALETTE, levels=LEVELS, baselines=[100] * LEVELS)

    def reset(self, seed: int) -> Observation:
        self.random, self.turn = np.random.default_rng(seed), 0
        self.board = self.random.integers(0, 16, (16, 16), np.uint8)
        return Observation([self.draw()])

    def step(self, action: Action) -> Observation:
        self.turn += 1
        frames = [self.draw() for _ in range(FRAMES_A_TURN)]
        return Observation(frames, levels_completed=(self.turn - 1) * LEVELS // TURNS)

    def draw(self) -> np.ndarray:
        row, column, colour = self.random.integers(0, 16, 3)
        self.board[row, column] = colour
        return self.board.repeat(4, 0).repeat(4, 1)


class Talker(Model):
    """A script that says a paragraph at each turn, and adds to its guide at every tenth."""

    def reply(self, request: Request) -> Reply:
        turn = request.status.turn if request.status else 0
        calls = [ToolCall("go", "play", '{"action": "GO"}')]
        if turn % 10 == 0:
            line = json.dumps({"note": "guide", "new": f"Something was learned at t{turn}."})
            calls.insert(0, ToolCall("note", "edit_note", line))
        return Reply(THOUGHT, calls, THOUGHT, usage=Usage(20_000, 300))


def measure() -> dict[str, float]:
    """From navigation to the first frame drawn, and from a new address to its frame and log."""
    chromium = find_chromium()
    with tempfile.TemporaryDirectory() as folder:
        record_run(Path(folder, "long"))
        figures = time_page(Path(folder), chromium)
    with tempfile.TemporaryDirectory() as folder:
        return figures | time_experiment(make_sweep(Path(folder)), chromium)


def time_experiment(out: Path, chromium: Path) -> dict[str, float]:
    """From navigation to the whole grid of games. The server reads the runs once, as it starts."""
    from playwright.sync_api import sync_playwright

    openings, costs = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        began = time.process_time()
        with serving([out], port=0) as address:
            page.goto(address, wait_until="commit")
            page.evaluate(LISTED, SWEEP_RUNS)
            reading = time.process_time() - began
            for _ in range(OPENINGS):
                page.goto("about:blank")
                began = cpu_seconds()
                page.goto(address, wait_until="commit")
                openings.append(page.evaluate(LISTED, SWEEP_RUNS))
                costs.append(cpu_seconds() - began)
    return {
        "experiment_start_cpu_ms": 1000 * reading,
        "experiment_open_ms": statistics.median(openings),
        "experiment_open_cpu_ms": 1000 * statistics.median(costs),
    }


def cpu_seconds() -> float:
    """Of this process, which is the server, and of the browser's, those that have ended too."""
    own = psutil.Process()
    seconds = 0.0
    for process in (own, *own.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def time_page(folder: Path, chromium: Path) -> dict[str, float]:
    from playwright.sync_api import sync_playwright

    chance, openings = random.Random(0), []
    with serving([folder], port=0) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        for _ in range(OPENINGS):
            page.goto("about:blank")
            page.goto(address, wait_until="commit")
            openings.append(page.evaluate(SHOWN, "t0 "))
        turns = chance.sample(range(1, TURNS + 1), JUMPS)
        jumps = [page.evaluate(JUMP, turn) for turn in turns]
    return {
        "viewer_open_ms": statistics.median(openings),
        "viewer_open_slowest_ms": max(openings),
        "viewer_turn_ms": statistics.median(jumps),
        "viewer_turn_slowest_ms": max(jumps),
    }


def record_run(folder: Path) -> None:
    settings = Settings(model="scripted", max_actions=TURNS, reports=False, tiles=False)
    with open_session(f"py:{Path(__file__).resolve()}:Busy", folder, settings) as controller:
        Loop(controller, Talker()).run()


if __name__ == "__main__":
    for name, value in measure().items():
        print(f"{name}: {value:.0f}")
