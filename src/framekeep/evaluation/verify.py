"""Checking a record by playing its actions again on a fresh environment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.agent.game import reset_game
from framekeep.agent.lifecycle.rebuild import Difference, opened, replay
from framekeep.agent.lifecycle.recorded import recorded_settings
from framekeep.agent.lifecycle.resume import played_elsewhere
from framekeep.env_adapters.registry import adapter_hook, environment_kind
from framekeep.memory.record import Record
from framekeep.memory.schema import Mark
from framekeep.shared.errors import FramekeepError
from framekeep.shared.game import Gap
from framekeep.shared.secrets import HIDDEN
from framekeep.shared.settings import Settings


@dataclass(frozen=True)
class Verification:
    env: str
    path: str
    ok: bool
    turns: int
    """How many were compared."""
    differences: Sequence[Difference]
    """The first difference that fails the run."""
    animation_differences: Sequence[Difference]
    """Of a run played on another machine. They do not fail it."""
    gaps: Sequence[int]
    """Turns whose frames never arrived."""
    unchecked: int
    """Turns from the first action that may not have been played. No replay can follow them."""
    log_missing: bool
    """The run lacks its write-ahead log, so it may have had more turns than these."""


def verify_run(
    folder: Path, games_dir: Path | None = None, env: Mapping[str, Any] | None = None
) -> Verification:
    """Compare a run with a fresh game. Raises FramekeepError if no turn can be compared.

    `games_dir` stands in for the folder that the run was played from. `env` holds values of the
    game's settings that the record hides.
    """
    with Record(folder) as record:
        record.warn_of_missing_log()
        record.check()
        if not record.header.spec.replayable:
            raise _not_replayable(record)
        gaps = [turn for turn in record.turns() if turn.gap]
        doubtful = [turn.number for turn in gaps if turn.action and turn.gap != Gap.LANDED]
        last = doubtful[0] - 1 if doubtful else record.last_turn
        unseen = [turn.number for turn in gaps]
        compared = sum(not turn.gap for turn in record.turns(0, last))
        if not compared:
            raise FramekeepError(f"{folder} cannot be verified: it holds no frames to compare.")
        settings = _with_hidden_values(local_settings(record, games_dir), env or {})
        differences, tolerated = _compare(record, settings, last, unseen)
        return Verification(
            env=record.header.env,
            path=str(folder),
            ok=not differences,
            turns=compared,
            differences=differences,
            animation_differences=tolerated,
            gaps=unseen,
            unchecked=record.last_turn - last,
            log_missing=record.log_missing,
        )


def local_settings(record: Record, games_dir: Path | None = None) -> Settings:
    """The run's settings, changed so that its game is played on this machine."""
    settings = recorded_settings(record)
    if games_dir:
        settings = settings.model_copy(update={"games_dir": games_dir})
    if Mark.ONLINE not in record.header.marks:
        return settings
    offline = adapter_hook(environment_kind(record.header.env), "offline")
    return offline(settings) if offline else settings


def _with_hidden_values(settings: Settings, env: Mapping[str, Any]) -> Settings:
    given = {key: env[key] for key in env if HIDDEN in str(settings.env.get(key))}
    return settings.model_copy(update={"env": settings.env | given})


def why_not_replayable(record: Record) -> str:
    imported = Mark.IMPORTED in record.header.marks
    return "its actions are unknown" if imported else "its game cannot be rebuilt by replay"


def _compare(
    record: Record, settings: Settings, last: int, unseen: Sequence[int]
) -> tuple[list[Difference], list[Difference]]:
    tolerated: list[Difference] = []
    with opened(record.header.env, settings) as env:
        opening = reset_game(env, settings.seed)
        for found in replay(env, record, opening, last):
            if found.turn in unseen:
                continue
            if not (found.animation_only and played_elsewhere(record)):
                return [found], tolerated
            tolerated.append(found)
    return [], tolerated


def _not_replayable(record: Record) -> FramekeepError:
    for turn in record.turns():
        record.frames(turn.number)
    return FramekeepError(
        f"{record.folder} cannot be verified: {why_not_replayable(record)}. "
        f"All frames of its {record.last_turn + 1} turns were read, and their checksums hold."
    )
