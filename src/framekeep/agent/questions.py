"""What differs when the player answers a question about pictures, and plays no game."""

import json

from framekeep.env_adapters.question import ANSWER, MAX_ANSWER, extract_answer, is_boxed
from framekeep.shared.game import EnvSpec
from framekeep.shared.messages import ToolCall
from framekeep.shared.tools import PLAY


def plain_answer(spec: EnvSpec, text: str, *, nudged: bool) -> ToolCall | None:
    """The call that a reply without calls stands for, if it is an answer.

    It is one if it has a box or is a single word. Other text may be thinking aloud, so it counts
    only once the model has been `nudged` for its answer.
    """
    if [action.name for action in spec.actions] != [ANSWER.name]:
        return None
    answer = extract_answer(text)[-MAX_ANSWER:]
    if not answer or not (nudged or is_boxed(text) or len(answer.split()) == 1):
        return None
    return ToolCall("", PLAY, json.dumps({"action": ANSWER.name, "text": answer}))
