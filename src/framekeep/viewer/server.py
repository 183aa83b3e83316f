"""Where the viewer listens, and who may ask it."""

import contextlib
import re
import secrets
import socket
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.serving import in_background, listen
from framekeep.viewer.app import PlayCalls, make_app
from framekeep.viewer.run_index import RunIndex

LOCAL = "127.0.0.1"
USUAL_PORT = 8765
LOOPBACK = re.compile(r"(127(\.\d{1,3}){3}|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
"""With any port, so that a tunnel may forward the viewer to another."""
_READ_AHEAD_SECONDS = 5
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@contextlib.contextmanager
def serving(
    paths: Sequence[Path],
    recordings: Mapping[str, Path] | None = None,
    *,
    host: str = LOCAL,
    port: int | None = None,
    calls: PlayCalls | None = None,
) -> Iterator[str]:
    """Serve the runs under `paths` while the block lasts, and give the address to open.

    `recordings` are further runs, by name. Without a `port`, the usual one is taken if it is free,
    and else any. With `calls`, the page can play.
    """
    index = RunIndex(paths, recordings)
    token = secrets.token_urlsafe(24) if calls or is_public(host) else None
    app = Guard(make_app(index, calls), token, public=is_public(host))
    with (
        _listen(host, port) as listener,
        in_background(app, listener, lifespan="off", timeout_graceful_shutdown=2),
    ):
        _read_ahead(index)
        address = f"http://{_in_url(host)}:{listener.getsockname()[1]}/"
        yield f"{address}?token={token}" if token else address


def _read_ahead(index: RunIndex) -> None:
    """Read the runs before a page asks for them. A very large sweep does not hold up the start."""

    def read() -> None:
        # The page will meet the same fault, and tell of it.
        with contextlib.suppress(FramekeepError, sqlite3.Error):
            index.experiment()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    reader.join(_READ_AHEAD_SECONDS)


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


class Guard:
    """Refuses other hosts, other sites and a wrong token, and limits what a page may load."""

    def __init__(self, app: ASGIApp, token: str | None, *, public: bool) -> None:
        """A `public` server goes by names that it cannot know, so its token alone admits."""
        self._app = app
        self._token = token
        self._any_host = public and token is not None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        objection = self._objection(Request(scope))
        app = PlainTextResponse(objection, 403) if objection else self._app
        await app(scope, receive, send_with_headers)

    def _objection(self, request: Request) -> str | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._any_host and not LOOPBACK.fullmatch(host):
            return "This viewer answers only as 127.0.0.1 or localhost. See --host."
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return "This viewer does not answer other sites."
        if self._token is None or request.scope["path"].startswith("/static/"):
            return None
        given = request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(), self._token.encode()):
            return "This viewer needs its token. Open the whole address that the command printed."
        return None
