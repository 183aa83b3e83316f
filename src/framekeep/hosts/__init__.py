"""Players that bring their own loop: Python code, a shell, MCP clients and a person."""
