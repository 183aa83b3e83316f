"""Everything that can be set for a run. A preset is a named set of these values."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

GUIDE_CHARACTERS = 65_536
NOT_RECORDED = {"scorecard", "follows"}
"""The settings that a sweep makes anew for each process."""

Units = Literal["pixels", "cells", "thousandths"]
"""What coordinates count: the picture as shown, the game's own pixels, or 0 to 1000 a side."""


class SettingKind(Enum):
    """What a change to a setting means for a run that has begun, and for its setup hash."""

    IDENTITY = auto()
    """It makes another run, so a resume refuses it. Hashed, except for the seed."""
    LIMIT = auto()
    """It takes up a run that stopped at a limit. Hashed as the widest that the sweep asked for."""
    CONTEXT = auto()
    """It is accepted, and marks the run as changed midway. Hashed."""
    PLUMBING = auto()
    """It has no bearing on play. Not hashed."""


IDENTITY = SettingKind.IDENTITY
LIMIT = SettingKind.LIMIT
CONTEXT = SettingKind.CONTEXT
PLUMBING = SettingKind.PLUMBING


@dataclass(frozen=True)
class Added:
    """Marks a setting that the first release lacked."""

    before: Any
    """The JSON value at which Framekeep behaves as it did without the setting.

    A record that lacks the setting has this value, and this value is left out of the setup hash.
    """


