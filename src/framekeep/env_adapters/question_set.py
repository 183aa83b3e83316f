"""`questions:FILE`: a set of questions about pictures. `questions:FILE#ID` is one of them."""

import ast
import contextlib
import functools
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from framekeep.env_adapters.pictures import check_picture, load_picture
from framekeep.env_adapters.question import MAX_ANSWER, Question, normalise
from framekeep.env_adapters.question_files import read_rows
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.files import expanded
from framekeep.shared.settings import Settings
from framekeep.shared.validation import first_problem, parse_options

MAX_PICTURES = 16


class NoOptions(BaseModel):
    """A set of questions has no `env` settings."""


@dataclass(frozen=True)
class SetQuestion:
    """A question of a set, before its pictures are read."""

    id: str
    place: str
    """Its file and row, for an error."""
    pictures: tuple[Path, ...]
    wording: str
    truth: str
    details: Mapping[str, Any] = field(default_factory=dict)

    def check(self) -> None:
        """Raise UsageError for a picture that is missing or is none, by its header alone."""
        try:
            for path in self.pictures:
                check_picture(path)
        except UsageError as error:
            raise UsageError(f"{self.place}: {error}") from None

    def load(self) -> Question:
        try:
            pictures = [load_picture(path) for path in self.pictures]
        except UsageError as error:
            raise UsageError(f"{self.place}: {error}") from None
        return Question(pictures, self.wording, self.truth, self.details)


def by_id(questions: Iterable[SetQuestion], path: Path) -> dict[str, SetQuestion]:
    """Raises UsageError if there is no question, or an id is used twice."""
    found: dict[str, SetQuestion] = {}
    for question in questions:
        if found.setdefault(question.id, question) is not question:
            raise UsageError(f"{question.place}: the id {question.id!r} is used twice.")
    if not found:
        raise UsageError(f"{path} holds no questions.")
    return found


def with_choices(question: str, choices: list[str]) -> str:
    """The question, with its choices as lettered lines."""
    if not choices:
        return question
    lettered = [f"({ascii_uppercase[index]}) {choice}" for index, choice in enumerate(choices)]
    return "\n".join([question, *lettered, "Answer with the letter of your choice."])


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool) else value


def _as_list(value: Any) -> Any:
    """A cell holds a list as JSON, as pandas writes one, or with | or line ends between items."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        for parse in json.loads, ast.literal_eval:
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
                if isinstance(items := parse(value.strip()), list):
                    return items
    return [item for item in re.split(r"[|\n]", value) if item.strip()]


_Text = Annotated[str, BeforeValidator(_as_text)]
_Texts = Annotated[list[Annotated[_Text, Field(min_length=1)]], BeforeValidator(_as_list)]


class QuestionRow(BaseModel):
    """A row of a user's file. Other columns are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = Field(max_length=200)
    images: _Texts = Field(
        validation_alias=AliasChoices("image", "images"), min_length=1, max_length=MAX_PICTURES
    )
    question: str
    answer: _Text = Field(max_length=MAX_ANSWER)
    choices: _Texts = Field([], max_length=len(ascii_uppercase))
    category: _Text = ""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, row: dict[str, Any]) -> dict[str, Any]:
        row = {k: v for k, v in row.items() if v not in (None, []) and str(v).strip()}
        if "image" in row and "images" in row:
            raise ValueError("give image or images, not both")
        return row

    @model_validator(mode="after")
    def _answer_as_letter(self) -> Self:
        if len(self.choices) == 1:
            raise ValueError("there is one choice. Put | between them")
        if not self.choices:
            return self
        answer = normalise(self.answer)
        meant = [
            letter
            for letter, choice in zip(ascii_uppercase, self.choices, strict=False)
            if answer in (letter.lower(), normalise(choice))
        ]
        quoted = f"the answer {self.answer[:40]!r}"
        if not meant:
            raise ValueError(f"{quoted} is no choice's letter or text")
        if len(meant) > 1:
            raise ValueError(f"{quoted} could be choice {' or '.join(meant)}")
        self.answer = meant[0]
        return self


def resolve(name: str, settings: Settings) -> list[str]:
    parse_options(NoOptions, settings.env, "env.")
    path, chosen = _chosen(name)
    for question in chosen:
        question.check()
    return [f"{path}#{question.id}" for question in chosen]


def make(name: str, settings: Settings) -> Question:
    _, [question] = _chosen(name)
    return question.load()


def without_version(name: str) -> str:
    """For a folder's name, in which a full stop would read as the number of a repeat."""
    path, id = _split(name)
    return re.sub(r"\W+", "-", f"{path.stem[:24]}-{id}")


def _split(name: str) -> tuple[Path, str | None]:
    found = re.fullmatch(r"(.*?\.(?:jsonl|ndjson|csv|tsv))#(.*)", name, re.DOTALL | re.IGNORECASE)
    file, id = (found[1], found[2]) if found else (name, None)
    return expanded(file).resolve(), id


def _chosen(name: str) -> tuple[Path, list[SetQuestion]]:
    path, id = _split(name)
    try:
        stat = path.stat()
    except OSError as error:
        raise UsageError(f"Cannot read the questions in {path}: {error.strerror}.") from None
    questions = _read_set(path, (stat.st_mtime_ns, stat.st_size))
    if id is not None and id not in questions:
        raise UsageError(unknown(f"question in {path}:", id, list(questions)[:20]))
    return path, list(questions.values()) if id is None else [questions[id]]


@functools.lru_cache(maxsize=4)
def _read_set(path: Path, revision: object) -> dict[str, SetQuestion]:
    """A worker makes one question after another, and reads the file once for each `revision`."""
    rows = read_rows(path, ["id", "question", "answer"])
    return by_id((_question(place, values, path.parent) for place, values in rows), path)


def _question(place: str, values: Mapping[str, Any], folder: Path) -> SetQuestion:
    row = parse_row(QuestionRow, place, values)
    pictures = tuple(folder / expanded(name.replace("\\", "/")) for name in row.images)
    details = {"category": row.category} if row.category else {}
    wording = with_choices(row.question, row.choices)
    return SetQuestion(row.id, place, pictures, wording, row.answer, details)


def parse_row[R: BaseModel](model: type[R], place: str, values: Mapping[str, Any]) -> R:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        missing = first["type"] == "missing"
        cause = f"it has no {first['loc'][0]}" if missing else first_problem(error)
        raise UsageError(f"{place} is not a question: {cause}.") from None
