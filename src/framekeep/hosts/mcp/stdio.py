"""Serving MCP on standard input and output."""

import io
import sys
import threading
from collections.abc import Callable
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server

from framekeep.shared.processes import take_standard_streams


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

        async def talk() -> None:
            files = anyio.wrap_file(self._input), anyio.wrap_file(self._output)
            try:
                async with stdio_server(*files) as (read, write):
                    await server.run(read, write, server.create_initialization_options())
            finally:
                on_close()

        threading.Thread(target=anyio.run, args=(talk,), daemon=True).start()
