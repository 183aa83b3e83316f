"""What the page is told of a run as a whole: its tile, its timeline and its text."""

from collections.abc import Iterator, Sequence
from typing import Any

from framekeep.evaluation.report import words
from framekeep.evaluation.scoring.scores import RunScore, score_run
from framekeep.memory.lock import is_locked
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, Event, HandoffEvent, MessageEvent, ReplyEvent
from framekeep.notes.notebook import GUIDE, WORKING
from framekeep.shared.game import State, restart_names
from framekeep.shared.messages import Part

type Passage = tuple[int, str, str, int]
"""The turn that shows it, its source, its text, and its event's id."""


def figures(name: str, score: RunScore) -> dict[str, Any]:
    """What is known of any run, even one that has no record."""
    return {
        "name": name,
        "id": score.id,
        "env": score.env,
        "player": score.model,
        "marks": score.marks,
        "end_reason": score.end_reason,
        "end_message": score.end_message,
        "failed": score.failed,
        "unfinished": score.unfinished,
        "last_turn": score.actions,
        "levels": score.levels,
        "levels_completed": score.levels_completed,
        "level_actions": score.level_actions,
        "baselines": score.level_baselines,
        "measure": score.measure,
        "score": score.score,
        "no_score": score.no_score,
        "cost": score.usage.cost,
        "cost_text": words.cost(score.usage),
        "tokens": score.usage.total_tokens,
    }


def summary(name: str, record: Record, score: RunScore) -> dict[str, Any]:
    """The figures, and what only a record tells. `locked` is None for a run that has ended."""
    newest = record.newest_event
    return figures(name, score) | {
        "baseline_source": record.header.spec.baseline_source,
        "active_at": max(newest.time if newest else 0, record.latest.time),
        "locked": None if score.end_reason else is_locked(record.folder),
        "revision": f"{score.actions} {newest.id if newest else 0}",
    }


def overview(name: str, record: Record) -> dict[str, Any]:
    """The summary, with what is needed to draw the timeline and to name colours and actions."""
    spec = record.header.spec
    return summary(name, record, score_run(record)) | {
        "objective": spec.objective,
        "actions": spec.actions,
        "palette": spec.palette,
        "has_reports": record.header.settings["reports"] and not spec.still,
        "has_notes": any(record.note_version_id(note.name) for note in (GUIDE, WORKING)),
        "moments": {
            "death": record.turns_in_state(State.GAME_OVER),
            "reset": record.turns_made_by(restart_names(spec)),
            "handoff": record.event_turns(HandoffEvent),
        },
    }


def without_baselines(run: dict[str, Any]) -> dict[str, Any]:
    """A summary for someone who is playing the run, and sees no more than any player does."""
    return run | {"baselines": [], "score": None, "no_score": "", "concealed": True}


def passages(record: Record) -> Iterator[Passage]:
    """All that was said, for searching."""
    for event in record.events(ReplyEvent, CallEvent, MessageEvent):
        yield from ((event.turn, source, text, event.id) for source, text in _texts(event) if text)


def _texts(event: Event) -> Iterator[tuple[str, str]]:
    match event:
        case ReplyEvent():
            yield "reasoning", event.reply.reasoning
            yield "model", event.reply.text
        case CallEvent():
            yield event.name, f"{event.arguments}\n{_words(event.result.parts)}"
        case MessageEvent():
            yield event.purpose, _words(event.parts)


def _words(parts: Sequence[Part]) -> str:
    return "\n".join(part for part in parts if isinstance(part, str))
