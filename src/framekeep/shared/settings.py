"""Everything that can be set for a run. A preset is a named set of these values."""

from pathlib import Path
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

GUIDE_CHARACTERS = 65_536


class Price(BaseModel):
    """Dollars per million tokens. Cache prices default to the input price."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class Settings(BaseModel):
    """The settings of one run. docs/settings.md explains each."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: str = "default"
    seed: int = Field(default=0, ge=0, lt=2**32)

    # The environment
    games_dir: Path | None = None
    env: dict[str, Any] = {}
    scorecard: Path | None = None
    """Where the open ARC scorecard's address is kept. A sweep sets it for online play."""

    # The model
    model: str = "explorer"
    effort: str | None = None
    base_url: str | None = None
    request: dict[str, Any] = {}
    max_output_tokens: PositiveInt | None = None
    price: Price | None = None
    retries: NonNegativeInt = 8
    retry_seconds: NonNegativeFloat = 2
    stall_seconds: PositiveFloat = 300

    # What the player is told and shown
    prompt: str | None = None
    guide: str | None = Field(default=None, max_length=GUIDE_CHARACTERS)
    frames_as: Literal["image", "text"] = "image"
    frames_shown: int = Field(default=1, ge=1, le=16)
    scale: int | None = Field(default=None, ge=1, le=32)
    grid_lines: bool = False
    reports: bool = True
    tiles: bool = True
    key_frames: bool = True

    # Its tools
    plans: bool = True
    notes: bool = True
    note_edits: bool = True
    inspect: bool = True
    rich_views: bool = True
    read_pixels: bool = True
    tools: tuple[str, ...] = ()
    toolbox: dict[str, dict[str, Any]] = {}

    # Its context
    context_policy: Literal["handoff", "rolling", "provider"] = "handoff"
    context_tokens: PositiveInt = 100_000
    context_images: PositiveInt | None = None
    context_bytes: PositiveInt | None = None

    # Limits
    max_actions: NonNegativeInt = 2_000
    max_level_factor: PositiveFloat | None = None
    max_tokens: PositiveInt | None = None
    max_cost: PositiveFloat | None = None
    max_seconds: PositiveFloat | None = None
    max_idle_calls: PositiveInt = 100
    max_nudges: PositiveInt = 4
    max_argument_bytes: PositiveInt = 500_000
