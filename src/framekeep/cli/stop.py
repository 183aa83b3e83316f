"""`framekeep stop`."""

from framekeep.cli import options


def command(run: options.RunPath) -> None:
    """Release a run opened by `start`. A later call picks it up, if replay rebuilds its game."""
    from framekeep.hosts.shell import client
    from framekeep.memory.database import find_run
    from framekeep.memory.record import Record

    folder = find_run(run).resolve()
    client.read_launch(folder)
    client.stop(folder)
    with Record(folder) as record:
        reason, turn = record.end_reason, record.last_turn
        if reason and not reason.failed and not reason.waiting:
            state = f"The run has ended ({reason}) at t{turn}."
        elif record.header.spec.replayable:
            state = f"The run is paused at t{turn}, and the next call picks it up."
        else:
            state = f"The run is kept up to t{turn}. Replay cannot rebuild it, so it cannot go on."
    print(f"Released {folder}. {state}")
