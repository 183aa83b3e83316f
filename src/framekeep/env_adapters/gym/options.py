"""The `env.` settings of a Gymnasium environment. docs/environments.md explains each."""

from typing import Any

from pydantic import BaseModel, Field

MAX_HOLD = 60


class Options(BaseModel):
    hold: int = Field(1, ge=1, le=MAX_HOLD)
    max_change: float = Field(0.25, gt=0, le=1)
    names: list[str] = []
    objective: str = ""
    show_reward: bool = True
    kwargs: dict[str, Any] = {}
