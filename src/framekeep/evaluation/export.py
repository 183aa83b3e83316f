"""Writing a run as an official ARC recording."""

from pathlib import Path

from framekeep.env_adapters.arc.recordings import ACTION_NAMES, recording_line
from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from framekeep.shared.game import State


def export_recording(record: Record, to: Path) -> None:
    header = record.header
    if {action.name for action in header.spec.actions} != set(ACTION_NAMES) or record.frame(
        0
    ).ndim != 2:
        raise UsageError(
            f"A recording holds only ARC's actions and grids, which {header.env} was not played "
            "with. Use --format html, gif or png."
        )
    game_id, offered = header.env.partition(":")[2], record.turn(0).available
    with to.open("w", encoding="utf-8", newline="\n") as file:
        for turn in record.turns():
            offered = turn.available if turn.state == State.PLAYING else offered
            frames = record.frames(turn.number)
            line = recording_line(
                game_id, header.id, header.spec.levels or 0, turn, frames, offered
            )
            file.write(line + "\n")
