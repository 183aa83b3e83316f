"""A context as one message, with which a new CLI process can take it over."""

from collections.abc import Sequence

from framekeep.shared.messages import Message, Part, Reply

_RETOLD = "You were interrupted. This is the game so far, with your own words and calls:"
_GO_ON = "That is where you stand. Go on by calling a tool."


def as_one_message(messages: Sequence[Message]) -> list[Part]:
    parts: list[Part] = []
    for message in messages:
        if isinstance(message, Reply):
            parts += [f"You said: {message.text}"] if message.text else []
            parts += [f"You called {call.name} {call.arguments}" for call in message.calls]
        else:
            parts += [part for result in message.results for part in ("Result:", *result.parts)]
            parts += message.parts
    return [_RETOLD, *parts, _GO_ON] if len(messages) > 1 else parts
