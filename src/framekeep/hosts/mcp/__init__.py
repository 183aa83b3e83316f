"""The tools over the Model Context Protocol."""

PLAYER = "mcp"
"""The `model` setting of a run served by `framekeep mcp`."""
