"""Lists what a new release adds, in `released/VERSION/`: python -m tests.promises.pin VERSION

Run it with every extra installed, just before the release, and read the lists. A line that
depends on the machine or on a test's data is no promise: mend the test that gave it.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest
import typer

from framekeep.cli.app import make_app
from framekeep.shared.errors import EndReason
from tests.promises.released import PINNING, RELEASED, pin, promised


def command_lines():
    """Each new command, and each old one with only its new flags."""
    earlier = [line.split() for line in promised("commands")]
    for name, command in typer.main.get_command(make_app()).commands.items():
        known = {word for line in earlier if line[0] == name for word in line}
        options = [each for each in command.params if each.param_type_name == "option"]
        flags = [
            flag if option.is_flag else f"{flag}="
            for option in options
            for flag in (*option.opts, *option.secondary_opts)
        ]
        new = [flag for flag in flags if flag not in known]
        if new or not known:
            yield " ".join([name, str(len(command.params) - len(options)), *new])


def end_reason_lines():
    earlier = {line.split()[0] for line in promised("end-reasons")}
    for reason in EndReason:
        if reason not in earlier:
            listed_as = "failed" if reason.failed else "unfinished" if reason.waiting else ""
            yield f"{reason} {listed_as}".strip()


def numbers(version):
    return tuple(map(int, version.split(".")))


def main(version):
    if any(numbers(folder.name) > numbers(version) for folder in RELEASED.iterdir()):
        sys.exit(f"There is a later release than {version}, so its lists stay as they are.")
    shutil.rmtree(RELEASED / version, ignore_errors=True)
    os.environ[PINNING] = version
    pin("commands", command_lines())
    pin("end-reasons", end_reason_lines())
    return pytest.main(["-q", "-rs", str(Path(__file__).parent)])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
