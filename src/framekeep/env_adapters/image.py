"""`image:FILE`: a question of your own about a picture."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, field_validator

from framekeep.env_adapters.pictures import load_picture
from framekeep.env_adapters.question import Question
from framekeep.shared.errors import UsageError
from framekeep.shared.files import expanded
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options


class ImageOptions(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    question: str = ""
    answer: str | None = Field(None, min_length=1)

    @field_validator("answer", mode="before")
    @classmethod
    def _as_typed(cls, answer: object) -> object:
        """An answer as text again, where `--set` read one such as true or [1, 2] as JSON."""
        return json.dumps(answer, ensure_ascii=False) if isinstance(answer, bool | list) else answer


def resolve(name: str, settings: Settings) -> list[str]:
    path = str(expanded(name).resolve())
    make(path, settings)
    return [path]


def make(name: str, settings: Settings) -> Question:
    options = parse_options(ImageOptions, settings.env, "env.")
    if not options.question:
        raise UsageError('A picture needs a question. Add --set env.question="...".')
    return Question([load_picture(Path(name))], options.question, options.answer)
