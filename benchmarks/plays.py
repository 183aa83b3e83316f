"""What the benchmarks play: a game and a fixed list of actions."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.agent.controller import Controller
from framekeep.agent.lifecycle.open import open_session
from framekeep.agent.loop import Loop
from framekeep.agent.presets import make_settings
from framekeep.env_adapters import demo
from framekeep.env_adapters.arc.rules import SPEC
from framekeep.env_adapters.arc.traces import read_trace
from framekeep.env_adapters.demo.puzzle import shortest_solution
from framekeep.shared.errors import RunStopped
from framekeep.shared.game import Action
from framekeep.shared.messages import ToolCall
from framekeep.shared.model import Model


@dataclass(frozen=True)
class Play:
    env: str
    actions: Sequence[Action]
    games_dir: Path | None = None
    calls: Sequence[Mapping[str, Any]] = ()
    """The tool calls that a model played it with, each with `turn`, `name` and `arguments`."""


def bundled_plays() -> list[Play]:
    return [
        Play(f"demo:{name}", [action for level in levels for action in shortest_solution(level)])
        for name, levels in demo.LEVELS.items()
    ]


def traced_plays(games_dir: Path, traces: Path) -> list[Play]:
    plays = []
    for path in sorted(traces.glob("*.json")):
        data = json.loads(path.read_bytes())
        trace = read_trace(path, data)
        plays.append(Play(f"arc:{trace.game_id}", trace.actions, games_dir, data.get("calls", ())))
    return plays


def compared_play(plays: Sequence[Play]) -> Play:
    """That of the game on which other harnesses were measured, or else the first."""
    return next((play for play in plays if play.env.startswith("arc:ls20")), plays[0])


def play_arguments(action: Action) -> dict[str, Any]:
    return {"action": action.name, **{key: at * SPEC.scale for key, at in action.args.items()}}


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="framekeep-benchmark-") as folder:
        yield Path(folder)


@contextlib.contextmanager
def session(play: Play, folder: Path, **values: Any) -> Iterator[Controller]:
    """A run that ends with the play's last action."""
    given = {"games_dir": play.games_dir, "max_actions": len(play.actions), **values}
    with open_session(play.env, folder, make_settings(given)) as controller:
        yield controller


def replay_calls(controller: Controller, play: Play) -> None:
    """Make the play's recorded calls. Exits unless each plays exactly what it played then."""
    for call in play.calls:
        if (turn := controller.recorder.last_turn) != call["turn"]:
            raise SystemExit(f"{play.env}: the call made at t{call['turn']} now comes at t{turn}.")
        controller.call(ToolCall("id", call["name"], json.dumps(call["arguments"])))
    if [turn.action for turn in controller.recorder.turns(1)] != list(play.actions):
        raise SystemExit(f"{play.env}: the recorded calls no longer play the recorded actions.")


def play_through(controller: Controller, model: Model) -> None:
    try:
        Loop(controller, model).run()
    except RunStopped as stop:
        raise SystemExit(f"The benchmark's run stopped early: {stop.reason} {stop}") from stop
