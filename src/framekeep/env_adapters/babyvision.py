"""`babyvision:ID`: the questions of the BabyVision benchmark, from its data folder."""

from pathlib import Path
from string import ascii_uppercase
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from framekeep.env_adapters.pictures import load_picture
from framekeep.env_adapters.question import Question
from framekeep.shared.errors import UsageError
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options

INDEX = "meta_data.jsonl"
MAX_INDEX_BYTES = 50_000_000
PAPER_SUBTYPES = ("Maze", "Connect the lines")
"""The two kinds of question, 39 in all, on which the VISTA paper reports."""

_WHERE = (
    "Unpack data/babyvision_data.zip from github.com/UniPat-AI/BabyVision "
    "and name that folder with --games-dir."
)


class BabyVisionOptions(BaseModel):
    """There are none."""


class Row(BaseModel):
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

    @property
    def wording(self) -> str:
        """The question, with its choices as lettered lines."""
        if self.kind == "blank":
            return self.question
        choices = [f"({ascii_uppercase[i]}) {option}" for i, option in enumerate(self.options)]
        return "\n".join([self.question, *choices, "Answer with the letter of your choice."])


def resolve(name: str, settings: Settings) -> list[str]:
    parse_options(BabyVisionOptions, settings.env, "env.")
    rows = read_rows(_data_folder(settings))
    if name == "all":
        return list(rows)
    if name == "paper":
        chosen = [key for key, row in rows.items() if row.subtype in PAPER_SUBTYPES]
        if not chosen:
            raise UsageError(f"This data has no questions of the paper's kinds. {_WHERE}")
        return chosen
    return [str(_row(rows, name).id)]


def make(name: str, settings: Settings) -> Question:
    folder = _data_folder(settings)
    row = _row(read_rows(folder), name)
    details = {"type": row.type, "subtype": row.subtype}
    return Question(load_picture(folder / row.image), row.wording, row.truth, details)


def read_rows(folder: Path) -> dict[str, Row]:
    """The questions in a data folder, by id."""
    index = folder / INDEX
    if index.stat().st_size > MAX_INDEX_BYTES:
        raise UsageError(f"{index} is over the limit of {MAX_INDEX_BYTES // 10**6} MB. {_WHERE}")
    try:
        lines = index.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read {index} as UTF-8 text ({error}). {_WHERE}") from None
    rows: dict[str, Row] = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            row = _parse(line, f"{index}, line {number}")
            if rows.setdefault(str(row.id), row) is not row:
                raise UsageError(f"{index}, line {number}: taskId {row.id} is used twice.")
    if not rows:
        raise UsageError(f"{index} holds no questions. {_WHERE}")
    return rows


def _parse(line: str, place: str) -> Row:
    try:
        return Row.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
        raise UsageError(f"{place} is not a question ({cause}). {_WHERE}") from None


def _row(rows: dict[str, Row], name: str) -> Row:
    if name not in rows:
        raise UsageError(
            f"BabyVision has no question {name[:80]!r}. "
            f"Write a taskId such as {next(iter(rows))}, or all, or paper."
        )
    return rows[name]


def _data_folder(settings: Settings) -> Path:
    """`games_dir` may be the data folder, the folder it was unpacked in, or the checkout."""
    if settings.games_dir is None:
        raise UsageError(f"BabyVision's data does not come with Framekeep. {_WHERE}")
    for inside in (".", "babyvision_data", "data/babyvision_data"):
        if (settings.games_dir / inside / INDEX).is_file():
            return settings.games_dir / inside
    raise UsageError(f"There is no {INDEX} in {settings.games_dir}. {_WHERE}")
