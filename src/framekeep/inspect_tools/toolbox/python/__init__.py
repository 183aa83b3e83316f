"""The `python` tool and its sandbox."""
