"""The lists of what each release has, in `released/VERSION/AREA.txt`, one promise a line.

A release lists only what it adds. `pin.py` writes the lists of a new one.
"""

import os
import re
from pathlib import Path

RELEASED = Path(__file__).with_name("released")
PINNING = "FRAMEKEEP_PINNING"
"""The variable that names a version while its lists are written."""
FREE_FORM = re.compile(
    r"\.(settings|schema|parameters|arguments|means|test\.games|causes|\w+_by_subtype"
    r"|diagnosis\.(tool_calls|refusals|retries|handoffs|repairs|notices))\."
)
"""Below these, keys are data, such as names of games, or a schema that is pinned elsewhere."""


def promised(area, version="*"):
    files = sorted(RELEASED.glob(f"{version}/{area}.txt"))
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    assert lines or PINNING in os.environ, f"nothing is listed for {area}"
    return lines


def pin(area, lines):
    """Add those lines that no release lists to the version that is being pinned."""
    known = set(promised(area))
    new = [line for line in dict.fromkeys(lines) if not (line in known or FREE_FORM.search(line))]
    if new:
        file = RELEASED / os.environ[PINNING] / f"{area}.txt"
        file.parent.mkdir(exist_ok=True)
        with file.open("a", encoding="utf-8", newline="\n") as listing:
            listing.writelines(f"{line}\n" for line in new)


def assert_kept(area, present):
    present = list(present)
    if PINNING in os.environ:
        pin(area, present)
    lost = sorted(set(promised(area)) - set(present))
    assert not lost, "Promised, and now lost:\n" + "\n".join(lost)


def key_paths(data, path):
    """The path of every key in JSON data, such as `score.runs[].usage.cost`."""
    if isinstance(data, list):
        for item in data:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(data, dict):
        for key, value in data.items():
            yield f"{path}.{key}"
            yield from key_paths(value, f"{path}.{key}")
