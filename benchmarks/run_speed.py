"""`framekeep run` as a whole process, on a loopback socket: its start, and each single action."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.plays import Play, compared_play, play_arguments, scratch_folder
from benchmarks.server import PROVIDERS, serving, stream_of
from framekeep.memory.database import find_runs
from framekeep.memory.record import Record
from framekeep.notes.tools import CHECKPOINT

ACTIONS = 300
ROUNDS = 3
OPENING_TOKENS, TOKENS_AN_ACTION = 3_000, 450
"""What the server counts, so that a context fills and is handed off as with a real model."""


@dataclass(frozen=True)
class Timing:
    first_request: float
    """Seconds from the command."""
    action: float
    """Seconds from the first action's request to the last's, for each action between."""
    whole: float
    """Seconds from the command to its exit."""


def measure(plays: Sequence[Play]) -> dict[str, float]:
    """Medians, by the clock."""
    whole = compared_play(plays)
    play, figures = Play(whole.env, whole.actions[:ACTIONS], whole.games_dir), {}
    for provider in PROVIDERS:
        rounds = [[timed_run(play, provider, on) for on in (True, False)] for _ in range(ROUNDS)]
        on, off = zip(*rounds, strict=True)
        for name, values in {
            "to the first request, s": [each.first_request for each in (*on, *off)],
            "an action with reports on, ms": [1000 * each.action for each in on],
            "an action with reports off, ms": [1000 * each.action for each in off],
            f"all {len(play.actions)} actions of {play.env[:12]}, s": [each.whole for each in on],
        }.items():
            figures[f"{provider}/: {name}"] = statistics.median(values)
    return figures


class _Player:
    """Answers with the play's actions in turn, and with a checkpoint when it is asked for one."""

    def __init__(self, play: Play, provider: str) -> None:
        self._calls = [json.dumps(play_arguments(action)) for action in play.actions]
        self._provider = provider
        self._tokens = OPENING_TOKENS
        self.times: list[float] = []

    def answer(self, body: bytes) -> bytes:
        turn, tokens = len(self.times), self._tokens
        if CHECKPOINT.encode() in body[-1_000:]:
            self._tokens = OPENING_TOKENS
            notes = '{"working_memory": "Go on."}'
            return stream_of(self._provider, f"notes_{turn}", CHECKPOINT, notes, tokens=tokens)
        self.times.append(time.perf_counter())
        self._tokens += TOKENS_AN_ACTION
        return stream_of(self._provider, f"call_{turn}", "play", self._calls[turn], tokens=tokens)


def timed_run(play: Play, provider: str, reports: bool) -> Timing:
    """Exits unless the run has recorded exactly the play's actions."""
    player = _Player(play, provider)
    keys = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CHAT_API_KEY"), "unused")
    with scratch_folder() as out, serving(player.answer) as url:
        command = [sys.executable, "-m", "framekeep", "run", play.env, "--out", out]
        command += ["--model", f"{provider}/{PROVIDERS[provider]}", "--base-url", url]
        command += ["--max-actions", str(len(play.actions))]
        command += ["--set", f"reports={json.dumps(reports)}"]
        command += ["--games-dir", play.games_dir] if play.games_dir else []
        began = time.perf_counter()
        done = subprocess.run(command, env=os.environ | keys, capture_output=True, text=True)
        whole = time.perf_counter() - began
        if done.returncode:
            raise SystemExit(f"The benchmark's run failed: {done.stderr}")
        with Record(find_runs(out)[0]) as record:
            if [turn.action for turn in record.turns(1)] != list(play.actions):
                raise SystemExit(f"The benchmark's run played other actions: {done.stderr}")
    first, *_, last = player.times
    return Timing(first - began, (last - first) / (len(player.times) - 1), whole)
