"""Serving MCP over streamable HTTP: on loopback, to holders of a token, and to no web page."""

import contextlib
import secrets
from collections.abc import Iterator
from typing import Any, Self

from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from framekeep.shared.errors import UsageError
from framekeep.shared.serving import in_background, listen

TOKEN_VARIABLE = "FRAMEKEEP_MCP_TOKEN"
_HOST = "127.0.0.1"


class Http:
    """A port, held from now on. Port 0 is any free one."""

    def __init__(self, port: int = 0, token: str | None = None) -> None:
        try:
            self._socket = listen(_HOST, port)
        except OSError as error:
            raise UsageError(f"Cannot listen on port {port}: give another --port.") from error
        self._port = self._socket.getsockname()[1]
        self.url = f"http://{_HOST}:{self._port}/mcp"
        self.token = token or secrets.token_urlsafe(32)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    @contextlib.contextmanager
    def serving(self, server: Server[Any]) -> Iterator[None]:
        """Serve in the background while the block runs."""
        hosts = [f"{name}:{self._port}" for name in (_HOST, "localhost")]
        origins = [f"http://{host}" for host in hosts]
        app = server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            json_cancel_on_disconnect=True,
            transport_security=TransportSecuritySettings(
                allowed_hosts=hosts, allowed_origins=origins
            ),
        )
        with in_background(_guarded(app, self.token), self._socket, timeout_graceful_shutdown=1):
            yield


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    expected = f"Bearer {token}".encode()

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("authorization", "") if scope["type"] == "http" else None
        if given is None or secrets.compare_digest(given.encode("latin-1"), expected):
            await app(scope, receive, send)
        else:
            words = "Send the header that `framekeep mcp` printed: Authorization: Bearer TOKEN"
            refusal = PlainTextResponse(words, 401, {"WWW-Authenticate": "Bearer"})
            await refusal(scope, receive, send)

    return guard
