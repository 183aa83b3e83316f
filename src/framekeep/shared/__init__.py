"""The small types that every other package speaks in."""
