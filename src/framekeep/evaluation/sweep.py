"""Playing several games into one folder."""

from collections.abc import Sequence
from pathlib import Path

from framekeep.agent.session import needs_playing
from framekeep.env_adapters.registry import resolve_environments, short_name
from framekeep.evaluation.runner import check_player, play_run
from framekeep.shared.settings import Settings


def run_sweep(names: Sequence[str], out: Path, settings: Settings) -> list[Path]:
    """Play each game in a folder of its own, and return the folders."""
    runs = {env: out / short_name(env) for env in resolve_environments(list(names), settings)}
    for env, folder in runs.items():
        if needs_playing(env, folder, settings):
            check_player(env, settings)
    for env, folder in runs.items():
        play_run(env, folder, settings)
    return list(runs.values())
