"""The `env.` settings of a Gymnasium environment. docs/environments.md explains each."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from framekeep.env_adapters.lists import CommaSeparated

MAX_HOLD = 60


class Options(BaseModel):
    hold: int = Field(1, ge=1, le=MAX_HOLD)
    max_change: float = Field(0.25, gt=0, le=1)
    names: Annotated[list[str], CommaSeparated] = []
    objective: str = ""
    show_reward: bool = True
    kwargs: dict[str, Any] = {}
