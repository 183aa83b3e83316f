"""The command line. Each command imports what it needs only when it runs."""

import os
import signal
import sys

from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.secrets import without_secrets


def main() -> None:
    """Exit with 0, or 1 for a failure, 2 for a wrong call, 130 when interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        # Text from a model or a file must not fail to print on a narrow code page.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        if sys.argv[1:2] == ["call"]:
            from framekeep.cli.quick_call import exit_if_plain_call

            exit_if_plain_call(sys.argv[1:])
        from framekeep.cli.app import make_app
        from framekeep.shared.processes import tune_own_process

        tune_own_process()
        try:
            make_app(sys.argv[1:])(prog_name="framekeep")
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python must not try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except FramekeepError as error:
        print(f"framekeep: {without_secrets(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
