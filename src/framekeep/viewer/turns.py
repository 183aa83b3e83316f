"""What the page is told of one turn: how it came about, what followed, and the notes."""

import difflib
from typing import Any

from framekeep.inspect_tools.render.screens import Screens
from framekeep.memory.record import Record
from framekeep.memory.schema import PROMPT, CallEvent, Event, ReplyEvent
from framekeep.notes.notebook import GUIDE, WORKING
from framekeep.shared.game import ActionSpec, Turn

_NOT_SHOWN = ("native", "calls", "call_id", "packages")


def describe_turn(record: Record, number: int) -> dict[str, Any]:
    turn = record.turn(number)
    cause = _play_that_made(record, number)
    reason = cause and record.last_event(ReplyEvent, turn=cause.start)
    following = _play_that_made(record, number + 1)
    then = [event for event in record.events_at(number) if event != cause]
    return {
        "number": number,
        "label": turn.label,
        "frames": turn.frame_count,
        "state": turn.state,
        "levels_completed": turn.levels_completed,
        "available": turn.available,
        "text": turn.text,
        "role": turn.role,
        "points": _points(record, turn),
        "sizes": _picture_sizes(record, number),
        "prompt": None if number else record.get(PROMPT),
        "cause": [_shown(event) for event in (reason, cause) if event],
        "then": [_shown(event) for event in then],
        "next": _next(following) if following and following != cause else None,
        "context": _context(record, number),
        "notes": {
            note.name: record.note_version_id(note.name, number) for note in (GUIDE, WORKING)
        },
    }


def without_words(turn: dict[str, Any]) -> dict[str, Any]:
    """A turn for someone who is playing the run: its change report would explain the game."""
    return turn | {"cause": [], "then": [], "next": None}


def describe_note(record: Record, version: int) -> dict[str, Any]:
    """A version's lines, each marked against the note as it stood a turn before it was written."""
    if (note := record.note_version(version)) is None:
        raise LookupError(f"The run has no note version {version}.")
    old, new = record.note(note.name, note.turn - 1).splitlines(), note.content.splitlines()
    lines = []
    for tag, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(
        None, old, new
    ).get_opcodes():
        if tag != "equal":
            lines += [("removed", line) for line in old[old_from:old_to]]
        lines += [("kept" if tag == "equal" else "added", line) for line in new[new_from:new_to]]
    return {"turn": note.turn, "lines": lines}


def _play_that_made(record: Record, turn: int) -> CallEvent | None:
    """A call is recorded when it ends, so a turn's own is the first at or after that turn."""
    calls = record.first_events(CallEvent, turn, 1)
    return next((call for call in calls if call.start < turn), None)


def _shown(event: Event) -> dict[str, Any]:
    data = {key: value for key, value in event.stored().items() if key not in _NOT_SHOWN}
    if "parts" in data:
        data["parts"] = [
            part
            if isinstance(part, str)
            else {k: getattr(part, k) for k in ("label", "width", "height")}
            for part in data["parts"]
        ]
    return {**data, "id": event.id, "kind": event.kind, "turn": event.turn}


def _next(call: CallEvent) -> dict[str, Any]:
    return {"arguments": call.arguments, "start": call.start, "turn": call.turn}


def _context(record: Record, turn: int) -> dict[str, int] | None:
    """The size of the latest request, as the provider counted it."""
    reply = record.last_event(ReplyEvent, turn=turn)
    if reply is None or not reply.reply.usage.input_tokens:
        return None
    limit = record.header.settings["context_tokens"]
    return {"tokens": reply.reply.usage.input_tokens, "limit": limit}


def _points(record: Record, turn: Turn) -> list[tuple[int, int]]:
    """The frame's pixels that the action named."""
    if turn.action is None:
        return []
    specs = {spec.name: spec for spec in record.header.spec.actions}
    spec, args = specs.get(turn.action.name, ActionSpec("")), turn.action.args
    values: dict[str, list[int]] = {"x": [], "y": []}
    for param in spec.params:
        if param.kind in values and param.name in args:
            values[param.kind] += args[param.name] if param.items else [args[param.name]]
    return list(zip(values["x"], values["y"], strict=False))


def _picture_sizes(record: Record, turn: int) -> dict[str, tuple[int, int]]:
    """For each size of frame in the turn, as "64x64", its size in the player's coordinates."""
    screens = Screens(record)
    shapes = [screens.get(turn, index).coordinates for index in record.frames_of_each_size(turn)]
    return {
        f"{each.geometry.frame_width}x{each.geometry.frame_height}": (each.width, each.height)
        for each in shapes
    }
