"""Playing from a shell: short commands that talk to a background process, which holds the game."""
