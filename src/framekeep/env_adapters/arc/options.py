"""The `env.` settings of games on the ARC engine."""

from typing import Literal

from pydantic import BaseModel

from framekeep.env_adapters.protocol import Environment
from framekeep.shared.options import parse_options
from framekeep.shared.settings import Settings


class ArcOptions(BaseModel):
    render: Literal["2d", "3d"] = "2d"

    def rendered(self, env: Environment) -> Environment:
        if self.render == "2d":
            return env
        from framekeep.env_adapters.blocks import Blocks

        return Blocks(env)


def read_options(settings: Settings) -> ArcOptions:
    return parse_options(ArcOptions, settings.env, "env.")
