"""The score of a run, and of many."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from framekeep.evaluation import rhae
from framekeep.memory.events import Kind
from framekeep.memory.record import Record
from framekeep.shared.messages import Usage

RHAE = "rhae"


@dataclass(frozen=True)
class RunScore:
    env: str
    path: str
    model: str
    end_reason: str | None
    """None for a run that is going on or was killed."""
    levels_completed: int
    levels: int | None
    level_actions: Sequence[int]
    level_baselines: Sequence[int]
    level_scores: Sequence[float]
    actions: int
    frames: int
    handoffs: int
    measure: str
    score: float | None
    usage: Usage
    marks: Sequence[str]


def score_run(record: Record) -> RunScore:
    header, latest = record.header, record.latest
    spec = header.spec
    actions = level_actions(record)
    scores = rhae.level_scores(spec.baselines, actions, latest.levels_completed)
    measure = (
        RHAE if spec.baseline_source == "human" else f"efficiency against a {spec.baseline_source}"
    )
    return RunScore(
        env=header.env,
        path=str(record.folder),
        model=header.settings["model"],
        end_reason=record.end_reason,
        levels_completed=latest.levels_completed,
        levels=spec.levels,
        level_actions=actions,
        level_baselines=spec.baselines,
        level_scores=scores,
        actions=latest.number,
        frames=record.query("SELECT sum(frame_count) FROM turns")[0][0],
        handoffs=record.count(Kind.HANDOFF),
        measure=measure if spec.baselines else spec.measure,
        score=rhae.game_score(scores) if spec.baselines else latest.score,
        usage=record.usage(),
        marks=header.marks,
    )


def level_actions(record: Record) -> list[int]:
    """The actions spent on each level, restarts included. Empty where there are no levels."""
    firsts = record.query("SELECT levels_completed, min(turn) FROM turns GROUP BY levels_completed")
    ends = [
        min((turn for done, turn in firsts if done >= level), default=record.last_turn)
        for level in range(1, (record.header.spec.levels or 0) + 1)
    ]
    return [end - start for start, end in itertools.pairwise([0, *ends])]


def summarise(runs: Sequence[RunScore]) -> dict[str, Any]:
    """What `score --json` prints."""
    by_game: dict[str, list[float]] = {}
    for run in runs:
        if run.measure == RHAE:
            by_game.setdefault(run.env, []).append(run.score or 0.0)
    games = by_game.values()
    return {
        "rhae": sum(map(statistics.fmean, games)) / len(games) if games else None,
        "official_rhae": sum(map(max, games)) / len(games) if games else None,
        "games_requested": len({run.env for run in runs}),
        "games_scored": len({run.env for run in runs if run.score is not None}),
        "runs": [{**vars(run), "usage": vars(run.usage)} for run in runs],
    }
