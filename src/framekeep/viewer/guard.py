"""Who may ask the server, and what its pages may do."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = re.compile(r"(127(\.\d{1,3}){3}|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
"""With any port, so that a tunnel may forward the viewer to another."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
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
