"""Paths as users type them, and files that are never seen half written."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """A `~name` that is no user's stays as it is, where Path.expanduser would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def replace_file(path: Path, text: str) -> None:
    """Put a UTF-8 file in place whole. It is for the caller to keep other writers away."""
    draft = path.with_name(f".{path.name.lstrip('.')}.new")
    draft.write_text(text, encoding="utf-8", newline="")
    draft.replace(path)
