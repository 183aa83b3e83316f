"""A question about still pictures, and the normalised exact match that scores its answer."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from framekeep.env_adapters.versions import fingerprint
from framekeep.shared.errors import Refused
from framekeep.shared.game import Action, ActionSpec, EnvSpec, Frame, Observation, Param, State

MEASURE = "normalised_exact_match"
MAX_ANSWER = 4000
ANSWER = ActionSpec(
    "answer",
    "gives your one final answer and ends the run",
    [
        Param(
            "text",
            "text",
            "the answer alone, in the form that the question asks",
            maximum=MAX_ANSWER,
        )
    ],
)

_SPAN = re.compile(r"<\|begin_of_box\|>(.*?)<\|end_of_box\|>", re.DOTALL)
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}")
_ITEM = re.compile(r"\w+|[^\w\s,;\u3001]")
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-"))


class Question:
    """Pictures and one answer. It scores 100 or 0 against `truth`, and nothing without one."""

    def __init__(
        self,
        pictures: Sequence[Frame],
        question: str,
        truth: str | None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        self._pictures = list(pictures)
        shapes = [picture.shape for picture in pictures]
        self._truth = truth
        self.spec = EnvSpec(
            objective=question,
            actions=[ANSWER],
            measure="unscored" if truth is None else MEASURE,
            still=True,
            version=fingerprint(
                *(picture.tobytes() for picture in pictures),
                repr((*shapes, question, truth)).encode(),
            ),
            details={**(details or {}), "truth": truth},
        )

    def reset(self, seed: int) -> Observation:
        return Observation(self._pictures, score=None if self._truth is None else 0)

    def validate(self, action: Action) -> None:
        if not extract_answer(action.args["text"]):
            raise Refused("The answer is empty. Put your final answer in `text`.")

    def step(self, action: Action) -> Observation:
        answer = extract_answer(action.args["text"])
        score = None
        if self._truth is not None:
            score = 100 if normalise(answer) == normalise(self._truth) else 0
        return Observation(
            self._pictures,
            State.FINISHED,
            text="Your answer is recorded.",
            score=score,
            info={"answer": answer},
        )


def extract_answer(text: str) -> str:
    r"""The content of the last \boxed{}, or of the last box span, or else the whole text."""
    _, boxed, rest = text.rpartition("\\boxed{")
    depth = 1
    for index, character in enumerate(rest if boxed else ""):
        depth += (character == "{") - (character == "}")
        if depth == 0:
            return rest[:index].strip()
    return str((_SPAN.findall(text) or [text])[-1]).strip()


def is_boxed(text: str) -> bool:
    """Whether the text marks a part of itself as the answer."""
    return extract_answer(text) != text.strip()


def normalise(answer: str) -> str:
    """Drop what never changes an answer's meaning.

    That is case, the form of dashes, LaTeX text markup, a closing full stop, brackets around the
    whole, spaces beside punctuation, and the zeros that end a lone decimal. Spaces between words
    stay: "1 2" is not "12".
    """
    text = unicodedata.normalize("NFKC", answer).translate(_DASHES).casefold()
    text = " ".join(_LATEX_TEXT.sub(r"\1", text).split()).strip("$").removesuffix(".").strip()
    text = re.sub(r"^\(([^()]*)\)$", r"\1", text)
    if re.fullmatch(r"-?\d+\.\d+", text):
        return text.rstrip("0").removesuffix(".")
    return re.sub(r" ?([^\w ]) ?", r"\1", text).strip()


def differ_only_in_separators(answer: str, truth: str) -> bool:
    """Whether the two do not match, but would if commas, semicolons and spaces were alike."""
    one, other = normalise(answer), normalise(truth)
    return one != other and _ITEM.findall(one) == _ITEM.findall(other)
