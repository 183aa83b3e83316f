"""What the page is told of a run as a whole: its tile, its timeline and its text."""

from collections.abc import Iterator, Sequence
from typing import Any

from framekeep.evaluation.scoring.scores import score_run
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, Event, HandoffEvent, MessageEvent, ReplyEvent
from framekeep.notes.notebook import GUIDE, WORKING
from framekeep.shared.game import State, restart_names
from framekeep.shared.messages import Part


def summary(name: str, record: Record) -> dict[str, Any]:
    score, latest = score_run(record), record.latest
    newest = record.newest_event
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
        "active_at": max(newest.time if newest else 0, latest.time),
        "revision": f"{score.actions} {newest.id if newest else 0}",
    }


def overview(name: str, record: Record) -> dict[str, Any]:
    """The summary, with what is needed to draw the timeline and to name colours and actions."""
    spec = record.header.spec
    return summary(name, record) | {
        "objective": spec.objective,
        "actions": spec.actions,
        "palette": spec.palette,
        "has_notes": any(record.note_version_id(note.name) for note in (GUIDE, WORKING)),
        "moments": {
            "death": record.turns_in_state(State.GAME_OVER),
            "reset": record.turns_made_by(restart_names(spec)),
            "handoff": record.event_turns(HandoffEvent),
        },
    }


def without_baselines(run: dict[str, Any]) -> dict[str, Any]:
    """A summary for someone who is playing the run, and sees no more than any player does."""
    return run | {"baselines": [], "score": None}


def passages(record: Record) -> list[tuple[int, str, str]]:
    """All that was said, for searching: the turn that shows it, its source, and the text."""
    events = record.events(ReplyEvent, CallEvent, MessageEvent)
    return [passage for event in events for passage in _passages(event) if passage[2]]


def _passages(event: Event) -> Iterator[tuple[int, str, str]]:
    match event:
        case ReplyEvent():
            yield event.turn, "reasoning", event.reply.reasoning
            yield event.turn, "model", event.reply.text
        case CallEvent():
            yield event.turn, event.name, f"{event.arguments}\n{_words(event.result.parts)}"
        case MessageEvent():
            yield event.turn, event.purpose, _words(event.parts)


def _words(parts: Sequence[Part]) -> str:
    return "\n".join(part for part in parts if isinstance(part, str))
