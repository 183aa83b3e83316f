"""Optional tools, whose results are both shown and kept under handles. See docs/toolbox.md."""

from framekeep.inspect_tools.toolbox.capability import Backend, Capability, Unavailable
from framekeep.inspect_tools.toolbox.context import Source, ToolContext
from framekeep.inspect_tools.toolbox.vision.evidence import Found

Bench = ToolContext
"""Another public name for ToolContext."""

__all__ = ["Backend", "Bench", "Capability", "Found", "Source", "ToolContext", "Unavailable"]
