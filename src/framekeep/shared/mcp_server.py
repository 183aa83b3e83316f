"""The MCP server. It runs on a thread of its own, and passes each call to the game's thread.

A game may not share a thread with an event loop: Playwright's, for one, refuses to.
"""

import asyncio
import base64
import contextlib
import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import Any, Self

import mcp.types as wire
from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from framekeep.shared.calls import CallQueue, PendingCall
from framekeep.shared.errors import Refused, UsageError
from framekeep.shared.messages import Picture, ToolResult, ToolSpec
from framekeep.shared.serving import in_background, listen

TOKEN_VARIABLE = "FRAMEKEEP_MCP_TOKEN"
_HOST = "127.0.0.1"

type McpCall = PendingCall[wire.CallToolResult]


def mcp_result(result: ToolResult, png: Callable[[Picture], bytes]) -> wire.CallToolResult:
    """A result as MCP sends it, with each picture inline after its label."""
    content: list[wire.ContentBlock] = []
    lines: list[str] = []
    for part in result.parts:
        lines.append(part if isinstance(part, str) else f"[{part.label}]")
        if isinstance(part, Picture):
            data = base64.b64encode(png(part)).decode()
            content += [_text(lines), wire.ImageContent(data=data, mime_type="image/png")]
            lines = []
    if lines:
        content.append(_text(lines))
    return wire.CallToolResult(content=content, is_error=not result.ok)


def make_server(
    tools: Sequence[ToolSpec], instructions: str | None, calls: CallQueue[McpCall]
) -> Server[Any]:
    """A server that puts each tool call in `calls`. A refused one is a tool error."""

    async def list_tools(*_: object) -> wire.ListToolsResult:
        return wire.ListToolsResult(tools=[_described(tool) for tool in tools])

    async def call_tool(_: object, params: wire.CallToolRequestParams) -> wire.CallToolResult:
        arguments = json.dumps(params.arguments or {}, ensure_ascii=False, separators=(",", ":"))
        call: McpCall = PendingCall(params.name, arguments, params.meta or {})
        try:
            calls.put(call)
            return await asyncio.wrap_future(call.answer)
        except Refused as refusal:
            return wire.CallToolResult(content=[_text([str(refusal)])], is_error=True)

    return Server(
        "framekeep",
        version=version("framekeep"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(tool: ToolSpec) -> wire.Tool:
    return wire.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=dict(tool.schema),
        annotations=wire.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False),
        # Claude Code would put a long result into a file, which the player may be unable to read.
        _meta={"anthropic/maxResultSizeChars": 500_000},
    )


def _text(lines: Sequence[str]) -> wire.TextContent:
    return wire.TextContent(text="\n".join(lines))


class Http:
    """MCP over HTTP, behind a bearer token. It holds its port until closed; 0 is any free one."""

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
