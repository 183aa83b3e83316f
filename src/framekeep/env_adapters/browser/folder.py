"""A game's folder: which of its files a page may read, and a fingerprint of them."""

import hashlib
import mimetypes
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from framekeep.shared.errors import UsageError

MAX_FILES = 20_000
MAX_BYTES = 2 * 1024**3

# The built-in table alone: some systems' own tables call scripts plain text.
_TYPES = mimetypes.MimeTypes()


def file_inside(folder: Path, relative: str) -> Path | None:
    """The file at this path, unless it is missing, hidden or outside the folder."""
    parts = [part for part in relative.replace("\\", "/").split("/") if part]
    if any(part.startswith(".") for part in parts):
        return None
    try:
        file = folder.joinpath(*parts).resolve()
        return file if file.is_relative_to(folder.resolve()) and file.is_file() else None
    except (OSError, ValueError):
        return None


def headers_for(file: Path) -> dict[str, str]:
    """The HTTP headers that tell a browser what the file holds."""
    kind, encoding = _TYPES.guess_type(file.name)
    headers = {"Content-Type": kind or "application/octet-stream"}
    # Unity's web builds are stored compressed, and rely on the browser to unpack them.
    return headers | {"Content-Encoding": encoding} if encoding else headers


def fingerprint(folder: Path) -> str:
    """Changes whenever a file of the game does."""
    files = list(islice(_game_files(folder), MAX_FILES + 1))
    if len(files) > MAX_FILES or sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise UsageError(
            f"{folder} holds more than {MAX_FILES:,} files or {MAX_BYTES // 1024**3} GiB. "
            "Name a folder that holds the game alone."
        )
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.relative_to(folder).as_posix().encode(errors="replace"))
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:16]


def _game_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in folder.walk():
        folders[:] = sorted(name for name in folders if _belongs_to_game(parent / name))
        files = (parent / name for name in sorted(names) if not name.startswith("."))
        yield from filter(Path.is_file, files)


def _belongs_to_game(folder: Path) -> bool:
    # A folder of runs may lie inside the game's, and it grows as the game is played.
    holds_runs = any(folder.glob("*/run.sqlite"))
    return not (holds_runs or folder.name.startswith(".") or folder.name == "node_modules")
