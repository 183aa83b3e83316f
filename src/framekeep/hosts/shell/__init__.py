"""Playing from a shell: short commands that talk to a background process, which holds the game."""

PLAYER = "shell"
"""The `model` setting of such a run."""
