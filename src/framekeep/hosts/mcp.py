"""One run, served to whichever MCP client connects.

A signal is how a client or a terminal lets go of the server, and is no failure.
"""

import contextlib
import io
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server

from framekeep.hosts.external import BRIEFING, ExternalPlayer, open_player, place_run
from framekeep.shared.calls import CallQueue
from framekeep.shared.errors import RunStopped
from framekeep.shared.mcp_server import TOKEN_VARIABLE, Http, McpCall, make_server, mcp_result
from framekeep.shared.processes import take_standard_streams
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings


def serve_stdio(name: str, out: Path, settings: Settings, *, new: bool = False) -> None:
    """Serve until the client leaves."""
    stdio = Stdio()
    calls: CallQueue[McpCall] = CallQueue()
    with (
        open_player(*place_run(name, out, settings, new=new), settings) as player,
        contextlib.suppress(KeyboardInterrupt),
    ):
        stdio.serve(_server(player, calls), on_close=calls.close)
        _answer_all(player, calls)


def serve_http(name: str, out: Path, settings: Settings, port: int, *, new: bool = False) -> None:
    """Serve until interrupted."""
    own_token = os.environ.get(TOKEN_VARIABLE)
    calls: CallQueue[McpCall] = CallQueue()
    with (
        Http(port, own_token) as http,
        open_player(*place_run(name, out, settings, new=new), settings) as player,
        http.serving(_server(player, calls)),
        contextlib.suppress(KeyboardInterrupt),
    ):
        token = f"${TOKEN_VARIABLE}" if own_token else http.token
        print(f"Serving {http.url}\nAuthorization: Bearer {token}", file=sys.stderr, flush=True)
        _answer_all(player, calls)


def _server(player: ExternalPlayer, calls: CallQueue[McpCall]) -> Server[Any]:
    instructions = f"{player.controller.prompt}\n\nBegin by calling `{BRIEFING.name}`."
    return make_server(player.tools, instructions, calls)


def _answer_all(player: ExternalPlayer, calls: CallQueue[McpCall]) -> None:
    """Serving goes on after a fault: a client shows a tool's error, but not why a server exits."""
    for call in calls:
        if not call.claim():
            continue
        try:
            result = player.call(call.name, call.arguments)
        except RunStopped as stop:
            message = f"The run has stopped, and is kept. {without_secrets(str(stop))}"
            print(message, file=sys.stderr)
            call.refuse(message)
        else:
            call.answer.set_result(mcp_result(result, player.controller.renderer.png))


class Stdio:
    """Takes both streams for the protocol, for good. What a game prints goes to standard error.

    Make it before the game, which may print as it loads.
    """

    def __init__(self) -> None:
        sys.stdout.flush()
        incoming, outgoing = take_standard_streams()
        self._input = io.TextIOWrapper(incoming, "utf-8", errors="replace")
        self._output = io.TextIOWrapper(outgoing, "utf-8", newline="\n")

    def serve(self, server: Server[Any], on_close: Callable[[], None]) -> None:
        """Serve in the background until the client leaves."""

        async def run_server() -> None:
            files = anyio.wrap_file(self._input), anyio.wrap_file(self._output)
            try:
                async with stdio_server(*files) as (read, write):
                    await server.run(read, write, server.create_initialization_options())
            finally:
                on_close()

        threading.Thread(target=anyio.run, args=(run_server,), daemon=True).start()
