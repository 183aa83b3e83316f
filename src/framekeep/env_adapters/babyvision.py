"""`babyvision:ID`: the questions of the BabyVision benchmark, from its data folder."""

from pathlib import Path
from string import ascii_uppercase
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from framekeep.env_adapters.question import Question
from framekeep.env_adapters.question_files import json_lines
from framekeep.env_adapters.question_set import (
    NoOptions,
    SetQuestion,
    by_id,
    parse_row,
    with_choices,
)
from framekeep.shared.errors import UsageError
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options

INDEX = "meta_data.jsonl"
PAPER_SUBTYPES = ("Maze", "Connect the lines")
"""The two kinds of question, 39 in all, on which the VISTA paper reports."""

_WHERE = (
    "Unpack data/babyvision_data.zip from github.com/UniPat-AI/BabyVision "
    "and name that folder with --games-dir."
)


class IndexRow(BaseModel):
    """A line of the index. Its worked solution (`coT`) is never read."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: int = Field(alias="taskId")
    type: str
    subtype: str
    image: str
    question: str
    kind: Literal["blank", "choice"] = Field(alias="ansType")
    options: list[str] = Field([], max_length=len(ascii_uppercase))
    choice: int | str | None = Field(None, alias="choiceAns")
    blank: str | None = Field(None, alias="blankAns")

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if self.kind == "choice" and str(self.choice) not in map(str, range(len(self.options))):
            raise ValueError("choiceAns is not the number of an option")
        if self.kind == "blank" and not self.blank:
            raise ValueError("blankAns is empty")
        return self

    @property
    def truth(self) -> str:
        return ascii_uppercase[int(str(self.choice))] if self.kind == "choice" else str(self.blank)


def resolve(name: str, settings: Settings) -> list[str]:
    parse_options(NoOptions, settings.env, "env.")
    questions = _read_set(settings)
    if name == "all":
        chosen = list(questions.values())
    elif name == "paper":
        chosen = [each for each in questions.values() if each.details["subtype"] in PAPER_SUBTYPES]
    else:
        chosen = [_named(questions, name)]
    if not chosen:
        raise UsageError(f"This data has no questions of the paper's kinds. {_WHERE}")
    for question in chosen:
        question.check()
    return [question.id for question in chosen]


def make(name: str, settings: Settings) -> Question:
    return _named(_read_set(settings), name).load()


def _read_set(settings: Settings) -> dict[str, SetQuestion]:
    index = _data_folder(settings) / INDEX
    try:
        return by_id((_question(*line, index.parent) for line in json_lines(index)), index)
    except UsageError as error:
        raise UsageError(f"{error} {_WHERE}") from None


def _question(place: str, values: dict[str, Any], folder: Path) -> SetQuestion:
    row = parse_row(IndexRow, place, values)
    wording = with_choices(row.question, row.options if row.kind == "choice" else [])
    details = {"type": row.type, "subtype": row.subtype}
    return SetQuestion(str(row.id), place, (folder / row.image,), wording, row.truth, details)


def _named(questions: dict[str, SetQuestion], name: str) -> SetQuestion:
    if name not in questions:
        raise UsageError(
            f"BabyVision has no question {name[:80]!r}. "
            f"Write a taskId such as {next(iter(questions))}, or all, or paper."
        )
    return questions[name]


def _data_folder(settings: Settings) -> Path:
    """`games_dir` may be the data folder, the folder it was unpacked in, or the checkout."""
    if settings.games_dir is None:
        raise UsageError(f"BabyVision's data does not come with Framekeep. {_WHERE}")
    for inside in (".", "babyvision_data", "data/babyvision_data"):
        if (settings.games_dir / inside / INDEX).is_file():
            return settings.games_dir / inside
    raise UsageError(f"There is no {INDEX} in {settings.games_dir}. {_WHERE}")
