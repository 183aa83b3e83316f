"""`framekeep export`."""

from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options
from framekeep.shared.errors import UsageError


def command(
    run: options.RunPath,
    to: Annotated[Path, typer.Option(metavar="PATH", help="Where to write.")],
    kind: Annotated[str, typer.Option("--format", help="recording")] = "recording",
) -> None:
    """Write a run in another format."""
    from framekeep.evaluation.export import export_recording
    from framekeep.memory.database import find_run
    from framekeep.memory.record import Record

    with Record(find_run(run)) as record:
        try:
            export_recording(record, to)
        except OSError as error:
            raise UsageError(f"Cannot write {to}: {error.strerror}. Give another --to.") from error
    print(to)
