"""Where a tool's pictures go in Chat Completions, where tool messages may not take them."""

import math
from collections.abc import Callable, Sequence
from enum import StrEnum

from framekeep.models.wire import NOTHING, JsonDict
from framekeep.shared.messages import Message, Part, Picture, Reply, Usage, UserMessage
from framekeep.shared.model import Fault, ModelFault

BRIDGE = "I have the results."
SERVER_ERRORS_TO_CHANGE = 3
"""A template that refuses a layout may give a 500, but so does a passing fault."""
_PICTURE_TOKENS = 256
_PATCH = 32

type Content = Callable[[Sequence[Part]], str | list[JsonDict]]


class Layout(StrEnum):
    INSIDE = "inside"
    """In the tool messages, with the harness's own words in the last of them.

    Many chat templates drop all reasoning before the last user message, and this adds none.
    """
    AFTER = "after"
    """In a user message after the tool messages, as the API itself has it."""
    BRIDGED = "bridged"
    """The same, with a line from the assistant between, for a server that insists on one."""


_PLACES = {
    Layout.INSIDE: "inside tool messages",
    Layout.AFTER: "in a user message after the tool's",
    Layout.BRIDGED: "in a user message, with a line from the assistant before it",
}


def user_items(message: UserMessage, layout: Layout, content: Content) -> list[JsonDict]:
    if not message.results:
        return [{"role": "user", "content": content(message.parts)}]
    if layout is Layout.INSIDE:
        answers = [list(result.parts) for result in message.results]
        answers[-1] += message.parts
        rest = []
    else:
        answers = [[result.text or NOTHING] for result in message.results]
        rest = [*(p for result in message.results for p in result.pictures), *message.parts]
    items: list[JsonDict] = [
        {"role": "tool", "tool_call_id": result.call_id, "content": content(parts)}
        for result, parts in zip(message.results, answers, strict=True)
    ]
    if rest and layout is Layout.BRIDGED:
        items.append({"role": "assistant", "content": BRIDGE})
    if rest:
        items.append({"role": "user", "content": content(rest)})
    return items


class LayoutChoice:
    """Finds the layout that a server takes, by trying them in turn.

    `setting` is `tool_pictures`. Under "auto", pictures go inside for a model whose reasoning
    passes through a chat template: a Qwen, or any that returns its reasoning as unsigned text.
    """

    def __init__(self, setting: str, model_id: str) -> None:
        self.layout = Layout.AFTER
        self.settled = False
        """The server has accepted this layout, and was not seen to drop its pictures."""
        self._setting = setting
        self._is_qwen = "qwen" in model_id.lower()
        self._refused: set[Layout] = set()
        self._server_errors = 0
        self._accepted = False

    def choose(self, messages: Sequence[Message]) -> Layout:
        if not self._accepted:
            self.layout = next(each for each in self._order(messages) if each not in self._refused)
        return self.layout

    def restore(self, layout: str) -> None:
        """Go on with the layout that an earlier process settled on, if the setting allows it."""
        if self._setting == "auto" or (self._setting == "after" and layout != Layout.INSIDE):
            self.layout, self.settled, self._accepted = Layout(layout), True, True

    def after_fault(self, fault: ModelFault, messages: Sequence[Message]) -> str | None:
        """What is done differently now, if the layout may be to blame and another is left."""
        if self.settled or not _depends_on_layout(messages):
            return None
        self._server_errors = self._server_errors + 1 if fault.status == 500 else 0
        refused = fault.fault is Fault.REJECTED and fault.status in (200, 400, 415, 422, 500)
        if not refused and self._server_errors < SERVER_ERRORS_TO_CHANGE:
            return None
        return self._move_on(messages)

    def after_reply(self, usage: Usage, messages: Sequence[Message]) -> str | None:
        """What is done differently now, if the reply was made without the pictures."""
        if self.settled or not _depends_on_layout(messages):
            return None
        self._accepted = True
        if self.layout is not Layout.INSIDE or self._setting == "inside":
            self.settled = True
        elif (arrived := _pictures_arrived(usage, messages)) is not None:
            self.settled = arrived
            return None if arrived else self._move_on(messages)
        return None

    def _move_on(self, messages: Sequence[Message]) -> str | None:
        self._refused.add(self.layout)
        self._server_errors, self._accepted = 0, False
        if self._refused >= set(self._order(messages)):
            self._refused.clear()  # So the fault lies elsewhere.
            return None
        return f"Pictures now go {_PLACES[self.choose(messages)]}"

    def _order(self, messages: Sequence[Message]) -> list[Layout]:
        if self._setting == "inside":
            return [Layout.INSIDE]
        if self._setting == "auto" and (self._is_qwen or any(map(reasons_in_text, messages))):
            return list(Layout)
        return [Layout.AFTER, Layout.BRIDGED]


def reasons_in_text(message: Message) -> bool:
    if not isinstance(message, Reply) or not isinstance(native := message.native, dict):
        return False
    signed = any(each.keys() & {"signature", "data"} for each in native.get("details", ()))
    return "field" in native and not signed and "extra_content" not in native


def _depends_on_layout(messages: Sequence[Message]) -> bool:
    return any(
        message.results and (message.parts or any(result.pictures for result in message.results))
        for message in messages
        if isinstance(message, UserMessage)
    )


def _pictures_arrived(usage: Usage, messages: Sequence[Message]) -> bool | None:
    """Whether the prompt grew by enough for the newest pictures. None if the counts cannot tell.

    It also grows too little where the server drops earlier reasoning, and there this layout
    gains nothing.
    """
    match messages:
        case [*_, Reply() as before, UserMessage() as last] if before.usage.counted:
            growth = usage.input_tokens - before.usage.input_tokens - before.usage.output_tokens
        case _:
            return None
    pictures = [part for part in last.all_parts if isinstance(part, Picture)]
    characters = sum(len(p.label if isinstance(p, Picture) else p) for p in last.all_parts)
    expected = sum(
        min(math.ceil(each.width / _PATCH) * math.ceil(each.height / _PATCH), _PICTURE_TOKENS)
        for each in pictures
    )
    # Text takes a token for every two to four characters, and the template adds a few.
    doubt = characters / 6 + 20
    if not usage.counted or doubt > expected / 2 or usage.input_tokens <= before.usage.input_tokens:
        return None
    return growth - characters / 3 >= expected / 2
