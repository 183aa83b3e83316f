"""`framekeep play`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options, view
from framekeep.shared.errors import UsageError


@options.with_flags("games_dir", "max_actions", "seed", "config", "assignments")
def command(
    env: Annotated[str, typer.Argument(metavar="ENV")],
    out: options.Out = None,
    *,
    flags: options.Flags,
    host: view.Host = "127.0.0.1",
    port: view.Port = None,
    browser: view.Open = True,
) -> None:
    """Play a game yourself, in a browser. It is recorded and scored like any run."""
    from framekeep.agent.lifecycle.open import needs_playing
    from framekeep.agent.presets import make_settings
    from framekeep.env_adapters.registry import resolve_environments, short_name
    from framekeep.evaluation.scoring.baselines import HUMAN
    from framekeep.evaluation.sweep.request import new_out
    from framekeep.hosts.external import open_player, serve_until_over
    from framekeep.shared.calls import CallQueue
    from framekeep.viewer.app import PlayCalls
    from framekeep.viewer.server import serving

    settings = make_settings(options.gather(**flags) | {"model": HUMAN})
    name, *others = resolve_environments([env], settings)
    if others:
        raise UsageError(f"{env} is {len(others) + 1} games. Name one, such as {name}.")
    out = out or new_out()
    folder = out / short_name(name)
    if not needs_playing(name, folder, settings):
        raise UsageError(f"The run in {folder} has ended. To play again, give another --out.")
    calls: PlayCalls = CallQueue()
    # The game stays on this thread, which has no event loop. The server outlasts the session.
    with serving([folder], host=host, port=port, calls=calls) as address:
        with open_player(name, folder, settings, marks=()) as player:
            try:
                print(f"Recording to {folder}. To go on after a stop, give --out {out}")
                view.announce(address, browser)
                serve_until_over(player, calls)
            except KeyboardInterrupt:
                return
        _print_result(folder)
        view.wait_for_interrupt()


def _print_result(folder: Path) -> None:
    from framekeep.evaluation.scoring.scores import score_run
    from framekeep.memory.record import Record

    with Record(folder) as record:
        run = score_run(record)
    score = "" if run.score is None else f" Score ({run.measure}): {run.score:.2f}."
    print(f"Ended by {run.end_reason} after {run.actions} actions.{score}")
    print("The page stays up until Ctrl-C.", flush=True)
