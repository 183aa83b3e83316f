"""Where commands put what they have to say: standard error, JSON, and files."""

import contextlib
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from framekeep.shared.errors import UsageError


def say(text: str) -> None:
    """Print one line on standard error."""
    from framekeep.evaluation.report.words import printable

    print(printable(text), file=sys.stderr, flush=True)


def print_json(data: Mapping[str, Any]) -> None:
    print(json.dumps(data, indent=2, default=vars))


@contextlib.contextmanager
def writing(path: Path, flag: str = "--to") -> Iterator[None]:
    """Make the folder of the file that `flag` names. A failure to write raises UsageError."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Give another {flag}.") from error
