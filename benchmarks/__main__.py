"""Run the benchmarks, on the bundled games or on real games and traces."""

import argparse
import importlib
import inspect
import os
import platform
from pathlib import Path

from benchmarks.plays import bundled_plays, traced_plays

NAMES = (
    "run_speed",
    "action_speed",
    "step_speed",
    "request_speed",
    "frame_speed",
    "long_run",
    "sweep_speed",
    "command_speed",
    "report_speed",
    "viewer_speed",
    "tokens",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", choices=NAMES, help="default: all")
    parser.add_argument("--games-dir", type=Path, help="the ARC toolkit's environment_files")
    parser.add_argument("--traces", type=Path, help="a folder of traces of those games")
    args = parser.parse_args()
    if bool(args.games_dir) != bool(args.traces):
        parser.error("--games-dir and --traces go together")
    plays = traced_plays(args.games_dir, args.traces) if args.traces else bundled_plays()
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    print(f"{len(plays)} plays, {sum(len(play.actions) for play in plays):,} actions")
    for name in args.names or NAMES:
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n{name}: {inspect.getdoc(module).splitlines()[0]}", flush=True)
        wants_plays = inspect.signature(module.measure).parameters
        for figure, value in (module.measure(plays) if wants_plays else module.measure()).items():
            print(f"  {figure:<52}{value:>12,.{0 if abs(value) >= 100 else 3}f}", flush=True)


if __name__ == "__main__":
    main()
