"""The `play` tool: reading a plan, playing it, and telling what happened."""
