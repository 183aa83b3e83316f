"""Checking a record by playing its actions again on a fresh environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from framekeep.agent.game import environment_errors
from framekeep.agent.rebuild import Difference, opened, replay
from framekeep.agent.resume import played_elsewhere, recorded_settings
from framekeep.memory.header import Mark
from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError


@dataclass(frozen=True)
class Verdict:
    env: str
    path: str
    ok: bool
    turns: int
    differences: Sequence[Difference]
    """The first difference that fails the run."""
    animation_differences: Sequence[Difference]
    """Of a run played on another machine. They do not fail it."""


def verify_run(folder: Path, games_dir: Path | None = None) -> Verdict:
    """`games_dir` stands in for the folder that the run was played from."""
    with Record(folder) as record:
        record.check()
        header, last = record.header, record.last_turn
        settings = recorded_settings(record)
        if games_dir:
            settings = settings.model_copy(update={"games_dir": games_dir})
        if Mark.ONLINE in header.marks:
            local = {key: value for key, value in settings.env.items() if key == "render"}
            settings = settings.model_copy(update={"env": local})
        elif not header.spec.replayable:
            for number in range(last + 1):
                record.frames(number)
            raise FramekeepError(
                f"{folder} cannot be verified: its game cannot be rebuilt by replay. "
                f"All frames of its {last + 1} turns were read, and their checksums hold."
            )
        differences: list[Difference] = []
        tolerated: list[Difference] = []
        with opened(header.env, settings) as env:
            with environment_errors():
                opening = env.reset(settings.seed)
            for found in replay(env, record, opening, last):
                (
                    tolerated if found.animation_only and played_elsewhere(record) else differences
                ).append(found)
                if differences:
                    break
        return Verdict(header.env, str(folder), not differences, last + 1, differences, tolerated)
