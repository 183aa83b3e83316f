"""What the proposer is shown of a training run: its diagnosis, the critic's finding, and frames."""

import hashlib
import io
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from framekeep.evaluation.improve.plays import score_of
from framekeep.evaluation.review.critic import UNLABELLED, Critique
from framekeep.evaluation.review.diagnosis import diagnose
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.inspect_tools.history import attempts
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, ReplyEvent
from framekeep.notes.notebook import GUIDE, WORKING
from framekeep.shared.messages import Part, Picture

MAX_FRAMES = 6
"""Of one run."""
_ATTEMPTS_SHOWN = 4
_CALLS_SHOWN = 5
_TEXT_SHOWN = 600
_NOTE_SHOWN = 2_000


@dataclass
class Evidence:
    """Words and pictures from several runs. No game is named."""

    parts: list[Part] = field(default_factory=list)
    _pngs: dict[str, bytes] = field(default_factory=dict)

    def png(self, picture: Picture) -> bytes:
        return self._pngs[picture.recipe["digest"]]

    def add(self, title: str, run: RunScore, critique: Critique | None) -> None:
        labelled = critique if critique and critique.cause != UNLABELLED else None
        with Record(Path(run.path)) as record:
            lines = [f"## {title}", *_outcome(record, run), *_last_calls(record)]
            if labelled:
                turns = ", ".join(f"t{turn}" for turn in labelled.turns)
                lines.append(f"The critic's finding: {labelled.cause} ({turns}). {labelled.reason}")
            self.parts.append("\n".join(lines))
            renderer = Renderer(record)
            for turn, frame in _cited_frames(record, labelled)[:MAX_FRAMES]:
                picture = renderer.screens.get(turn, frame).picture
                self._add_picture(f"{title}, {picture.label}", renderer.png(picture))

    def _add_picture(self, label: str, png: bytes) -> None:
        digest = hashlib.sha256(png).hexdigest()
        self._pngs[digest] = png
        self.parts.append(Picture(label, *Image.open(io.BytesIO(png)).size, {"digest": digest}))


def _outcome(record: Record, run: RunScore) -> list[str]:
    found = diagnose(record)
    lines = [
        f"The task: {record.header.spec.objective[:_NOTE_SHOWN]}",
        f"Score: {score_of(run):.1f}. The run ended: {run.end_reason}.",
        f"Calls of each tool: {found.tool_calls}. Refused calls: {found.refusals or 'none'}.",
    ]
    if run.question:
        return [*lines, f"It answered {run.question.answer!r}. True: {run.question.truth!r}."]
    stalled = "" if found.stalled_turn is None else f" Last new screen: t{found.stalled_turn}."
    of_levels = f" of {run.levels}" if run.levels else ""
    lines += [
        f"Levels completed: {run.levels_completed}{of_levels}. Actions: {run.actions}, of which "
        f"{found.no_ops} changed nothing and {found.repeated_states} led back to an earlier "
        f"screen. Deaths: {found.deaths}. Handoffs: {run.handoffs}.{stalled}",
    ]
    if run.level_baselines:
        lines.append(
            f"Actions on each level: {list(run.level_actions)}. A full score allows "
            f"{list(run.level_baselines)}."
        )
    tries = attempts(record, None, record.last_turn, _ATTEMPTS_SHOWN)
    lines += ["Attempts at the last level:", *(line[:_TEXT_SHOWN] for line in tries.splitlines())]
    notes = {note.name: record.note(note.name) for note in (GUIDE, WORKING)}
    return lines + [f"Its {name}: {text[:_NOTE_SHOWN]}" for name, text in notes.items() if text]


def _last_calls(record: Record) -> list[str]:
    lines = ["Its last calls, with their results:"]
    for call in list(record.events(CallEvent))[-_CALLS_SHOWN:]:
        result = " ".join(part for part in call.result.parts if isinstance(part, str))
        lines.append(f"- {call.name}({_line(call.arguments)}) -> {_line(result)}")
    last = record.last_event(ReplyEvent)
    if last and (said := f"{last.reply.reasoning} {last.reply.text}".strip()):
        lines.append(f"Its last words: {_line(said[-_TEXT_SHOWN:])}")
    return lines


def _line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _TEXT_SHOWN else f"{line[:_TEXT_SHOWN]}..."


def _cited_frames(record: Record, critique: Critique | None) -> list[tuple[int, int | None]]:
    """A question's pictures; else the critic's turns; else the last level's start and stall."""
    if record.header.spec.still:
        return [(0, frame) for frame in range(record.turn(0).frame_count)]
    stalled = diagnose(record).stalled_turn
    usual = [record.level_start(record.latest), record.last_turn if stalled is None else stalled]
    return [(turn, None) for turn in dict.fromkeys(critique.turns if critique else usual)]
