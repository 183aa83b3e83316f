"""An exception from a game's own code, in one line."""

import traceback
from pathlib import Path

from framekeep.shared.errors import FramekeepError

_OURS = Path(__file__).parent.parent


def describe(error: BaseException) -> str:
    """The exception's type and message, and the innermost line outside Framekeep that raised it."""
    message = " ".join(str(error).split())[:400]
    if isinstance(error, FramekeepError):
        return message
    places = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith("<") and not Path(frame.filename).is_relative_to(_OURS)
    ]
    place = places[-1] if places and not isinstance(error, SyntaxError | ImportError) else ""
    return f"{type(error).__name__}: {message}{place}"
