"""Where the viewer listens, and when it needs a token."""

import contextlib
import secrets
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

from framekeep.shared.errors import UsageError
from framekeep.shared.serving import in_background, listen
from framekeep.viewer.app import make_app
from framekeep.viewer.guard import LOOPBACK, Guard
from framekeep.viewer.run_index import RunIndex
from framekeep.viewer.seat import Seat

LOCAL = "127.0.0.1"
USUAL_PORT = 8765


@contextlib.contextmanager
def serving(
    paths: Sequence[Path], *, host: str = LOCAL, port: int | None = None, seat: Seat | None = None
) -> Iterator[str]:
    """Serve the runs under `paths` while the block lasts, and give the address to open.

    Without a `port`, the usual one is taken if it is free, and else any.
    """
    index = RunIndex(paths)
    token = secrets.token_urlsafe(24) if seat or is_public(host) else None
    app = Guard(make_app(index, seat), token, public=is_public(host))
    with (
        _listen(host, port) as listener,
        in_background(app, listener, lifespan="off", timeout_graceful_shutdown=2),
    ):
        address = f"http://{_in_url(host)}:{listener.getsockname()[1]}/"
        yield f"{address}?token={token}" if token else address


def is_public(host: str) -> bool:
    return host != "::1" and not LOOPBACK.fullmatch(host)


def _in_url(host: str) -> str:
    if host in ("", "0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with contextlib.suppress(UsageError):
            return _listen(host, USUAL_PORT)
    try:
        return listen(host, port or 0)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host}: {error.strerror}. Give another --port or --host."
        ) from error
