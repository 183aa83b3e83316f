"""`framekeep stop`."""

from framekeep.cli import options


def command(run: options.RunPath) -> None:
    """Release a run opened by `start`. A later call picks it up again."""
    from framekeep.hosts.shell import client
    from framekeep.memory.database import find_run

    folder = find_run(run).resolve()
    print(f"Released {folder}." if client.stop(folder) else f"No shell was holding {folder}.")
