"""Reading small text files as people save them, and writing files whole."""

import json
import os
from pathlib import Path

from framekeep.shared.errors import UsageError

MAX_TEXT_BYTES = 1_000_000


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        with path.open("rb") as file:
            return decode_text(file.read(limit + 1), str(path), limit)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def decode_text(data: bytes, source: str, limit: int = MAX_TEXT_BYTES) -> str:
    """A text of at most `limit` bytes, with or without a byte order mark, with any line endings."""
    if len(data) > limit:
        raise UsageError(f"{source} is larger than {limit:,} bytes. Shorten it.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise UsageError(f"{source} is not UTF-8 text (byte {error.start}). Save it so.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def expanded(path: str | Path) -> Path:
    """A `~name` that is no user's stays as it is, where Path.expanduser would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def replace_file(path: Path, text: str) -> None:
    """Put a UTF-8 file in place whole. It is for the caller to keep other writers away."""
    draft = path.with_name(f".{path.name.lstrip('.')}.new")
    draft.write_text(text, encoding="utf-8", newline="")
    draft.replace(path)
