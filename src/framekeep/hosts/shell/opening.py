"""Opening a run for a shell, or taking one up again with other limits."""

from pathlib import Path

from framekeep.agent.lifecycle.recorded import continuing
from framekeep.agent.lifecycle.resume import changed_settings
from framekeep.hosts.external import place_run
from framekeep.hosts.shell import client
from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from framekeep.shared.settings import Settings


def start_run(
    name: str,
    out: Path,
    settings: Settings,
    idle_seconds: float | None = None,
    *,
    new: bool = False,
) -> Path:
    """The run's folder, with its background process serving."""
    while True:
        env, run = place_run(name, out, settings, new=new)
        with client.starting_alone(run):
            # Another game may have been started in that folder meanwhile.
            if new or place_run(name, out, settings) == (env, run):
                _serve(run, env, settings, idle_seconds)
                return run


def _serve(run: Path, env: str, settings: Settings, idle_seconds: float | None) -> None:
    if line := client.connect(run):
        line.close()
        if not _needs_restart(run, env, settings):
            return
        client.stop(run)
    if (run / DATABASE).exists():
        # The order names every setting, as if the user had.
        with Record(run) as record:
            settings = continuing(settings, record.header.settings)
    order = {"cwd": str(Path.cwd()), "idle_seconds": idle_seconds}
    client.launch(run, {**order, "env": env, "settings": settings.model_dump(mode="json")})


def _needs_restart(run: Path, env: str, settings: Settings) -> bool:
    with Record(run) as record:
        changed = changed_settings(record, env, settings)
        if changed and not record.header.spec.replayable:
            raise UsageError(
                f"Changing {', '.join(changed)} needs a restart, and this game cannot be rebuilt "
                "by replay. Give the settings that it was started with."
            )
    return bool(changed)
