"""Generated games: start-up, variety, the proofs through the controller, and the explorer."""

import argparse
import json
import resource
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import framekeep
from benchmarks.plays import Play, scratch_folder, session
from framekeep.env_adapters.arc.rules import PALETTE
from framekeep.env_adapters.novel import VERSION
from framekeep.env_adapters.novel.game import novel_game
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.evaluation.verify import verify_run
from framekeep.shared.game import State, palette_bytes
from framekeep.shared.messages import ToolCall
from framekeep.shared.settings import Settings

EXPLORER_ALLOWANCE = 10
"""The explorer is stopped at this many times a game's shortest solution."""
UNWATCHED: dict[str, Any] = {"reports": False, "scale": 1}
"""Neither the solver nor the explorer reads reports or needs large pictures."""
SHEET_COLUMNS = 6


def _wins_and_verifies(play: Play) -> bool:
    with scratch_folder() as folder:
        with session(play, folder, **UNWATCHED) as controller:
            for action in play.actions:
                arguments = json.dumps({"action": action.name, **action.args})
                controller.call(ToolCall("", "play", arguments))
            won = controller.recorder.latest.state is State.WIN
        return won and verify_run(folder).ok


def proofs(names: list[str]) -> None:
    seconds, lengths, sets, failed = [], [], set(), []
    counts: Counter[str] = Counter()
    for name in names:
        began = time.process_time()
        make_environment(name, Settings()).reset(0)
        seconds.append(time.process_time() - began)
        game = novel_game(int(name.partition(":")[2]))
        rules, solution = game.rules, [a for level in game.levels for a in level.solution]
        lengths.append(len(solution))
        sets.add(frozenset(each.name() for each in rules.mechanics))
        counts.update(each.name() for each in [*rules.mechanics, rules.goal])
        counts["by clicks" if not rules.keys else "mixed" if rules.takes_clicks else "by keys"] += 1
        counts["scrolling"] += any(level.design.view.scrolls for level in game.levels)
        ok = _wins_and_verifies(Play(name, solution))
        print(name, "ok" if ok else "FAILED", f"{seconds[-1]:.2f} s", flush=True)
        if not ok:
            failed.append(name)
    print(f"won and verified: {len(names) - len(failed)} of {len(names)}", *failed)
    print(f"different sets of mechanics: {len(sets)}")
    print(f"start, CPU s: median {statistics.median(seconds):.2f}, worst {max(seconds):.2f}")
    print(f"peak memory, MB: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f}")
    print(f"shortest win: median {statistics.median(lengths)}, {min(lengths)} to {max(lengths)}")
    print(", ".join(f"{name} {count}" for name, count in counts.most_common()))


def explorer(names: list[str]) -> None:
    ratios, completed, levels = [], 0, 0
    for name in names:
        shortest = sum(make_environment(name, Settings()).spec.baselines)
        most = EXPLORER_ALLOWANCE * shortest
        with scratch_folder() as out:
            [run] = framekeep.run(name, out=out, max_actions=most, **UNWATCHED)["runs"]
        completed, levels = completed + run["levels_completed"], levels + run["levels"]
        if run["end_reason"] == "win":
            ratios.append(run["actions"] / shortest)
        print(
            name, run["end_reason"], run["levels_completed"], run["actions"], shortest, flush=True
        )
    print(f"levels completed: {completed} of {levels}; games won: {len(ratios)} of {len(names)}")
    print("actions over the shortest, in those:", *(f"{ratio:.1f}" for ratio in sorted(ratios)))


def sheet(names: list[str], path: Path) -> None:
    """Save each game's opening frame, side by side."""
    frames = [make_environment(name, Settings()).reset(0).frames[-1] for name in names]
    frames += [np.zeros_like(frames[0])] * (-len(frames) % SHEET_COLUMNS)
    framed = [np.pad(frame, 1) for frame in frames]
    rows = [framed[start : start + SHEET_COLUMNS] for start in range(0, len(framed), SHEET_COLUMNS)]
    picture = Image.fromarray(np.block(rows).repeat(3, axis=0).repeat(3, axis=1))
    picture.putpalette(palette_bytes(PALETTE))
    picture.save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.novel_games", description=__doc__)
    parser.add_argument("what", choices=("proofs", "explorer", "sheet"))
    parser.add_argument("seeds", help="such as 0-299")
    parser.add_argument("--to", type=Path, default=Path("sheet.png"), help="the sheet's file")
    args = parser.parse_args()
    names = resolve_environments([f"novel:{args.seeds}"], Settings())
    print(f"generator {VERSION}")
    if args.what == "sheet":
        sheet(names, args.to)
    else:
        (proofs if args.what == "proofs" else explorer)(names)


if __name__ == "__main__":
    main()
