"""`framekeep export`."""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framekeep.cli.output import writing
from framekeep.cli.turn_counter import turn_counter
from framekeep.shared.errors import UsageError

if TYPE_CHECKING:
    from framekeep.memory.record import Record


class Format(StrEnum):
    RECORDING = "recording"
    HTML = "html"
    GIF = "gif"
    PNG = "png"
    MESSAGES = "messages"


def command(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run, or for messages a folder of runs.")
    ],
    to: Annotated[
        Path, typer.Option(metavar="PATH", help="A file, or for png and messages a folder.")
    ],
    kind: Annotated[
        Format | None,
        typer.Option("--format", help="Default: by a .html or .gif in --to, else recording."),
    ] = None,
    turns: Annotated[
        str | None, typer.Option(metavar="FIRST-LAST", help="For gif and png. Default: all.")
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(metavar="N", help="For messages: only runs that score this or more."),
    ] = None,
) -> None:
    """Write a run as an ARC recording, an offline page, an animation, frames or training data."""
    from framekeep.memory.database import DATABASE, find_run
    from framekeep.memory.record import Record

    if kind is None and to.suffix.lower() == ".png":
        raise UsageError("Frames are written to a folder. Give --format png, and a folder as --to.")
    by_suffix = {".html": Format.HTML, ".gif": Format.GIF}
    kind = kind or by_suffix.get(to.suffix.lower(), Format.RECORDING)
    if turns and kind not in (Format.GIF, Format.PNG):
        raise UsageError(f"--format {kind} holds the whole run. Leave --turns out.")
    if to.resolve().name.startswith(DATABASE):
        raise UsageError(f"{to} is the name of a run's database. Give another --to.")
    if kind == Format.MESSAGES:
        _write_messages(run, to, min_score)
        return
    if min_score is not None:
        raise UsageError("--min-score chooses among runs, which only --format messages does.")
    with Record(find_run(run)) as record:
        chosen = _chosen_turns(turns, record.last_turn)
        with writing(to):
            _write(record, kind, to, chosen)
    print(to)


def _write_messages(path: Path, to: Path, min_score: float | None) -> None:
    from framekeep.evaluation.conversations import FILE, export_conversations
    from framekeep.memory.database import find_run, find_runs

    if to.suffix.lower() == ".jsonl":
        raise UsageError(f"Give a folder as --to. It will hold {FILE} and the pictures.")
    runs = find_runs(path) or [find_run(path)]
    with writing(to):
        count = export_conversations(runs, to, min_score)
    print(f"Conversations: {count:,}", file=sys.stderr)
    print(to / FILE)


def _chosen_turns(text: str | None, latest: int) -> range:
    found = re.fullmatch(r"t?(\d{1,9})(?:-t?(\d{1,9}))?", text or f"0-{latest}")
    turns = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
    if not turns or turns[-1] > latest:
        raise UsageError(f"--turns takes FIRST-LAST within 0-{latest}, not {text!r:.40}.")
    return turns


def _write(record: "Record", kind: Format, to: Path, turns: range) -> None:
    if kind == Format.RECORDING:
        from framekeep.evaluation.benchmarks.arc.recordings import export_recording

        export_recording(record, to)
    elif kind == Format.HTML:
        from framekeep.viewer.offline import export_html

        with turn_counter():
            export_html(record, to)
    else:
        from framekeep.viewer.animation import export_gif, export_png

        (export_gif if kind == Format.GIF else export_png)(record, to, turns)
