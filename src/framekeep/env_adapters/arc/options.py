"""The `env.` settings of games on the ARC engine."""

from typing import Literal

from pydantic import BaseModel, PositiveFloat, PositiveInt, field_validator

from framekeep.env_adapters.protocol import Environment
from framekeep.shared.errors import UsageError
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options, split_commas


class EngineOptions(BaseModel):
    """Those of any game on the engine."""

    render: Literal["2d", "3d"] = "2d"

    def rendered(self, env: Environment) -> Environment:
        if self.render == "2d":
            return env
        from framekeep.env_adapters.blocks import Blocks

        return Blocks(env)


class ArcOptions(EngineOptions):
    """Those of `arc:` games. docs/arc.md explains each."""

    mode: Literal["offline", "online", "competition"] = "offline"
    tags: list[str] = []
    source_url: str | None = None
    reasoning: bool = True
    requests_per_minute: PositiveInt = 600
    timeout_seconds: PositiveFloat = 60
    idle_seconds: PositiveFloat = 600

    @field_validator("tags", mode="before")
    @classmethod
    def _split_tags(cls, given: object) -> object:
        if isinstance(given, list | tuple):
            return given
        return [tag for tag in split_commas(str(given)) if tag]

    @property
    def online(self) -> bool:
        return self.mode != "offline"


def read_options(settings: Settings) -> EngineOptions:
    return parse_options(EngineOptions, settings.env, "env.")


def read_arc_options(settings: Settings) -> ArcOptions:
    options = parse_options(ArcOptions, settings.env, "env.")
    if options.online and options.render != "2d":
        raise UsageError("env.render=3d works only offline. Leave it out, or leave out env.mode.")
    return options
