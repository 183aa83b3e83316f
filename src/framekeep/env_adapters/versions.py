"""A game's version, for games that declare none."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def fingerprint(*parts: bytes) -> str:
    """A short hash that changes when any part does."""
    digests = b"".join(hashlib.sha256(part).digest() for part in parts)
    return hashlib.sha256(digests).hexdigest()[:12]


def source_version(files: Iterable[Path]) -> str:
    """The fingerprint of source files, wherever they lie and whichever line endings they have."""
    return fingerprint(*sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files))
