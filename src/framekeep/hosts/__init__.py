"""Players that bring their own loop: a shell, MCP clients, Claude Code and Codex."""