class Price(BaseModel):
    """Dollars per million tokens. A cache price that is left out follows from the input price."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


Wording = Annotated[str, Field(min_length=1, max_length=GUIDE_CHARACTERS)]


def _policy_name(name: str) -> str:
    if name not in ("handoff", "rolling", "provider") and not name.startswith("py:"):
        raise ValueError("write handoff, rolling, provider or py:FILE.py:CLASS")
    return name


class Settings(BaseModel):
    """The settings of one run. docs/settings.md explains each.

    Each field states its SettingKind, and one that the first release lacked also has `Added`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: Annotated[str, IDENTITY] = "default"
    seed: Annotated[int, IDENTITY] = Field(default=0, ge=0, lt=2**32)
    arm: Annotated[str | None, PLUMBING, Added(before=None)] = Field(
        default=None, min_length=1, max_length=80, pattern=r"^[^\p{Cc}]*$"
    )
    """The name under which the run is reported. Runs of different arms are never pooled."""

    # The environment
    games_dir: Annotated[Path | None, PLUMBING] = None
    env: Annotated[dict[str, Any], IDENTITY] = {}
    scorecard: Annotated[Path | None, PLUMBING] = None
    """Where the open ARC scorecard's address is kept. A sweep sets it for online play."""
    follows: Annotated[tuple[Path, ...], PLUMBING, Added(before=[])] = ()
    """Earlier runs of the same setup, whose wording a new run takes. A sweep sets it."""
    code_versions: Annotated[dict[str, str], CONTEXT, Added(before={})] = {}
    """The hash of the source of a `py:` model and context policy. `make_settings` sets it."""
    strict_controls: Annotated[bool, PLUMBING, Added(before=False)] = True
    """False replays the first release's Gymnasium commands, which could pass their rate limit."""

    # The model
    model: Annotated[str, IDENTITY] = "explorer"
    effort: Annotated[str | None, IDENTITY] = None
    base_url: Annotated[str | None, PLUMBING] = None
    headers: Annotated[dict[str, str], PLUMBING, Added(before={})] = Field(default={}, repr=False)
    request: Annotated[dict[str, Any], IDENTITY] = {}
    max_output_tokens: Annotated[PositiveInt | None, CONTEXT] = None
    tool_pictures: Annotated[Literal["auto", "inside", "after"], CONTEXT, Added(before="auto")] = (
        "auto"
    )
    cache_ttl: Annotated[Literal["auto", "5m", "1h"], PLUMBING, Added(before="auto")] = "auto"
    price: Annotated[Price | None, PLUMBING] = None
    retries: Annotated[NonNegativeInt, PLUMBING] = 8
    retry_seconds: Annotated[NonNegativeFloat, PLUMBING] = 2
    stall_seconds: Annotated[PositiveFloat, PLUMBING] = 300

    # What the player is told and shown
    prompt: Annotated[str | None, IDENTITY] = None
    tool_descriptions: Annotated[dict[str, Wording], IDENTITY, Added(before={})] = {}
    handoff_prompt: Annotated[Wording | None, IDENTITY, Added(before=None)] = None
    tuned_on: Annotated[tuple[str, ...], IDENTITY, Added(before=[])] = ()
    """The games on which a search chose these settings."""
    guide: Annotated[str | None, IDENTITY] = Field(default=None, max_length=GUIDE_CHARACTERS)
    frames_as: Annotated[Literal["image", "text"], IDENTITY] = "image"
    frames_shown: Annotated[int, IDENTITY] = Field(default=1, ge=1, le=16)
    scale: Annotated[int | None, IDENTITY] = Field(default=None, ge=1, le=32)
    coordinates: Annotated[Units, IDENTITY, Added(before="pixels")] = "pixels"
    grid_lines: Annotated[bool, IDENTITY] = False
    reports: Annotated[bool, IDENTITY] = True
    tiles: Annotated[bool, IDENTITY] = True
    key_frames: Annotated[bool, IDENTITY] = True
    arcade: Annotated[bool, IDENTITY, Added(before=False)] = True
    recall: Annotated[bool, IDENTITY, Added(before=False)] = True

    # Its tools
    plans: Annotated[bool, IDENTITY] = True
    fold_plans: Annotated[bool, IDENTITY, Added(before=False)] = True
    stops: Annotated[bool, IDENTITY, Added(before=False)] = True
    step_retries: Annotated[int, IDENTITY, Added(before=0)] = Field(default=0, ge=0, le=5)
    notes: Annotated[bool, IDENTITY] = True
    note_edits: Annotated[bool, IDENTITY] = True
    inspect: Annotated[bool, IDENTITY] = True
    rich_views: Annotated[bool, IDENTITY] = True
    read_pixels: Annotated[bool, IDENTITY] = True
    objects: Annotated[bool, IDENTITY, Added(before=False)] = True
    grids: Annotated[bool, IDENTITY, Added(before=False)] = True
    closer_look: Annotated[bool, IDENTITY, Added(before=False)] = True
    map: Annotated[bool, IDENTITY, Added(before=False)] = True
    tools: Annotated[tuple[str, ...], IDENTITY] = ()
    tool_sources: Annotated[tuple[str, ...], IDENTITY, Added(before=[])] = ()
    """The text of each tool file. `make_settings` reads those that `tools` names."""
    toolbox: Annotated[dict[str, dict[str, Any]], IDENTITY] = {}

    # Its context
    context_policy: Annotated[str, AfterValidator(_policy_name), IDENTITY] = "handoff"
    context_tokens: Annotated[PositiveInt, CONTEXT] = 100_000
    context_images: Annotated[PositiveInt | None, CONTEXT] = None
    context_bytes: Annotated[PositiveInt | None, CONTEXT] = None
    trim_to: Annotated[float, CONTEXT, Added(before=1.0)] = Field(default=0.5, gt=0, le=1)

    # Limits
    max_actions: Annotated[NonNegativeInt, LIMIT] = 2_000
    max_level_factor: Annotated[PositiveFloat | None, LIMIT] = None
    max_tokens: Annotated[PositiveInt | None, LIMIT] = None
    max_cost: Annotated[PositiveFloat | None, LIMIT] = None
    max_seconds: Annotated[PositiveFloat | None, LIMIT] = None
    max_idle_calls: Annotated[PositiveInt, LIMIT] = 100
    max_nudges: Annotated[PositiveInt, LIMIT] = 4
    max_argument_bytes: Annotated[PositiveInt, LIMIT] = 500_000


def settings_of_kind(*kinds: SettingKind) -> frozenset[str]:
    """The names of the settings that are of any of these kinds."""
    fields = Settings.model_fields.items()
    return frozenset(name for name, field in fields if any(k in field.metadata for k in kinds))


def added_settings() -> dict[str, Any]:
    """The settings that the first release lacked, each with its `Added.before`."""
    return {
        name: note.before
        for name, field in Settings.model_fields.items()
        for note in field.metadata
        if isinstance(note, Added)
    }


def with_added_settings(recorded: Mapping[str, Any]) -> dict[str, Any]:
    """Recorded settings, with `Added.before` for each one that is newer than the record."""
    added = {name: value for name, value in added_settings().items() if name not in NOT_RECORDED}
    return added | dict(recorded)


def completed(recorded: Mapping[str, Any]) -> dict[str, Any]:
    """`with_added_settings`, and the default for any other that they lack."""
    return Settings().model_dump(mode="json", exclude=NOT_RECORDED) | with_added_settings(recorded)
