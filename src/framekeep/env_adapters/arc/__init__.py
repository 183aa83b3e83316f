"""ARC-AGI-3: its games, rules and file formats."""
