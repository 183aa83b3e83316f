"""Beginning a run, and taking one up again."""
