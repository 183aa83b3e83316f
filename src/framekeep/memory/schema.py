"""What a run knows about itself from the start: enough to repeat it."""

import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from framekeep.shared.game import ActionSpec, Colour, EnvSpec, Param


class Mark(StrEnum):
    """What a reader of a run's score must know."""

    BASELINE = "model-free baseline"
    REPLAYED = "replayed"
    FORKED = "forked"
    IMPORTED = "imported"
    GUIDE = "given a guide"
    CODE = "given a code tool"
    WEB = "given the web"
    NOT_ISOLATED = "not isolated"
    ONLINE = "online"
    GAP = "has a gap"
    CONTEXT_CHANGED = "settings changed midway"


@dataclass(frozen=True)
class Header:
    env: str
    """The environment's full name."""
    spec: EnvSpec
    settings: Mapping[str, Any]
    marks: Sequence[str] = ()
    """Values of Mark."""
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    created: float = field(default_factory=time.time)


def read_header(data: Mapping[str, Any]) -> Header:
    spec = data["spec"]
    actions = [
        ActionSpec(**{**action, "params": [Param(**param) for param in action["params"]]})
        for action in spec["actions"]
    ]
    palette = [Colour(**colour) for colour in spec["palette"]]
    return Header(**{**data, "spec": EnvSpec(**{**spec, "actions": actions, "palette": palette})})
