"""Where a run's actions and calls went, and where it stalled.

Working this out reads every screen, so a sweep stores the result in the run as it ends.
"""

import contextlib
import itertools
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from framekeep.evaluation.review.stored import read_stored, store
from framekeep.memory.record import Record
from framekeep.memory.schema import (
    DIAGNOSIS,
    NOTICES,
    TOOLS,
    CallEvent,
    HandoffEvent,
    ReplyEvent,
    RetryEvent,
    WaitEvent,
)
from framekeep.shared.errors import FramekeepError
from framekeep.shared.game import State, restart_names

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
    repairs: Mapping[str, int] = field(default_factory=dict)
    """Replies and calls that were taken as they were plainly meant, by Repair."""
    notices: Sequence[str] = ()
    """What the user was told about the model's server."""
    waits: int = 0
    """In real time: how often the game went on while the player thought."""
    dry_waits: int = 0
    """Those in which the queue ran dry."""
    capped_waits: int = 0
    median_wait: float | None = None
    """In the player's seconds, as is the longest."""
    longest_wait: float | None = None


def diagnose(record: Record) -> Diagnosis:
    stored = read_stored(record, DIAGNOSIS)
    return Diagnosis(**stored) if stored else _work_out(record)


def store_diagnosis(folder: Path) -> None:
    with contextlib.suppress(FramekeepError), Record(folder) as record:
        if not read_stored(record, DIAGNOSIS):
            found, at = _work_out(record), record.revision
            record.close()
            store(folder, DIAGNOSIS, found, at)


def _work_out(record: Record) -> Diagnosis:
    counts: Counter[str] = Counter()
    last_new = 0
    for number, effects in _effects(record):
        counts.update(effects)
        last_new = number if "new" in effects else last_new
    latencies = record.latencies()
    calls: list[tuple[str, str | None]] = []
    repairs = [repair for event in record.events(ReplyEvent) for repair in event.reply.repairs]
    for call in record.events(CallEvent):
        calls.append((call.name, call.cause))
        repairs += call.repairs
    waits = list(record.events(WaitEvent))
    offered = dict.fromkeys((tool.name for tool in record.get(TOOLS) or ()), 0)
    return Diagnosis(
        attempts=counts["attempt"],
        deaths=counts["death"],
        no_ops=counts["no-op"],
        repeated_states=counts["repeat"],
        stalled_turn=None if record.latest.state in (State.WIN, State.FINISHED) else last_new,
        tool_calls=offered | _tally(name for name, _ in calls),
        refusals=_tally(cause for _, cause in calls if cause),
        retries=_tally(retry.fault for retry in record.events(RetryEvent)),
        handoffs=_tally(handoff.cause for handoff in record.events(HandoffEvent)),
        model_calls=len(latencies),
        median_latency=statistics.median(latencies) if latencies else None,
        longest_latency=max(latencies, default=None),
        tokens_by_turn=_token_curve(record),
        repairs=_tally(repairs),
        notices=list((record.get(NOTICES) or {}).values()),
        waits=len(waits),
        dry_waits=sum(wait.idle_steps > 0 for wait in waits),
        capped_waits=sum(wait.capped for wait in waits),
        median_wait=statistics.median(wait.seconds for wait in waits) if waits else None,
        longest_wait=max((wait.seconds for wait in waits), default=None),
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
        change = tracker.observe(
            turn.number, [screen], new_level=new_level, restarted=restarted, forget=True
        )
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


def _tally(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common())


def _token_curve(record: Record) -> list[Sequence[int]]:
    points = record.tokens_by_turn()
    if not points or not points[-1][1]:
        return []
    step = -(-len(points) // _CURVE_POINTS)
    return [list(point) for point in [*points[:-1:step], points[-1]]]
