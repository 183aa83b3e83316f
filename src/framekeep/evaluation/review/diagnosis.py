"""Where a run's actions and calls went, and where it stalled.

Working this out reads every screen, so a sweep stores the result in the run as it ends.
"""

import contextlib
import itertools
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from framekeep.evaluation.review.stored import read_stored, revision, store
from framekeep.memory.events import Kind
from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError
from framekeep.shared.game import State, restart_names

_KEY = "diagnosis"
_CURVE_POINTS = 48


@dataclass(frozen=True)
class Diagnosis:
    attempts: int
    """Tries at a level: each level's first, and one after each restart."""
    deaths: int
    no_ops: int
    """Actions that left the screen as it was, apart from a step counter."""
    repeated_states: int
    """Actions that led back to an earlier screen of the level. Restarts are not counted."""
    stalled_turn: int | None
    """Of a run that was not won: the last turn that showed a new screen."""
    tool_calls: Mapping[str, int]
    refusals: Mapping[str, int]
    retries: Mapping[str, int]
    handoffs: Mapping[str, int]
    model_calls: int
    median_latency: float | None
    longest_latency: float | None
    tokens_by_turn: Sequence[Sequence[int]]
    """Points of (turn, all tokens so far)."""


def diagnose(record: Record) -> Diagnosis:
    stored = read_stored(record, _KEY)
    return Diagnosis(**stored) if stored else _work_out(record)


def store_diagnosis(folder: Path) -> None:
    with contextlib.suppress(FramekeepError), Record(folder) as record:
        if not read_stored(record, _KEY):
            found, at = _work_out(record), revision(record)
            record.close()
            store(folder, _KEY, found, at)


def _work_out(record: Record) -> Diagnosis:
    counts: Counter[str] = Counter()
    last_new = 0
    for number, effects in _effects(record):
        counts.update(effects)
        last_new = number if "new" in effects else last_new
    latencies = [seconds for (seconds,) in record.query("SELECT seconds FROM usage")]
    offered = dict.fromkeys((tool["name"] for tool in record.get("tools") or ()), 0)
    return Diagnosis(
        attempts=counts["attempt"],
        deaths=counts["death"],
        no_ops=counts["no-op"],
        repeated_states=counts["repeat"],
        stalled_turn=None if record.latest.state in (State.WIN, State.FINISHED) else last_new,
        tool_calls=offered | _tally(record, Kind.CALL, "name"),
        refusals=_tally(record, Kind.CALL, "cause"),
        retries=_tally(record, Kind.RETRY, "fault"),
        handoffs=_tally(record, Kind.HANDOFF, "cause"),
        model_calls=len(latencies),
        median_latency=statistics.median(latencies) if latencies else None,
        longest_latency=max(latencies, default=None),
        tokens_by_turn=_token_curve(record),
    )


def _effects(record: Record) -> Iterator[tuple[int, list[str]]]:
    from framekeep.inspect_tools.changes import Tracker

    restarting = restart_names(record.header.spec)
    tracker, screen = Tracker(), record.frame(0)
    tracker.observe(0, [screen])
    at_start = True
    for before, turn in itertools.pairwise(record.turns()):
        restarted = turn.action is not None and turn.action.name in restarting
        new_level = turn.levels_completed != before.levels_completed
        old_screen, screen = screen, record.frame(turn.number)
        change = tracker.observe(turn.number, [screen], new_level=new_level, restarted=restarted)
        effects = ["attempt"] if at_start and not restarted else []
        if turn.state == State.GAME_OVER:
            effects.append("death")
        elif new_level:
            effects.append("new")
        elif not restarted and tracker.same_picture(old_screen, screen):
            effects.append("no-op")
        elif not restarted:
            effects.append("new" if change.same_as is None else "repeat")
        at_start = restarted or new_level
        yield turn.number, effects


def _tally(record: Record, kind: Kind, field: str) -> dict[str, int]:
    sql = (
        "SELECT json_extract(data, ?) AS value, count(*) FROM events WHERE kind = ?"
        " AND value IS NOT NULL GROUP BY value ORDER BY count(*) DESC"
    )
    return dict(record.query(sql, f"$.{field}", kind))


def _token_curve(record: Record) -> list[Sequence[int]]:
    points = record.query(
        "SELECT turn, sum(sum(input_tokens + output_tokens)) OVER (ORDER BY turn)"
        " FROM usage GROUP BY turn"
    )
    if not points or not points[-1][1]:
        return []
    step = -(-len(points) // _CURVE_POINTS)
    return [list(point) for point in [*points[:-1:step], points[-1]]]
