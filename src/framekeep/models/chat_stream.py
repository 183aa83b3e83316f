"""Putting a Chat Completions reply together from its chunks, as loosely as servers send them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from framekeep.models.faults import classify
from framekeep.models.wire import DONE, JsonDict, ended_early, is_object
from framekeep.shared.messages import Repair, Reply, Stop, ToolCall

REASONING_FIELDS = ("reasoning_content", "reasoning")
STOPS: dict[str, Stop] = {
    "length": "truncated",
    "model_length": "truncated",
    "max_tokens": "truncated",
    "max_output_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "content_filter": "refused",
    "refusal": "refused",
    "safety": "refused",
    "sensitive": "refused",
    "recitation": "refused",
    "prohibited_content": "refused",
}
FAILURES = ("error", "abort", "cancelled", "network_error", "insufficient_system_resource")


def read_chunks(chunks: Iterator[JsonDict]) -> Reply:
    """The reply in a stream, once a finish reason or `[DONE]` has shown that it is whole.

    `Reply.native` names the field that the reasoning came in, and keeps what is signed.
    """
    draft = _Draft()
    for chunk in chunks:
        if chunk is not DONE:
            draft.add(chunk)
        elif draft.finish:
            break
        elif draft.looks_whole:
            draft.repairs.add(Repair.NO_FINISH_REASON)
            return draft.reply()
    if not draft.finish:
        raise ended_early()
    return draft.reply()


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra_content: Any = None
    """Gemini's thought signature."""

    @property
    def whole(self) -> bool:
        return self.arguments.rstrip().endswith(("}", '"')) and is_object(self.arguments)


class _Draft:
    """A reply while its chunks arrive."""

    def __init__(self) -> None:
        self.finish = ""
        self.repairs: set[Repair] = set()
        self._has_usage = False
        self._explanation = ""
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._details: list[JsonDict] = []
        self._calls: list[_Call] = []
        self._call_at: dict[str, _Call] = {}

    @property
    def looks_whole(self) -> bool:
        """A gateway may send `[DONE]` after its upstream broke off, so that alone is no proof."""
        if self._calls:
            return all(call.name and call.whole for call in self._calls)
        return self._has_usage and bool(self._texts)

    def add(self, chunk: JsonDict) -> None:
        self._has_usage = self._has_usage or bool(chunk.get("usage"))
        for choice in chunk.get("choices") or ():
            if choice.get("index"):
                continue
            if finish := choice.get("finish_reason"):
                # Some servers follow "length" with a last chunk that says "stop".
                self.finish = self.finish if self.finish in STOPS else finish.lower()
                self._explanation = self._explanation or _explanation(choice)
            if choice.get("error") or self.finish in FAILURES:
                raise classify(choice.get("error") or f"the reply ended in: {self.finish}")
            self._add_delta(choice.get("delta") or {})

    def _add_delta(self, delta: JsonDict) -> None:
        for name in ("content", "refusal", *REASONING_FIELDS):
            self._add_text(name, delta.get(name))
        for piece in delta.get("reasoning_details") or ():
            self._add_detail(piece)
        for piece in delta.get("tool_calls") or ():
            self._add_call(piece)
        if function := delta.get("function_call"):  # The API's older form.
            self._add_call({"function": function})

    def _add_text(self, name: str, value: Any) -> None:
        """Text, or parts of text and thinking at any depth, as Mistral sends them."""
        if isinstance(value, list):
            self.repairs.add(Repair.CONTENT_PARTS)
            for part in value:
                self._add_text(name, part)
        elif isinstance(value, dict):
            is_thought = value.get("type") in ("thinking", "reasoning") and name == "content"
            self._add_text("thinking" if is_thought else name, value.get("text"))
            self._add_text("thinking", value.get("thinking"))
            self._add_text("refusal", value.get("refusal"))
        elif value:
            self._texts[name].append(value)

    def _add_detail(self, piece: JsonDict) -> None:
        """Reasoning text comes in pieces and then its signature, and must go back as one."""
        last = self._details[-1] if self._details else {}
        same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
        if not last or not same or "data" in piece or last.get("signature"):
            self._details.append(piece)
            return
        for name, value in piece.items():
            if value and name in ("text", "summary"):
                last[name] = (last.get(name) or "") + value
            elif value:
                last[name] = value

    def _add_call(self, piece: JsonDict) -> None:
        function = piece.get("function") or {}
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        new = _Call(str(piece.get("id") or ""), function.get("name") or "", arguments)
        index = None if piece.get("index") is None else str(piece["index"])
        at_index = None if index is None else self._call_at.get(index)
        call = self._continued_call(new, at_index, has_index=index is not None)
        if index is None or call is not at_index:
            self.repairs.add(Repair.LOOSE_CALLS)
        if call is None:
            self._calls.append(call := _Call())
        if index is not None:
            self._call_at[index] = call
        call.id, call.name = call.id or new.id, call.name or new.name
        call.extra_content = piece.get("extra_content") or call.extra_content
        if arguments in (call.arguments, "{}") and call.whole:
            return  # The call once more, as a summary.
        if call.arguments == "{}" and arguments.strip():
            call.arguments = ""  # It was a placeholder.
        call.arguments += arguments

    def _continued_call(
        self, piece: _Call, at_index: _Call | None, *, has_index: bool
    ) -> _Call | None:
        """The call of which this is a further piece, or None if it begins one.

        An index or an id may be missing, the same for all calls, or new for every piece.
        """
        by_id = next((c for c in reversed(self._calls) if piece.id and c.id == piece.id), None)
        known = at_index if at_index and (not by_id or at_index.id == piece.id) else by_id
        call = known or (self._calls[-1] if self._calls else None)
        if call is None or (at_index and not call.name):
            return call
        opens = piece.arguments.lstrip().startswith("{")
        if not piece.name:
            return call if known or (piece.arguments and not (opens and call.whole)) else None
        if piece.name != call.name:
            return None
        if call.arguments and not call.whole and piece.arguments and (by_id or not opens):
            return call
        if (piece.id and not by_id) or (has_index and not at_index):
            return None
        if not call.whole or call.arguments == "{}":
            return call
        # A whole call is named again: that is a summary of it only if its id says so.
        again = not piece.arguments or (by_id and piece.arguments == call.arguments)
        return call if again and (by_id or call.id) else None

    def reply(self) -> Reply:
        texts = {name: "".join(pieces) for name, pieces in self._texts.items()}
        field = next((name for name in (*REASONING_FIELDS, "thinking") if name in texts), "")
        extras = [[i, c.extra_content] for i, c in enumerate(self._calls) if c.extra_content]
        kept = {"field": field, "details": self._details, "extra_content": extras}
        stop: Stop = "refused" if "refusal" in texts else STOPS.get(self.finish, "done")
        return Reply(
            text=texts.get("content", "") + texts.get("refusal", ""),
            calls=[ToolCall(call.id, call.name, call.arguments or "{}") for call in self._calls],
            reasoning=texts.get(field, ""),
            stop=stop,
            native={name: value for name, value in kept.items() if value} or None,
            repairs=tuple(sorted(self.repairs)),
            explanation="" if stop == "done" else texts.get("refusal") or self._explanation,
        )


def _explanation(choice: JsonDict) -> str:
    """The finish reason, its upstream's own, and the filters that Azure says were met."""
    results = choice.get("content_filter_results") or {}
    filters = [name for name, found in results.items() if found and found.get("filtered")]
    reasons = [choice["finish_reason"], choice.get("native_finish_reason"), *filters]
    return ", ".join(dict.fromkeys(filter(None, reasons)))
