"""What a user asks of a sweep: the settings of its runs, and those of the sweep itself."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, PositiveFloat, PositiveInt

from framekeep.agent.presets import make_settings
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.files import expanded
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options

MAX_RUNS = 20_000

Names = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]


class SweepOptions(BaseModel, frozen=True, allow_inf_nan=False):
    envs: Names = ["demo:all"]
    model: Names = [Settings.model_fields["model"].default]
    preset: Names = [Settings.model_fields["preset"].default]
    repeats: int = Field(1, ge=1, le=MAX_RUNS)
    out: Path | None = None
    jobs: PositiveInt | None = None
    """Worker processes. With None, games are played in the calling process."""
    scheduler: str | None = None
    max_total_cost: PositiveFloat | None = None
    hang_seconds: PositiveFloat = 900


@dataclass(frozen=True)
class SweepRequest:
    options: SweepOptions
    out: Path
    players: Sequence[Settings]
    """One for each model and preset."""


def check_names(names: Iterable[str], also: Iterable[str] = ()) -> None:
    known = dict.fromkeys([*SweepOptions.model_fields, *Settings.model_fields, *also])
    for name in names:
        if name not in known:
            raise UsageError(unknown("setting", name, known))


def read_request(values: Mapping[str, Any]) -> SweepRequest:
    check_names(values)
    own = {key: value for key, value in values.items() if key in SweepOptions.model_fields}
    shared = {key: value for key, value in values.items() if key not in own}
    options = parse_options(SweepOptions, own)
    players = [
        make_settings({**shared, "model": model, "preset": preset})
        for model in dict.fromkeys(options.model)
        for preset in dict.fromkeys(options.preset)
    ]
    out = expanded(options.out) if options.out else new_out()
    return SweepRequest(options, out, players)


def new_out() -> Path:
    """A folder of runs that does not exist yet, for a command that was given no --out."""
    out = first = Path("runs", time.strftime("%Y%m%d-%H%M%S"))
    number = 1
    while out.exists():
        number += 1
        out = first.with_name(f"{first.name}-{number}")
    return out
