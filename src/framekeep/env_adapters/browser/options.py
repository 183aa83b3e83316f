"""The settings that every kind of browser game takes."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from framekeep.env_adapters.lists import CommaSeparated
from framekeep.shared.files import expanded


def _absolute(path: Path) -> Path:
    if not expanded(path).is_absolute():
        raise ValueError("give a full path, so that the run can be resumed from any folder")
    return expanded(path)


def _program(name: str) -> str:
    return name if Path(name).name == name else str(_absolute(Path(name)))


type _Host = Annotated[str, Field(pattern=r"^(\*\.)?[A-Za-z0-9.-]+(:\d+)?$")]


class BrowserOptions(BaseModel):
    """docs/browser-games.md explains each."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    chromium: Annotated[str, AfterValidator(_program)] | None = None
    libraries: Annotated[Path, AfterValidator(_absolute)] = Field(
        Path("~/.cache/framekeep/libraries"), validate_default=True
    )
    routes: dict[Annotated[str, Field(pattern=r"^https?://")], Path] = {}
    allow_hosts: Annotated[tuple[_Host, ...], CommaSeparated] = ()
    timeout: float = Field(60, gt=0)
