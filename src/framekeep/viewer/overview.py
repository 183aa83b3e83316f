"""What the page is told of a run as a whole: its tile, its timeline and its text."""

from collections.abc import Iterator
from typing import Any

from framekeep.evaluation.scoring.scores import score_run
from framekeep.memory.events import Event, Kind
from framekeep.memory.record import Record
from framekeep.shared.game import State, restart_names


def summary(name: str, record: Record) -> dict[str, Any]:
    score, latest = score_run(record), record.latest
    [(events, last_event)] = record.query(
        "SELECT id, time FROM events ORDER BY id DESC LIMIT 1"
    ) or [(0, 0)]
    return {
        "name": name,
        "id": record.header.id,
        "env": score.env,
        "player": score.model,
        "marks": score.marks,
        "end_reason": score.end_reason,
        "failed": score.failed,
        "last_turn": score.actions,
        "levels": score.levels,
        "levels_completed": score.levels_completed,
        "level_actions": score.level_actions,
        "baselines": score.level_baselines,
        "baseline_source": record.header.spec.baseline_source,
        "measure": score.measure,
        "score": score.score,
        "cost": score.usage.cost,
        "tokens": score.usage.input_tokens + score.usage.output_tokens,
        "active_at": max(last_event, latest.time),
        "revision": f"{score.actions} {events}",
    }


def overview(name: str, record: Record) -> dict[str, Any]:
    """The summary, with what is needed to draw the timeline and to name colours and actions."""
    spec = record.header.spec
    restarts = restart_names(spec)

    def turns(sql: str, *values: object) -> list[int]:
        return [turn for (turn,) in record.query(sql, *values)]

    return summary(name, record) | {
        "objective": spec.objective,
        "actions": spec.actions,
        "palette": spec.palette,
        "has_notes": bool(record.query("SELECT 1 FROM notes LIMIT 1")),
        "moments": {
            "death": turns("SELECT turn FROM turns WHERE state = ?", State.GAME_OVER),
            "reset": turns(
                f"SELECT turn FROM turns WHERE action IN ({','.join('?' * len(restarts))})",
                *restarts,
            ),
            "handoff": turns("SELECT turn FROM events WHERE kind = ? ORDER BY turn", Kind.HANDOFF),
        },
    }


def without_baselines(run: dict[str, Any]) -> dict[str, Any]:
    """A summary for someone who is playing the run, and sees no more than any player does."""
    return run | {"baselines": [], "score": None}


def passages(record: Record) -> list[tuple[int, str, str]]:
    """All that was said, for searching: the turn that shows it, its source, and the text."""
    events = record.events([Kind.REPLY, Kind.CALL, Kind.MESSAGE])
    return [passage for event in events for passage in _passages(event) if passage[2]]


def _passages(event: Event) -> Iterator[tuple[int, str, str]]:
    data = event.data
    if event.kind == Kind.REPLY:
        yield event.turn, "reasoning", data["reasoning"]
        yield event.turn, "model", data["text"]
        return
    words = "\n".join(part for part in data["parts"] if isinstance(part, str))
    if event.kind == Kind.CALL:
        yield event.turn, data["name"], f"{data['arguments']}\n{words}"
    else:
        yield event.turn, data["purpose"], words
