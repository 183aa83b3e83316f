"""What differs when the player answers a question about pictures, and plays no game."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from framekeep.env_adapters.question import ANSWER, MAX_ANSWER, extract_answer, is_boxed
from framekeep.shared.game import EnvSpec
from framekeep.shared.messages import ToolCall, ToolSpec
from framekeep.shared.tools import PLAY

_ARGUMENTS_FOR_GAMES = ("turn", "since", "show")
_WHICH_PICTURE = "Which picture, if there are several: 0 for f0. Default: the last"
_DESCRIPTIONS = {
    "inspect": "Look at a picture again, as often as you like. A region is enlarged without "
    "smoothing.",
    "briefing": "The instructions, the question and its pictures.",
}
_PHRASES = {
    "game pixel": "pixel of the original",
    "turn and frame": "frame",
    "frame(turn, frame) is a frame": "frame(0, N) is the picture fN",
    "frame_count(turn), last_turn, ": "",
}


def for_question(tool: ToolSpec) -> ToolSpec:
    """The tool as told to the player of a question, which has no turns, game or animation.

    It still takes the arguments that are no longer told.
    """
    description = _DESCRIPTIONS.get(tool.name) or _rephrased(tool.description)
    return replace(tool, description=description, schema=_schema_for_question(tool.schema))


def example_for_question(example: Any) -> Any:
    """An example call that names a picture wherever it named a turn."""
    if isinstance(example, Mapping):
        return {"frame" if k == "turn" else k: example_for_question(v) for k, v in example.items()}
    return list(map(example_for_question, example)) if isinstance(example, list) else example


def _schema_for_question(schema: Mapping[str, Any]) -> dict[str, Any]:
    told = dict(schema)
    if "description" in told:
        told["description"] = _rephrased(told["description"])
    if "items" in told:
        told["items"] = _schema_for_question(told["items"])
    if "properties" in told:
        fields = {name: _schema_for_question(each) for name, each in told["properties"].items()}
        if {"turn", "frame"} <= fields.keys():
            fields["frame"]["description"] = _WHICH_PICTURE
            unwanted = set(_ARGUMENTS_FOR_GAMES) - set(told.get("required", ()))
            fields = {name: each for name, each in fields.items() if name not in unwanted}
        told["properties"] = fields
    return told


def _rephrased(text: str) -> str:
    for phrase, replacement in _PHRASES.items():
        text = text.replace(phrase, replacement)
    return text


def plain_answer(spec: EnvSpec, text: str, *, nudged: bool) -> ToolCall | None:
    """The call that a reply without calls stands for, if it is an answer.

    It is one if it has a box or is a single word. Other text may be thinking aloud, so it counts
    only once the model has been `nudged` for its answer.
    """
    if [action.name for action in spec.actions] != [ANSWER.name]:
        return None
    text = text.rpartition("</think>")[2]  # A server with no reasoning parser leaves it in.
    answer = extract_answer(text)[-MAX_ANSWER:]
    if not answer or not (nudged or is_boxed(text) or len(answer.split()) == 1):
        return None
    return ToolCall("", PLAY, json.dumps({"action": ANSWER.name, "text": answer}))
