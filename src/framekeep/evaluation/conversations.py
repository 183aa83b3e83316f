"""Runs as training data: a conversation for each context, in the chat format that TRL reads.

The messages come from the `Transcript` that the loop itself sends from, and the pictures from the
same renderer, so both are what the model was given.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.agent.context.transcript import Transcript
from framekeep.evaluation.copies import without_copies
from framekeep.evaluation.event_log import run_facts
from framekeep.evaluation.scoring.scores import score_run
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory.record import Record
from framekeep.memory.schema import (
    PROMPT,
    TOOLS,
    CallEvent,
    Event,
    HandoffEvent,
    ReplyEvent,
    RewindEvent,
    TrimEvent,
)
from framekeep.models.kinds import kind_of
from framekeep.models.wire import NOTHING, JsonDict, json_bytes, replayable, since_compaction
from framekeep.shared.errors import UsageError
from framekeep.shared.messages import Message, Part, Picture, Reply, ToolCall, ToolSpec, UserMessage

FILE = "conversations.jsonl"
IMAGES = "images"


@dataclass(frozen=True)
class _Conversation:
    messages: Sequence[Message]
    repeated: int
    """How many of its first replies an earlier conversation of the run holds too."""


def export_conversations(runs: Iterable[Path], to: Path, min_score: float | None = None) -> int:
    """Write FILE and its pictures in the folder `to`, and return the number of conversations.

    An earlier FILE is replaced only by a whole one. Raises UsageError if there is nothing to write.
    """

    def save(png: bytes) -> str:
        name = f"{IMAGES}/{hashlib.sha256(png).hexdigest()[:24]}.png"
        file = to / name
        if not file.exists() or file.stat().st_size != len(png):
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(png)
        return name

    to.mkdir(parents=True, exist_ok=True)
    draft, count = to / f".{FILE}.new", 0
    try:
        with draft.open("wb") as lines:
            for record in _chosen(runs, min_score):
                for row in conversations(record, save):
                    lines.write(json_bytes(row) + b"\n")
                    count += 1
        if not count:
            which = "" if min_score is None else f" with a score of at least {min_score:g}"
            raise UsageError(f"No run{which} holds a reply or a tool call, so nothing was written.")
        draft.replace(to / FILE)
    finally:
        draft.unlink(missing_ok=True)
    return count


def _chosen(runs: Iterable[Path], min_score: float | None) -> Iterator[Record]:
    """Each run that scores enough, open."""
    for folder in without_copies(runs):
        with Record.snapshot(folder) as record:
            score = score_run(record).score
            if min_score is None or (score is not None and score >= min_score):
                yield record


def conversations(record: Record, keep: Callable[[bytes], Any]) -> Iterator[JsonDict]:
    """A row for each context. Its `images` are what `keep` returns for each picture's PNG."""
    prompt, tools = record.get(PROMPT) or "", record.get(TOOLS) or []
    score, renderer = score_run(record), Renderer(record)
    system = [{"role": "system", "content": _blocks([prompt])}] if prompt else []
    facts = {"score": score.score, "measure": score.measure, "end_reason": score.end_reason}
    kept: dict[str, Any] = {}
    for number, conversation in enumerate(_contexts(record, Transcript(prompt, tools))):
        pictures = {}
        for picture in _pictures(conversation.messages):
            key = json.dumps(vars(picture))
            pictures[key] = kept[key] if key in kept else keep(renderer.png(picture))
        kept = pictures  # A rolling context shows most of the last one's pictures again.
        yield {
            "messages": [*system, *_chat(conversation.messages)],
            "tools": [_function(tool) for tool in tools],
            "images": [kept[json.dumps(vars(each))] for each in _pictures(conversation.messages)],
            **run_facts(record),
            **facts,
            "marks": list(score.marks),
            "context": number,
            "repeated_replies": conversation.repeated,
        }


def _contexts(record: Record, transcript: Transcript) -> Iterator[_Conversation]:
    """Each stretch of the run in which the conversation only grew, up to its last reply.

    An external player was also given the results of its last call.
    """
    external = kind_of(record.header.settings["model"]).external
    messages: list[Message] = []
    new_replies = 0
    for event in _with_replies(record.events()) if external else record.events():
        if isinstance(event, HandoffEvent | TrimEvent | RewindEvent) and new_replies:
            yield _conversation(messages, new_replies)
            new_replies = 0
        transcript.apply(event)
        if isinstance(event, ReplyEvent) and event.reply.whole:
            messages, new_replies = transcript.messages, new_replies + 1
            if event.reply.compacted:
                yield _conversation(messages, new_replies)
                new_replies = 0
        elif external and new_replies:
            messages = transcript.messages
    if new_replies:
        yield _conversation(messages, new_replies)


def _conversation(messages: Sequence[Message], new_replies: int) -> _Conversation:
    """After a provider's own compaction, it is sent only what follows."""
    sent = [*since_compaction(messages[:-1]), messages[-1]]
    replies = sum(isinstance(message, Reply) for message in sent)
    return _Conversation(sent, replies - new_replies)


def _with_replies(events: Iterable[Event]) -> Iterator[Event]:
    """An external player's events, with a reply before each call: only its calls are known."""
    for event in events:
        if isinstance(event, CallEvent):
            call = ToolCall(event.result.call_id, event.name, event.arguments)
            yield ReplyEvent(Reply(calls=[call]))
        yield event


def _chat(messages: Sequence[Message]) -> Iterator[JsonDict]:
    """TRL counts no picture in a tool's message, so those follow in a user's."""
    if isinstance(messages[0], Reply):  # Chat templates insist on a user's message first.
        yield {"role": "user", "content": _blocks([NOTHING])}
    names: dict[str, str] = {}
    for message in messages:
        if isinstance(message, Reply):
            names = {call.id: replayable(call).name for call in message.calls}
            yield _assistant(message)
            continue
        for result in message.results:
            call = {"tool_call_id": result.call_id, "name": names.get(result.call_id, "")}
            yield {"role": "tool", **call, "content": _blocks([result.text])}
        if parts := _user_parts(message):
            yield {"role": "user", "content": _blocks(parts)}


def _assistant(reply: Reply) -> JsonDict:
    item: JsonDict = {"role": "assistant", "content": _blocks([reply.text])}
    if reply.reasoning:
        item["reasoning_content"] = reply.reasoning
    if reply.calls:
        item["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.loads(call.arguments)},
            }
            for call in map(replayable, reply.calls)
        ]
    return item


def _user_parts(message: UserMessage) -> list[Part]:
    return [*(picture for result in message.results for picture in result.pictures), *message.parts]


def _pictures(messages: Sequence[Message]) -> Iterator[Picture]:
    for message in messages:
        if isinstance(message, UserMessage):
            yield from (part for part in _user_parts(message) if isinstance(part, Picture))


def _blocks(parts: Sequence[Part]) -> list[JsonDict]:
    blocks: list[JsonDict] = []
    for part in parts:
        blocks.append({"type": "text", "text": part if isinstance(part, str) else part.label})
        if isinstance(part, Picture):
            blocks.append({"type": "image"})
    return blocks


def _function(tool: ToolSpec) -> JsonDict:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": function}
