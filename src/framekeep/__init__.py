"""Framekeep lets a multimodal model play long visual games.

What `__all__` lists is public. Names are imported on first use, so that commands start quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from framekeep.agent.context.policies import Context, ContextPolicy, Handoff, Rolling
    from framekeep.api import Run, open_run, run, start
    from framekeep.env_adapters.check import check_environment
    from framekeep.env_adapters.protocol import Environment
    from framekeep.inspect_tools.toolbox import (
        Backend,
        Bench,
        Capability,
        Found,
        Source,
        ToolContext,
        Unavailable,
    )
    from framekeep.live_game import CallResult, LiveGame
    from framekeep.shared.errors import FramekeepError, Refused, UsageError
    from framekeep.shared.game import (
        POINT,
        Action,
        ActionSpec,
        Colour,
        EnvSpec,
        Observation,
        Param,
        State,
        Turn,
    )
    from framekeep.shared.messages import (
        Message,
        Part,
        Picture,
        Reply,
        ToolCall,
        ToolResult,
        ToolSpec,
        Usage,
        UserMessage,
    )
    from framekeep.shared.model import Fault, Model, ModelFault, Request, Status
    from framekeep.shared.settings import Settings
    from framekeep.shared.tools import Arguments

__all__ = [
    "POINT",
    "Action",
    "ActionSpec",
    "Arguments",
    "Backend",
    "Bench",
    "CallResult",
    "Capability",
    "Colour",
    "Context",
    "ContextPolicy",
    "EnvSpec",
    "Environment",
    "Fault",
    "Found",
    "FramekeepError",
    "Handoff",
    "LiveGame",
    "Message",
    "Model",
    "ModelFault",
    "Observation",
    "Param",
    "Part",
    "Picture",
    "Refused",
    "Reply",
    "Request",
    "Rolling",
    "Run",
    "Settings",
    "Source",
    "State",
    "Status",
    "ToolCall",
    "ToolContext",
    "ToolResult",
    "ToolSpec",
    "Turn",
    "Unavailable",
    "Usage",
    "UsageError",
    "UserMessage",
    "check_environment",
    "open_run",
    "run",
    "start",
]

# Lightest first.
_HOMES = (
    "shared.errors",
    "shared.game",
    "shared.messages",
    "shared.model",
    "env_adapters.protocol",
    "shared.tools",
    "shared.settings",
    "env_adapters.check",
    "inspect_tools.toolbox",
    "agent.context.policies",
    "live_game",
    "api",
)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        module = importlib.import_module(f"framekeep.{home}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module 'framekeep' has no attribute {name!r}")
